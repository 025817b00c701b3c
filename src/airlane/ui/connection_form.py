"""A connection's `extra`, divided between the fields that its provider declares and a rest that is edited as JSON."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from airlane.logs.masking import MASK, is_sensitive
from airlane.model.providers import ConnectionField, ConnectionType
from airlane.store.listing.connections import Connection
from airlane.store.listing.definitions import Param
from airlane.ui.params import TYPES_OF_VALUES


class Extra(NamedTuple):
    params: dict[str, Param]
    rest: str | None


def divide(kinds: Mapping[str, ConnectionType], chosen: ConnectionType, edited: Connection | None) -> Extra:
    text = edited.extra if edited else None
    try:
        stored = {**json.loads(text or "{}")}
    except (ValueError, TypeError, RecursionError):  # it is not an object, so it has no fields
        return Extra({}, text)
    # The listing masks by name, and a provider may know of more. REST puts back what stays masked.
    for kind in (chosen, kinds.get(edited.conn_type, chosen) if edited else chosen):
        stored |= {name: MASK for name, it in kind.extras.items() if _is_secret(it) and stored.get(name)}
    params = {
        name: _param(name, field, stored.pop(name, None), chosen.form.placeholders.get(name))
        for name, field in chosen.extras.items()
    }
    return Extra(params, json.dumps(stored, indent=2, ensure_ascii=False) if stored else None)


def _is_secret(field: ConnectionField) -> bool:
    return field.schema.get("format") == "password"


def _param(name: str, field: ConnectionField, value: Any, example: Any) -> Param:
    """Any field may stay empty, which leaves it to the hook. A stored value keeps its type, whatever is declared."""
    declared = field.schema.get("type", "string") if value is None else TYPES_OF_VALUES.get(type(value))
    types = declared if isinstance(declared, list) else [declared]
    schema = field.schema | {"title": field.label, "type": [*types, "null"]}
    if is_sensitive(name):  # what will be masked is hidden while it is typed, too
        schema["format"] = "password"
    if (example := field.schema.get("default") if example is None else example) is not None:
        schema["examples"] = [example]
    if isinstance(options := [True, False] if "boolean" in types else schema.get("enum"), list):
        schema["enum"] = [None, *(it for it in options if it is not None), *([value] * (value not in (None, *options)))]
        schema["values_display"] = {"None": "Default", "True": "Yes", "False": "No"}
    return Param(value, schema, field.description, None)

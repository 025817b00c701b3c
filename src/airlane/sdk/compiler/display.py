"""Users' values as plain JSON, for people to look at."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from hashlib import sha256
from math import isfinite
from pathlib import PurePath
from typing import Any
from uuid import UUID

from airlane.sdk.definitions.resolvable import LiteralValue, Resolvable, nested_fields

MAX_DEPTH = 20
CUT = "… (cut at [core] max_templated_field_length)"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_LAST_WORD = re.compile(r"\S{1,200}\Z")


def storable(text: str) -> str:
    """Without what UTF-8 or a database's text column cannot hold."""
    return _UNSTORABLE.sub("\ufffd", text)


def stable(value: Any, limit: int | None = None) -> Any:
    """The same in every process, whatever its hash seed and addresses. Past the limit, a digest stands for the rest."""
    whole = _Walk(_stable_text, float("inf"), sort=True).plain(value)
    if limit is None or not whole or len(text := json.dumps(whole)) <= limit:
        return whole
    return {"beginning": _Walk(str, limit).plain(whole), "digest": sha256(text.encode()).hexdigest()[:16]}


def bounded(value: Any, limit: int) -> Any:
    """About `limit` characters of it, at a cost that does not grow with the rest. Keys stay keys, for masking."""
    return _Walk(_live_text, limit).plain(value)


def _stable_text(value: Any) -> str:
    if isinstance(value, date | time | timedelta | Decimal | UUID | PurePath | Resolvable | bytes | range):
        return _ADDRESS.sub("", str(value))
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"<{str(named.__qualname__).strip('<>')}>"


def _live_text(value: Any) -> str:
    """The text of a lazy sequence would cost requests."""
    lazy = type(value).__module__.startswith("airlane.") and hasattr(value, "__len__")
    if not (lazy or callable(value)):
        with suppress(Exception):
            return str(value)
    return _stable_text(value)


class _Walk:
    def __init__(self, text_of: Callable[[Any], str], budget: float, sort: bool = False) -> None:
        self.text_of = text_of
        self.budget = budget
        self.sort = sort
        self.open: list[int] = []

    def plain(self, value: Any) -> Any:
        self.budget -= 2
        if isinstance(value, Enum | LiteralValue):
            return self.plain(value.value)
        if isinstance(value, str):
            return self.text(value)
        if value is None or type(value) is bool:
            return value
        if type(value) in (int, float):
            fits = abs(value) < 2**63 if type(value) is int else isfinite(value)
            return (
                value if fits else self.text(hex(value) if abs(value) > 10**100 and type(value) is int else str(value))
            )
        if id(value) in self.open or len(self.open) >= MAX_DEPTH:
            return "…"
        self.open.append(id(value))
        found = self.container(value)
        self.open.pop()
        return found

    def container(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            return sorted(self.items(value), key=repr)
        if isinstance(value, list | tuple):
            return self.items(value)
        fields = value if isinstance(value, dict) else _fields(value)
        if fields is None:
            return self.text(self.text_of(value))
        pairs = self.items(fields.items(), lambda pair: (str(self.plain(pair[0])), self.plain(pair[1])), (CUT, None))
        return dict(sorted(pairs, key=lambda pair: pair[0]) if self.sort else pairs)

    def items(self, values: Any, convert: Callable[[Any], Any] | None = None, cut: Any = CUT) -> list[Any]:
        found: list[Any] = []
        for value in values:
            if self.budget <= 0:
                return [*found, cut]
            found.append((convert or self.plain)(value))
        return found

    def text(self, text: str) -> str:
        room, self.budget = self.budget, self.budget - len(text)
        if len(text) > max(room, 200):
            # Cut between words: half a secret would escape masking.
            text = _LAST_WORD.sub("", text[: max(int(room), 0)]) + CUT
        return storable(str.__str__(text))


def _fields(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, type | Resolvable):
        return None
    if isinstance(wire_names := getattr(type(value), "attribute_map", None), dict):  # a pod, or a part of one
        return {wire: each for name, wire in wire_names.items() if (each := getattr(value, name, None)) is not None}
    if dataclasses.is_dataclass(value):
        names: Any = [field.name for field in dataclasses.fields(value) if field.repr]
    else:
        names = nested_fields(value)
    return {name: each for name in names if (each := getattr(value, name, None)) is not None} if names else None

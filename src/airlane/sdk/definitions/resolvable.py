"""What a template field may hold: values that stand for something at run time, at any depth."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import jinja2

from airlane.sdk.definitions.context import Context

if TYPE_CHECKING:
    from airlane.sdk.definitions.abstract_operator import AbstractOperator


class Resolvable:
    """Stands in a template field for a value that exists only in a run."""

    def resolve(self, context: Context) -> Any:
        raise NotImplementedError

    def iter_references(self) -> Iterable[tuple[AbstractOperator, str]]:
        """The tasks that it takes the value from, each with the XCom key."""
        return ()


class LiteralValue(Resolvable):
    def __init__(self, value: Any) -> None:
        self.value = value

    def resolve(self, context: Context) -> Any:
        return self.value

    def __repr__(self) -> str:
        return f"literal({self.value!r})"


def literal(value: Any) -> LiteralValue:
    """Keep a value from being taken as a template or as a template file's name."""
    return LiteralValue(value)


def leaves_of(value: Any, seen: set[int] | None = None) -> Iterator[Any]:
    """All that rendering would reach in a value, other than containers."""
    if isinstance(value, dict):
        inner: Iterable[Any] = value.values()
    elif isinstance(value, list | tuple | set):
        inner = value
    elif isinstance(value, str | Resolvable) or not (fields := nested_fields(value)):
        yield value
        return
    else:
        inner = [getattr(value, name, None) for name in fields]
    seen = set() if seen is None else seen
    if id(value) not in seen:
        seen.add(id(value))
        for each in inner:
            yield from leaves_of(each, seen)


def nested_fields(value: Any) -> Collection[str]:
    fields = None if isinstance(value, type | jinja2.Undefined) else getattr(value, "template_fields", None)
    return fields if isinstance(fields, list | tuple | set | frozenset) else ()

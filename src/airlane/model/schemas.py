"""Checking a value against a user's JSON schema in bounded time, since the API server does it for every team.

`jsonschema` has no limit of its own. A pattern can backtrack for ever, and references can multiply the work.
"""

import math
import re
import threading
import time
from collections.abc import Iterator, Mapping
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import regex
from jsonschema import Draft202012Validator, FormatChecker, exceptions, validators
from referencing import Registry
from referencing.exceptions import Unresolvable

MAX_SCHEMA_DEPTH = 64  # levels of JSON
MAX_UNROLLED = 500_000  # `regex` unrolls `{n}` when it compiles, which no timeout covers
_COUNT = re.compile(r"([\w\]]?)\{0*([0-9]{1,9})")  # with the character or class that it repeats, if it is not a group
_VERBOSE = re.compile(r"\s|#.*")

_checking = threading.local()


def violation(schema: Mapping[str, Any], value: Any, seconds: float) -> str | None:
    _checking.deadline = time.thread_time() + seconds
    try:
        schema, value = _watched(dict(schema), MAX_SCHEMA_DEPTH), _watched(value)
        dialect = validators.validator_for(schema, Draft202012Validator)
        dialect.check_schema(dict(schema))
        # With an empty registry, a `$ref` in a user's schema is never fetched.
        errors = dialect(schema, format_checker=FormatChecker(), registry=Registry()).iter_errors(value)
        error = exceptions.best_match(errors)
    except exceptions.SchemaError as wrong:
        return f"its schema is invalid: {wrong.message}"
    except TimeoutError:
        return "its schema takes too long to apply to this value"
    except (Unresolvable, RecursionError, TypeError, OverflowError, regex.error) as wrong:
        return f"its schema cannot be applied: {wrong}"
    finally:
        _checking.deadline = None
    return None if error is None else str(error.message)


def _time_left() -> float:
    if (left := _checking.deadline - time.thread_time()) <= 0:
        raise TimeoutError
    return float(left)


class _Watched(dict[str, Any]):
    """The validator lists a dict's items at each step into a schema, and looks for keys at each step into a value."""

    def __contains__(self, key: object) -> bool:
        _time_left()
        return super().__contains__(key)

    def items(self) -> Any:
        _time_left()
        return super().items()


class _WatchedList(list[Any]):
    """`uniqueItems` may compare each item with all the others."""

    def __iter__(self) -> Iterator[Any]:
        return (each for each in super().__iter__() if _time_left())


def _watched(value: Any, levels: float = math.inf) -> Any:
    if not isinstance(value, dict | list):
        return value
    if levels == 0:
        raise OverflowError(f"it is nested more than {MAX_SCHEMA_DEPTH} levels deep")
    _time_left()  # one part may occur in many places
    if isinstance(value, dict):
        return _Watched({key: _watched(each, levels - 1) for key, each in value.items()})
    return _WatchedList(_watched(each, levels - 1) for each in value)


def _unrolled(pattern: str) -> int:
    """An upper bound, as if every group were inside all the others."""
    counts = [(single, max(1, int(count))) for single, count in _COUNT.findall(pattern)]
    of_groups = math.prod(count for single, count in counts if not single)
    return len(pattern) * of_groups * max((count for single, count in counts if single), default=1)


def _search(pattern: str, text: str) -> Any:
    if getattr(_checking, "deadline", None) is None:  # user code's own use of jsonschema
        return re.search(pattern, text)
    if max(_unrolled(pattern), _unrolled(_VERBOSE.sub("", pattern))) > MAX_UNROLLED:
        raise OverflowError("a pattern is too long, or its repetition counts are too large")
    return regex.compile(pattern, cache_pattern=False).search(text, timeout=_time_left(), concurrent=True)


# Replacing the `pattern` keyword would not do: four others search too, and a nested `$schema` restores them all.
for _module in ("_keywords", "_legacy_keywords", "_utils"):
    vars(import_module(f"jsonschema.{_module}"))["re"] = SimpleNamespace(search=_search)

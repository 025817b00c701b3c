"""Which context values a user's function is called with."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

from airlane.sdk.definitions.context import KNOWN_CONTEXT_KEYS

_Kind = inspect.Parameter


class KeywordParameters:
    """A function's parameters, in the form that is quick to use for each task."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.parameters = list(inspect.signature(function).parameters.values())
        self.takes_any = any(each.kind is _Kind.VAR_KEYWORD for each in self.parameters)
        self.names = [p.name for p in self.parameters if p.kind in (_Kind.POSITIONAL_OR_KEYWORD, _Kind.KEYWORD_ONLY)]
        self.positional = [p.name for p in self.parameters if p.kind <= _Kind.POSITIONAL_OR_KEYWORD]

    @staticmethod
    def of(function: Callable[..., Any]) -> KeywordParameters:
        return _remembered(function) if inspect.isfunction(function) else KeywordParameters(function)

    @functools.cached_property
    def lenient(self) -> inspect.Signature:
        """The signature in which the context's names may be left out."""
        relaxed = []
        for each in self.parameters:
            if each.name in KNOWN_CONTEXT_KEYS and each.kind not in (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD):
                if each.default is not each.empty and each.default is not None:
                    raise ValueError(f"Context key parameter {each.name} can't have a default other than None")
                each = each.replace(default=None)
            relaxed.append(each)
        return inspect.Signature(relaxed, __validate_parameters__=False)


_remembered = functools.lru_cache(4096)(KeywordParameters)


def check_call(function: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> None:
    """Raise while the DAG is being defined, if the task's call could never work."""
    KeywordParameters.of(function).lenient.bind(*args, **kwargs)


def determine_kwargs(func: Callable[..., Any], args: Collection[Any], kwargs: Mapping[str, Any]) -> Mapping[str, Any]:
    """Those of `kwargs` that the function takes."""
    parameters = KeywordParameters.of(func)
    for name in parameters.positional[: len(args)]:
        if name in kwargs:
            raise ValueError(f"The key {name!r} in args is a part of kwargs and therefore reserved")
    return kwargs if parameters.takes_any else {name: kwargs[name] for name in parameters.names if name in kwargs}


def is_async_callable(func: Any) -> bool:
    while isinstance(func, functools.partial):
        func = func.func
    func = getattr(func, "function", func)  # under a task decorator
    candidates = (func, inspect.unwrap(func), getattr(type(func), "__call__", None))  # noqa: B004
    return any(map(inspect.iscoroutinefunction, candidates))

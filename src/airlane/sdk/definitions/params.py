"""Params as authors declare them."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any

from airlane.model import params
from airlane.model.errors import Invalid
from airlane.model.graph import ParamSpec
from airlane.sdk.definitions.context import Context
from airlane.sdk.definitions.resolvable import Resolvable
from airlane.sdk.exceptions import ParamValidationError
from airlane.sdk.sentinels import NOTSET, is_arg_set

if TYPE_CHECKING:
    from airlane.sdk.definitions.dag import DAG


class Param:
    """A default value and the JSON schema, given whole or as keywords, that any value must meet."""

    __version__ = 1  # of its form in an XCom

    def __init__(
        self, default: Any = NOTSET, description: str | None = None, source: str | None = None, **kwargs: Any
    ) -> None:
        self.value = _checked(default)
        self.description = description
        self.source = source
        self.schema: dict[str, Any] = kwargs.get("schema", kwargs)

    @property
    def has_value(self) -> bool:
        return is_arg_set(self.value) and self.value is not None

    def resolve(self, value: Any = NOTSET, suppress_exception: bool = False) -> Any:
        """Check the value, or the default without one, and keep it."""
        value = _checked(value) if is_arg_set(value) else self.value
        problem = (
            params.violation(self.schema, value)
            if is_arg_set(value)
            else "No value passed and Param has no default value"
        )
        if problem is None:
            self.value = value
            return value
        if suppress_exception:
            return None
        raise ParamValidationError(problem)

    def spec(self) -> ParamSpec:
        given = is_arg_set(self.value)
        return ParamSpec(self.value if given else None, given, self.description, self.schema)

    def serialize(self) -> dict[str, Any]:
        return {
            "value": self.spec().value,
            "description": self.description,
            "schema": self.schema,
            "source": self.source,
        }

    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> Param:
        return Param(data["value"], data["description"], data.get("source"), schema=data["schema"])

    def dump(self) -> dict[str, Any]:
        return {"__class": "airflow.sdk.definitions.param.Param", **self.serialize()}

    def __repr__(self) -> str:
        return f"Param({self.value!r})"


def _checked(value: Any) -> Any:
    try:
        json.dumps(value if is_arg_set(value) else None)
    except (TypeError, ValueError):
        raise ParamValidationError(f"A param must be JSON-serializable, and {value!r} is not") from None
    return value


class ParamsDict(MutableMapping[str, Any]):
    """Reads as the params' values. A new value must meet the schema of the param that it replaces."""

    __version__ = 1  # of its form in an XCom
    _params: dict[str, Param]

    def __init__(self, dict_obj: Mapping[str, Any] | None = None, suppress_exception: bool = False) -> None:
        if not isinstance(dict_obj, Mapping | None):
            raise TypeError(f"params must be a mapping, not {dict_obj!r}")
        given = dict_obj._params if isinstance(dict_obj, ParamsDict) else dict_obj or {}
        self._params = {name: each if isinstance(each, Param) else Param(each) for name, each in given.items()}
        self.suppress_exception = suppress_exception

    def __getitem__(self, name: str) -> Any:
        return self._params[name].resolve(suppress_exception=self.suppress_exception)

    def __setitem__(self, name: str, value: Any) -> None:
        if isinstance(value, Param):
            self._params[name] = value
            return
        param = copy.copy(self._params.get(name) or Param())  # tasks share their DAG's Param objects
        try:
            param.resolve(value, self.suppress_exception)
        except ParamValidationError as error:
            raise ParamValidationError(f"Invalid input for param {name}: {error}") from None
        self._params[name] = param

    def __delitem__(self, name: str) -> None:
        del self._params[name]

    def __contains__(self, name: object) -> bool:
        return name in self._params

    def __iter__(self) -> Iterator[str]:
        return iter(self._params)

    def __len__(self) -> int:
        return len(self._params)

    def __repr__(self) -> str:
        return repr(self.dump())

    def __eq__(self, other: object) -> bool:
        return self.dump() == (other.dump() if isinstance(other, ParamsDict) else other)

    def __copy__(self) -> ParamsDict:
        return ParamsDict(self, self.suppress_exception)

    def get_param(self, key: str) -> Param:
        return self._params[key]

    def items(self) -> Any:
        """As in Airflow, this and `values` give the Param objects."""
        return self._params.items()

    def values(self) -> Any:
        return self._params.values()

    def update(self, other: Any = (), /, **kwargs: Any) -> None:
        super().update(other._params if isinstance(other, ParamsDict) else other, **kwargs)

    def dump(self) -> dict[str, Any]:
        return {name: param.resolve(suppress_exception=True) for name, param in self._params.items()}

    serialize = dump

    @staticmethod
    def deserialize(data: dict[str, Any], version: int) -> ParamsDict:
        return ParamsDict(data)

    def specs(self) -> dict[str, ParamSpec]:
        return {name: param.spec() for name, param in self._params.items()}

    def check_schemas(self) -> None:
        for name, param in self._params.items():
            if problem := params.schema_problem(param.schema):
                raise ParamValidationError(f"Invalid param {name}: {problem}")

    def validate(self, conf: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The plain values, with `conf` laid over them."""
        try:
            return params.resolve(self.specs(), conf or {})
        except Invalid as error:
            raise ParamValidationError(str(error)) from None


class DagParam(Resolvable):
    """An argument of a `@dag` function: a param's value in the run at hand."""

    def __init__(self, current_dag: DAG, name: str, default: Any = NOTSET) -> None:
        if is_arg_set(default):
            current_dag.params[name] = default
        self.name = name
        self.default = default

    def resolve(self, context: Context) -> Any:
        conf = context["dag_run"].conf
        if self.name in conf:
            return conf[self.name]
        if is_arg_set(self.default) and not isinstance(self.default, Param):
            return self.default
        return context["params"][self.name]

    def __repr__(self) -> str:
        return f"{{{{ params[{self.name!r}] }}}}"

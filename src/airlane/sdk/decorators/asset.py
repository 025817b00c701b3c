"""`@asset`: a function that is an asset, and the one task of the DAG that produces it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from airlane.model.assets import AssetCondition
from airlane.sdk.decorators.base import Task
from airlane.sdk.decorators.signatures import KeywordParameters
from airlane.sdk.decorators.task import task
from airlane.sdk.definitions.assets import Asset, AssetAll, BaseAsset
from airlane.sdk.definitions.context import Context
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.definitions.resolvable import Resolvable

ASSET_ARGUMENTS = ("uri", "group", "extra", "watchers")


class _Argument(Resolvable):
    """`context`, or the inlet that the argument is named after."""

    def __init__(self, name: str) -> None:
        self.name = name

    def resolve(self, context: Context) -> Any:
        return context if self.name == "context" else context["inlet_events"].asset_named(self.name)

    def __repr__(self) -> str:
        return self.name


def _build_dag(decorated: Any, dag_id: str, outlets: list[Any], own: Asset | None, kwargs: Mapping[str, Any]) -> None:
    function = decorated.function if isinstance(decorated, Task) else decorated
    if function.__name__ != function.__qualname__:
        raise ValueError("@asset does not support nested functions")
    required = [each.name for each in KeywordParameters.of(function).parameters if each.default is each.empty]
    inlets = [Asset.ref(name=name) for name in required if name not in ("self", "context")]
    op_kwargs = {name: own if name == "self" else _Argument(name) for name in required}
    producer = decorated if isinstance(decorated, Task) else task(function)
    with DAG(**{**kwargs, "dag_id": kwargs.get("dag_id") or dag_id}):
        producer.override(inlets=inlets, outlets=outlets, op_kwargs=op_kwargs)()


class MultiAssetDefinition(BaseAsset):
    def __init__(self, outlets: Collection[BaseAsset]) -> None:
        self.outlets = outlets

    def as_condition(self) -> AssetCondition:
        return AssetAll(*self.outlets).as_condition()


class asset:
    """Takes `name` and the other arguments of Asset, and those of DAG."""

    def __init__(self, *, schedule: Any, name: str | None = None, **kwargs: Any) -> None:
        self.name = name
        self.asset_kwargs = {key: kwargs.pop(key) for key in ASSET_ARGUMENTS if key in kwargs}
        self.dag_kwargs = {"schedule": schedule, **kwargs}

    def __call__(self, function: Callable[..., Any]) -> Asset:
        made = Asset(self.name or function.__name__, **self.asset_kwargs)
        _build_dag(function, made.name, [made], made, self.dag_kwargs)
        return made

    @staticmethod
    def multi(*, schedule: Any, outlets: Collection[BaseAsset], **kwargs: Any) -> Callable[..., MultiAssetDefinition]:
        """One function that produces several assets."""

        def decorate(function: Callable[..., Any]) -> MultiAssetDefinition:
            _build_dag(function, function.__name__, list(outlets), None, {"schedule": schedule, **kwargs})
            return MultiAssetDefinition(outlets)

        return decorate

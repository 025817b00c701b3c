"""The installed providers, in the shape in which they ask about each other."""

from collections.abc import Iterator, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from airlane.model.providers import ProviderInfo
from airlane.sdk.extensions import providers


class DialectInfo(NamedTuple):
    name: str
    dialect_class_name: str
    provider_name: str


@cache
def _installed() -> tuple[ProviderInfo, ...]:
    return providers.describe().providers


class ProvidersManager:
    @property
    def providers(self) -> dict[str, Any]:
        return {it.package_name: SimpleNamespace(version=it.version, data=it.declared) for it in _installed()}

    @property
    def hooks(self) -> Mapping[str, Any]:
        return _Hooks()

    @property
    def dialects(self) -> dict[str, DialectInfo]:
        found = (
            (it, package) for package, provider in self.providers.items() for it in provider.data.get("dialects", ())
        )
        return {
            it["dialect-type"]: DialectInfo(it["dialect-type"], it["dialect-class-name"], package)
            for it, package in found
        }

    @property
    def queue_class_names(self) -> list[str]:
        return list(providers.provided("queues"))

    def initialize_providers_queues(self) -> None:
        """They are read when they are asked for."""


class _Hooks(Mapping[str, Any]):
    """A hook is imported only when it is asked for."""

    def __init__(self) -> None:
        self._types = {it.conn_type: (owner, it) for owner in _installed() for it in owner.connection_types}

    def __getitem__(self, conn_type: str) -> Any:
        owner, kind = self._types[conn_type]
        hook = providers.hook_class(conn_type)
        return SimpleNamespace(
            connection_type=conn_type,
            hook_class_name=kind.hook_class_name,
            hook_name=hook.hook_name,
            package_name=owner.package_name,
            connection_id_attribute_name=hook.conn_name_attr,
            connection_testable=hasattr(hook, "test_connection"),
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._types)

    def __len__(self) -> int:
        return len(self._types)

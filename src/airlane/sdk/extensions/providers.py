"""What provider packages declare: hooks, file systems, decorators, asset URIs and settings."""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult

import msgspec

from airlane import STANDARD_PROVIDER_VERSION
from airlane.model.jobs import ProvidersListed
from airlane.model.providers import STANDARD, ConnectionType, ProviderInfo, options_in
from airlane.sdk.data.imports import import_string
from airlane.sdk.exceptions import AirflowException
from airlane.sdk.extensions import entry_points

_DECORATORS = {  # by their module
    "python": ("python", "branch", "short_circuit", "stub"),
    "bash": ("bash",),
    "sensor": ("sensor",),
    "isolated": ("virtualenv", "external_python", "branch_virtualenv", "branch_external_python"),
}
_BUILT_IN: dict[str, Any] = {
    "description": "Built into Airlane",
    "task-decorators": [
        {"name": name, "class-name": f"airlane.standard.decorators.{module}.{name}_task"}
        for module, names in _DECORATORS.items()
        for name in names
    ],
    "connection-types": [
        {
            "connection-type": "fs",
            "hook-name": "File (path)",
            "hook-class-name": "airflow.providers.standard.hooks.filesystem.FSHook",
            "ui-field-behaviour": {"hidden-fields": ["host", "schema", "port", "login", "password"]},
            "conn-fields": {"path": {"label": "Path", "schema": {"type": ["string", "null"]}}},
        },
        {
            "connection-type": "package_index",
            "hook-name": "Package index (Python)",
            "hook-class-name": "airflow.providers.standard.hooks.package_index.PackageIndexHook",
            "ui-field-behaviour": {"hidden-fields": ["schema", "port", "extra"], "relabeling": {"host": "URL"}},
        },
    ],
}


class _Package(NamedTuple):
    metadata: Path
    declared: dict[str, Any]
    error: str | None = None  # a broken one declares nothing, and must not take the others along


@cache
def _packages() -> list[_Package]:
    points = entry_points.providers(sys.path).items()
    return [_load(*point) for point in points if not point[0].startswith("airflow.providers.standard.")]


def _load(function: str, metadata: Path) -> _Package:
    try:
        declared = import_string(function.replace(":", "."))()
        _connection_types(declared)  # raises if they are malformed
        return _Package(metadata, declared)
    except Exception as error:
        return _Package(metadata, {}, f"{type(error).__name__}: {error}")


def _connection_types(declared: dict[str, Any]) -> tuple[ConnectionType, ...]:
    return msgspec.convert(declared.get("connection-types", ()), tuple[ConnectionType, ...])


def provided(kind: str) -> Iterator[Any]:
    """The standard provider's come first, and no package is loaded for whoever stops at one of them."""
    yield from _BUILT_IN.get(kind, ())
    for package in _packages():
        yield from package.declared.get(kind, ())


def hook_class(conn_type: str | None) -> Any:
    for entry in provided("connection-types"):
        if entry["connection-type"] == conn_type:
            return import_string(entry["hook-class-name"])
    broken = "".join(f"\n{it.metadata.stem} failed to load: {it.error}" for it in _packages() if it.error)
    raise AirflowException(f'Unknown hook type "{conn_type}": no installed provider has a hook for it{broken}')


def normalise_asset_uri(uri: SplitResult) -> SplitResult:
    """As the provider of its scheme spells it, which raises ValueError for one that is incomplete."""
    for entry in provided("asset-uris"):
        if uri.scheme in entry["schemes"] and entry.get("handler"):
            uri = import_string(entry["handler"])(uri)
            break
    return uri


def default_settings(section: str) -> dict[str, str]:
    declared = options_in(it.declared for it in _packages())
    return {key: default for (name, key), default in declared.items() if name == section and default is not None}


def describe() -> ProvidersListed:
    from importlib.metadata import PathDistribution  # slow to import

    found, errors = [_info(STANDARD, STANDARD_PROVIDER_VERSION, _BUILT_IN)], {}
    for folder, declared, error in _packages():
        metadata = PathDistribution(folder).metadata
        links = dict(link.partition(", ")[::2] for link in metadata.get_all("Project-URL") or ())
        found.append(_info(metadata["Name"], metadata["Version"], declared, links.get("Documentation")))
        if error:
            errors[metadata["Name"]] = error
    return ProvidersListed(providers=tuple(sorted(found, key=lambda it: it.package_name)), errors=errors)


def _info(package: str, version: str, declared: dict[str, Any], documentation: str | None = None) -> ProviderInfo:
    return ProviderInfo(
        package_name=package,
        version=version,
        description=" ".join(str(declared.get("description", "")).split()),
        documentation_url=documentation,
        connection_types=_connection_types(declared),
        declared=msgspec.to_builtins(declared, enc_hook=str, str_keys=True),
    )

"""Assets, their aliases and references, and conditions on them."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from airlane.model import assets as model
from airlane.sdk.extensions.providers import normalise_asset_uri
from airlane.sdk.triggers.base import BaseEventTrigger, spec_of

MAX_NAME_LENGTH = 1500
MAX_CONDITION_DEPTH = 60  # each level takes two of JSON


def normalise_uri(uri: str) -> str:
    """One spelling for each address. Text without a scheme is left as it is."""
    parts = urlsplit(uri)
    if not parts.scheme or parts.scheme.startswith("x-"):
        return uri
    if parts.scheme == "airflow":
        raise ValueError("Asset scheme 'airflow' is reserved")
    host = parts.netloc
    if parts.password is not None:
        warnings.warn("An asset's URI must not hold credentials: they were dropped", stacklevel=3)
        host = host.rpartition("@")[2]
    query = urlencode(sorted(parse_qsl(parts.query)))
    return normalise_asset_uri(SplitResult(parts.scheme, host, parts.path.rstrip("/") or "/", query, "")).geturl()


def _checked(kind: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"Asset {kind} must be a string, not {value!r}")
    if not value.strip() or len(value) > MAX_NAME_LENGTH:
        raise ValueError(f"Asset {kind} must have 1 to {MAX_NAME_LENGTH} characters, and not just whitespace")
    return value


class BaseAsset:
    """Anything that a DAG can be scheduled on."""

    def as_condition(self) -> model.AssetCondition:
        raise NotImplementedError

    def __and__(self, other: BaseAsset) -> AssetAll:
        return AssetAll(self, other) if isinstance(other, BaseAsset) else NotImplemented

    def __or__(self, other: BaseAsset) -> AssetAny:
        return AssetAny(self, other) if isinstance(other, BaseAsset) else NotImplemented


@dataclass
class AssetAccessControl:
    """Which other teams' events count for this asset's consumers, and which teams a producer's events reach."""

    producer_teams: list[str] = field(default_factory=list)
    consumer_teams: list[str] | None = None
    allow_global: bool = True

    def __post_init__(self) -> None:
        for teams in (self.producer_teams, self.consumer_teams or []):
            if isinstance(teams, str) or not all(isinstance(team, str) and team.strip() for team in teams):
                raise ValueError(f"Teams must be a list of names, not {teams!r}")
        if not isinstance(self.allow_global, bool):
            raise TypeError(f"allow_global must be True or False, not {self.allow_global!r}")

    def spec(self) -> model.AssetAccess:
        consumers = None if self.consumer_teams is None else tuple(sorted(self.consumer_teams))
        return model.AssetAccess(tuple(sorted(self.producer_teams)), consumers, self.allow_global)


@dataclass
class AssetWatcher:
    """Each event of the trigger is an event of the asset."""

    name: str
    trigger: Any

    def __post_init__(self) -> None:
        if not isinstance(self.trigger, BaseEventTrigger):
            raise ValueError("The trigger of an AssetWatcher must inherit from BaseEventTrigger")


@dataclass(init=False)
class Asset(BaseAsset):
    """Either of `name` and `uri` stands in for the other."""

    name: str
    uri: str
    group: str
    extra: dict[str, Any]
    watchers: list[AssetWatcher]
    access_control: AssetAccessControl

    asset_type: ClassVar[str] = "asset"
    __version__: ClassVar[int] = 1  # of its form in an XCom

    def __init__(
        self,
        name: str | None = None,
        uri: str | os.PathLike[str] | None = None,
        *,
        group: str | None = None,
        extra: dict[str, Any] | None = None,
        watchers: list[AssetWatcher] | None = None,
        access_control: AssetAccessControl | None = None,
    ) -> None:
        if name is None and uri is None:
            raise TypeError("Asset() requires either 'name' or 'uri'")
        address = name if uri is None else uri
        address = str(address) if hasattr(address, "joinpath") else address
        self.name = _checked("name", name if isinstance(name, str) else address)
        self.uri = normalise_uri(_checked("uri", address))
        self.group = _checked("group", group or self.asset_type)
        self.extra = extra or {}
        self.watchers = list(watchers or ())
        self.access_control = access_control or AssetAccessControl()
        if self.name in ("self", "context"):
            raise ValueError(f"prohibited name for asset: {self.name}")

    @staticmethod
    def ref(*, name: str = "", uri: str = "") -> AssetRef:
        if bool(name) == bool(uri):
            raise TypeError("Asset.ref() takes either a name or a uri")
        return AssetNameRef(name) if name else AssetUriRef(uri)

    @classmethod
    def of(cls, spec: model.AssetSpec) -> Asset:
        asset = Asset(spec.name, "-", group=spec.group, extra=spec.extra)
        asset.uri = spec.uri  # as it is stored: a provider that its owner lacks might respell or refuse it
        return asset

    def as_condition(self) -> model.AssetSpec:
        watchers = tuple(model.Watcher(each.name, spec_of(each.trigger)) for each in self.watchers)
        return model.AssetSpec(self.name, self.uri, self.group, self.extra, self.access_control.spec(), watchers)

    def __fspath__(self) -> str:
        return self.uri

    def __hash__(self) -> int:
        return hash((self.name, self.uri))


class Dataset(Asset):
    asset_type = "dataset"


class Model(Asset):
    asset_type = "model"


class AssetRef(BaseAsset):
    """An asset that is defined elsewhere."""

    def as_condition(self) -> model.AssetRef:
        uri = getattr(self, "uri", None)
        return model.AssetRef(getattr(self, "name", None), uri and normalise_uri(uri))


@dataclass(frozen=True)
class AssetNameRef(AssetRef):
    name: str


@dataclass(frozen=True)
class AssetUriRef(AssetRef):
    uri: str


@dataclass(frozen=True)
class AssetAlias(BaseAsset):
    """Stands for whichever assets its producers attach to it while they run."""

    name: str
    group: str = "asset"

    def __post_init__(self) -> None:
        _checked("alias name", self.name)

    def as_condition(self) -> model.AliasSpec:
        return model.AliasSpec(self.name, self.group)


class _Combination(BaseAsset):
    kind: ClassVar[type[model.AllOf | model.AnyOf]]

    def __init__(self, *objects: BaseAsset) -> None:
        if not all(isinstance(each, BaseAsset) for each in objects):
            raise TypeError(f"A condition is made of assets, not of {objects!r}")
        self.objects: tuple[BaseAsset, ...] = tuple(
            part for each in objects for part in (each.objects if isinstance(each, type(self)) else (each,))
        )
        self._depth: int = 1 + max((each._depth for each in self.objects if isinstance(each, _Combination)), default=0)
        if self._depth > MAX_CONDITION_DEPTH:
            raise ValueError(f"An asset expression is nested more than {MAX_CONDITION_DEPTH} levels deep")

    def as_condition(self) -> model.AssetCondition:
        return self.kind(tuple(each.as_condition() for each in self.objects))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.objects))})"


class AssetAll(_Combination):
    kind = model.AllOf


class AssetAny(_Combination):
    kind = model.AnyOf


@dataclass
class Metadata:
    """Yielded by a task, to attach `extra` to an outlet's event or to add the asset to an alias."""

    asset: Asset
    extra: dict[str, Any] = field(default_factory=dict)
    alias: AssetAlias | None = None

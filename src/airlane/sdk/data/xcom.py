"""Values that tasks pass to each other, through the configured XCom backend."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Any, NamedTuple, overload
from urllib.parse import quote
from uuid import uuid4

from airlane.model.errors import Invalid
from airlane.model.nesting import MAX_DEPTH, is_too_deep
from airlane.model.requests import CountXComs, DeleteXCom, GetXCom, GetXComPage, SetXCom, XComAddress
from airlane.model.values import MAX_MESSAGE_BYTES, RETURN_KEY, UNMAPPED, Json
from airlane.sdk import link
from airlane.sdk.data import serde
from airlane.sdk.data.imports import import_string
from airlane.sdk.data.threads import in_thread
from airlane.sdk.exceptions import AirflowConfigException
from airlane.sdk.settings import settings

PAGE_SIZE = 500
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


class XComResult(NamedTuple):
    """What a backend stored, as it is handed back to it."""

    key: str
    value: Any


class XComCoordinate(NamedTuple):
    dag_id: str
    run_id: str
    task_id: str
    region_index: int | None = None  # the map index

    def build_path(self, prefix: str, key: str, *, suffix: str = "", max_length: int = 1024) -> str:
        """A new place in object storage for each write. No id or key can lead out of the prefix."""
        ids = map(_path_part, (self.dag_id, self.run_id, self.task_id))
        folder = "/".join([*filter(None, [prefix]), *ids, f"write-{uuid4()}"])
        for name in (_path_part(key), sha256(key.encode()).hexdigest()):
            if len((path := f"{folder}/{name}{suffix}").encode()) <= max_length and len(name + suffix) < 256:
                return path
        raise ValueError(f"An XCom's path under {prefix!r} does not fit in {max_length} bytes")


def _path_part(text: str) -> str:
    return quote(text, safe=":+") if text.strip(".") else text.replace(".", "%2E")


class BaseXCom:
    """A custom backend overrides `serialize_value` and `deserialize_value`, and may `purge` what it keeps."""

    XCOM_RETURN_KEY = RETURN_KEY

    @staticmethod
    def serialize_value(
        value: Any,
        *,
        key: str | None = None,
        task_id: str | None = None,
        dag_id: str | None = None,
        run_id: str | None = None,
        map_index: int | None = None,
    ) -> Any:
        return serde.serialize(value)

    @staticmethod
    def deserialize_value(result: Any) -> Any:
        return serde.deserialize(result.value)

    @classmethod
    def purge(cls, xcom: Any, *args: Any) -> None:
        """Remove what the backend keeps elsewhere for this XCom."""

    @classmethod
    def store_value(cls, coordinate: XComCoordinate, key: str, value: Any) -> Any:
        dag_id, run_id, task_id, map_index = coordinate
        return cls.serialize_value(value, key=key, task_id=task_id, dag_id=dag_id, run_id=run_id, map_index=map_index)

    @classmethod
    def load_value(cls, stored: Any) -> Any:
        return cls.deserialize_value(XComResult("", stored))

    @classmethod
    def set(cls, key: str, value: Any, *, dag_id: str, task_id: str, run_id: str, map_index: int = UNMAPPED) -> None:
        push(_address(dag_id, run_id, task_id, key, map_index), value, cls)

    @classmethod
    def get_one(
        cls,
        *,
        key: str,
        dag_id: str,
        task_id: str,
        run_id: str,
        map_index: int | None = None,
        include_prior_dates: bool = False,
    ) -> Any:
        data = link.ask(GetXCom(_address(dag_id, run_id, task_id, key, map_index), include_prior_dates))
        return None if data is None else decode(data, cls)

    @classmethod
    def get_all(cls, *, key: str, dag_id: str, task_id: str, run_id: str, include_prior_dates: bool = False) -> Any:
        """The values of all map indexes, or None if there are none."""
        return list(LazyXComSequence(XComAddress(dag_id, run_id, task_id, key), include_prior_dates, cls)) or None

    @classmethod
    def get_value(cls, *, ti_key: Any, key: str) -> Any:
        return cls.get_one(
            key=key, dag_id=ti_key.dag_id, task_id=ti_key.task_id, run_id=ti_key.run_id, map_index=ti_key.map_index
        )

    @classmethod
    def delete(cls, key: str, task_id: str, dag_id: str, run_id: str, map_index: int | None = None) -> None:
        at = _address(dag_id, run_id, task_id, key, map_index)
        data = link.ask(GetXCom(at))
        link.ask(DeleteXCom(at))  # first, so that a refusal purges nothing
        if data is not None:
            cls.purge(XComResult(key, json.loads(data)))

    @classmethod
    async def aset(cls, key: str, value: Any, **address: Any) -> None:
        await in_thread(cls.set, key, value, **address)

    @classmethod
    async def aget_one(cls, **address: Any) -> Any:
        return await in_thread(cls.get_one, **address)

    @classmethod
    async def aget_all(cls, **address: Any) -> Any:
        return await in_thread(cls.get_all, **address)

    @classmethod
    async def aget_value(cls, *, ti_key: Any, key: str) -> Any:
        return await in_thread(cls.get_value, ti_key=ti_key, key=key)


def _address(dag_id: str, run_id: str, task_id: str, key: str, map_index: int | None) -> XComAddress:
    return XComAddress(dag_id, run_id, task_id, key, UNMAPPED if map_index is None else map_index)


def backend() -> type[BaseXCom]:
    name = settings().get("core", "xcom_backend")
    if not name or (name.startswith("airflow.") and name.endswith(".BaseXCom")):
        return BaseXCom
    found = import_string(name)
    if not (isinstance(found, type) and issubclass(found, BaseXCom)):
        raise AirflowConfigException(f"[core] xcom_backend: {name} is not a subclass of BaseXCom")
    return found


def encode(value: Any, at: XComAddress, using: type[BaseXCom] | None = None) -> Json:
    coordinate = XComCoordinate(at.dag_id, at.run_id, at.task_id, at.map_index)
    try:
        data = serde.to_json((using or backend()).store_value(coordinate, at.key, value))
    except RecursionError:
        raise Invalid(f"The XCom {at.key!r} contains itself, or {_TOO_DEEP}") from None
    if len(data) > MAX_MESSAGE_BYTES:
        raise Invalid(
            f"The XCom {at.key!r} has {len(data):,} bytes, and the limit is {MAX_MESSAGE_BYTES // 2**20} MB: "
            "store the value elsewhere and pass on its address, or set [core] xcom_backend"
        )
    if is_too_deep(data):
        raise Invalid(f"The XCom {at.key!r} {_TOO_DEEP}")
    return data


def decode(data: Json, using: type[BaseXCom] | None = None) -> Any:
    using = using or backend()
    return serde.loads(data) if using is BaseXCom else using.load_value(json.loads(data))


def push(at: XComAddress, value: Any, using: type[BaseXCom] | None = None) -> None:
    link.ask(SetXCom(at, encode(value, at, using)))


def fetch(at: XComAddress, default: Any = None, include_prior_dates: bool = False) -> Any:
    data = link.ask(GetXCom(at, include_prior_dates))
    return default if data is None else decode(data)


class LazyXComSequence(Sequence[Any]):
    """A mapped task's values in the order of their indexes. It holds one page at a time."""

    def __init__(self, at: XComAddress, include_prior_dates: bool = False, using: type[BaseXCom] | None = None) -> None:
        self._at = at
        self._include_prior_dates = include_prior_dates
        self._using = using
        self._page: tuple[int, list[Json]] = (-1, [])
        self._first: tuple[int, list[Json]] | None = None  # that was asked for by its position

    @cached_property
    def _length(self) -> int:
        return link.ask(CountXComs(self._at, self._include_prior_dates))

    def _read(self, offset: int) -> list[Json]:
        page = self._page
        if page[0] != offset:
            page = self._page = offset, link.ask(GetXComPage(self._at, offset, PAGE_SIZE, self._include_prior_dates))
        return page[1]

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        offset = 0
        while page := self._read(offset):
            yield from (decode(data, self._using) for data in page)
            if len(page) < PAGE_SIZE:
                return
            offset += PAGE_SIZE

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        positions = range(len(self))[index]
        if isinstance(positions, range):
            return [self[position] for position in positions]
        if self._first is None:  # a task that maps over these wants one, and the page around it may be gigabytes
            self._first = positions, link.ask(GetXComPage(self._at, positions, 1, self._include_prior_dates))
        if self._first[0] == positions:
            return decode(self._first[1][0], self._using)
        within = positions % PAGE_SIZE
        return decode(self._read(positions - within)[within], self._using)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(mine == theirs for mine, theirs in zip(self, other, strict=True))

    def __hash__(self) -> int:
        return hash(self._at)

    def __repr__(self) -> str:
        return f"LazyXComSequence({list(self)!r})" if len(self) <= 10 else f"LazyXComSequence({len(self)} items)"

"""Assets and aliases, and the DAGs that declare them."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Table, exists, select

from airlane.model.assets import (
    AliasSpec,
    AssetAccess,
    AssetRef,
    AssetSpec,
    Key,
    key_of,
)
from airlane.model.values import utcnow
from airlane.store.schema.assets import (
    asset,
    asset_alias,
    asset_reference,
)
from airlane.store.schema.dags import dag
from airlane.store.transaction import Statement, Transaction, Values

SPEC = (asset.c.name, asset.c.uri, asset.c.group, asset.c.extra)


class Reader(NamedTuple):
    """A DAG that declares an asset, and which producers it accepts."""

    dag_id: str
    team: str
    access: AssetAccess


def digest(key: object) -> str:
    return sha256(msgspec.json.encode(key)).hexdigest()


def ensure(tx: Transaction, spec: AssetSpec | AliasSpec) -> int:
    """Its id. It is stored if it is new."""
    row: dict[str, object] = {"digest": digest(key_of(spec)), "name": spec.name, "group": spec.group}
    if isinstance(spec, AliasSpec):
        return _ensure(tx, asset_alias, row)
    now = utcnow()
    return _ensure(tx, asset, row | {"uri": spec.uri, "extra": spec.extra, "created_at": now, "updated_at": now})


def _ensure(tx: Transaction, table: Table, row: Values) -> int:
    known = select(table.c.id).where(table.c.digest == row["digest"])
    return int(tx.execute(known).scalar() or tx.insert_new(table, row) or tx.execute(known).scalar_one())


def by_id(tx: Transaction, asset_id: int) -> AssetSpec | None:
    return tx.first(select(*SPEC).where(asset.c.id == asset_id), AssetSpec)


def find(tx: Transaction, ref: AssetRef) -> AssetSpec | None:
    """Of several that share the name or URI, the oldest that a DAG in the scope declares, or else the oldest."""
    live = tx.select(dag, dag.c.dag_id).where(~dag.c.is_stale)
    declared = exists().where(asset_reference.c.asset_id == asset.c.id, asset_reference.c.dag_id.in_(live))
    return tx.first(select(*SPEC).where(matches(ref)).order_by(declared.desc(), asset.c.id).limit(1), AssetSpec)


def matches(which: AssetSpec | AssetRef) -> ColumnElement[bool]:
    if isinstance(which, AssetSpec):
        return asset.c.digest == digest(key_of(which))
    return asset.c.uri == which.uri if which.name is None else asset.c.name == which.name


def consumers(tx: Transaction, keys: Iterable[Key]) -> list[Reader]:
    """The DAGs of every team that wait for one of these. Like Airflow's, a paused DAG misses events."""
    query = _readers(keys).where(asset_reference.c.role == "schedule", ~dag.c.is_paused, ~dag.c.is_stale)
    return tx.all(query.with_for_update(read=True, key_share=True, of=dag), Reader)  # so that none is deleted meanwhile


def producing_dags(tx: Transaction, asset_id: int) -> list[str]:
    produces = (asset_reference.c.asset_id == asset_id) & (asset_reference.c.role == "outlet")
    query = tx.select(dag, dag.c.dag_id).join(asset_reference).where(produces, ~dag.c.is_stale)
    return list(tx.execute(query.distinct().order_by(dag.c.dag_id)).scalars())


def declarations(tx: Transaction, dag_id: str, keys: Iterable[Key]) -> list[Reader]:
    return tx.all(_readers(keys).where(dag.c.dag_id == dag_id, asset_reference.c.role != "outlet"), Reader)


def _readers(keys: Iterable[Key]) -> Statement:
    query = select(dag.c.dag_id, dag.c.team, asset_reference.c.access).select_from(asset_reference.join(dag))
    return query.where(asset_reference.c.digest.in_([digest(key) for key in keys]))

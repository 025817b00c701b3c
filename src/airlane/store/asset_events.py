"""Assets' events, and each event's way to the DAGs that wait for it."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, bindparam, false, or_, select

from airlane.model.assets import (
    AliasSpec,
    AssetEvent,
    AssetLike,
    AssetSpec,
    Origin,
    key_of,
)
from airlane.model.runs import Instance, Run
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.model.values import UNMAPPED, Json, utcnow
from airlane.store.assets import SPEC, digest, ensure, matches
from airlane.store.schema.assets import (
    asset,
    asset_alias,
    asset_alias_asset_event,
    asset_delivery,
    asset_event,
)
from airlane.store.schema.dags import dag
from airlane.store.transaction import Statement, Transaction, Values

WAITING = asset_delivery.c.dag_run_id.is_(None)
_EVENT_FIELDS = [name for name in AssetEvent.__struct_fields__ if name != "asset"]
_EVENTS = select(*SPEC, *(asset_event.c[name] for name in _EVENT_FIELDS)).select_from(asset_event.join(asset))


def add_event(
    tx: Transaction, spec: AssetSpec, origin: Origin, extra: Json, aliases: Collection[str], source: Instance | None
) -> int:
    row = {
        "team": origin.teams[0],
        "asset_id": ensure(tx, spec),
        "origin": origin,
        "is_public": origin.teams == (GLOBAL,) and origin.consumer_teams is None,
        "extra": extra,
        "timestamp": utcnow(),
        "aliases": tuple(aliases),
        "source_dag_id": source and source.dag_id,
        "source_run_id": source and source.run_id,
        "source_task_id": source and source.task_id,
        "source_map_index": source.map_index if source else UNMAPPED,
    }
    event_id = tx.insert_one(asset_event, row)
    links = [{"alias_id": ensure(tx, AliasSpec(name)), "event_id": event_id} for name in aliases]
    tx.insert(asset_alias_asset_event, links)
    return event_id


def event(tx: Transaction, event_id: int) -> AssetEvent:
    return _events(tx, _EVENTS.where(asset_event.c.id == event_id))[0]


def select_events(tx: Transaction, *columns: Any) -> Statement:
    """The events that a person may see: their teams' own, those delivered to their teams, and public ones."""
    query = tx.within(SYSTEM).select(asset_event, *columns)
    if tx.scope.reads is None:
        return query
    # What reaches a global DAG does not thereby reach everyone who can see that DAG.
    teams = tx.scope.reads - {GLOBAL}
    delivered = select(asset_delivery.c.event_id).join(dag).where(dag.c.team.in_(teams)).correlate(None)
    made = asset_event.c.team.in_(teams or tx.scope.reads)
    return query.where(made | asset_event.c.is_public | asset_event.c.id.in_(delivered))


def origins(tx: Transaction, of: AssetLike) -> list[tuple[AssetSpec, Origin]]:
    """Every team's. The caller judges them, and passes those that it allows to `history`."""
    query = select(asset.c.name, asset.c.uri, asset_event.c.origin).select_from(asset_event.join(asset))
    return [(AssetSpec(row.name, row.uri), row.origin) for row in tx.execute(query.where(_of(of)).distinct())]


def history(
    tx: Transaction,
    of: AssetLike,
    allowed: Iterable[tuple[AssetSpec, Origin]],
    *,
    after: datetime | None,
    before: datetime | None,
    ascending: bool,
    limit: int | None,
) -> list[AssetEvent]:
    by_origin: dict[Origin, list[str]] = {}
    for spec, origin in allowed:
        by_origin.setdefault(origin, []).append(digest(key_of(spec)))
    pairs = (and_(asset_event.c.origin == origin, asset.c.digest.in_(keys)) for origin, keys in by_origin.items())
    query = _EVENTS.where(_of(of), or_(false(), *pairs))
    if after:
        query = query.where(asset_event.c.timestamp >= after)
    if before:
        query = query.where(asset_event.c.timestamp <= before)
    order = [column if ascending else column.desc() for column in (asset_event.c.timestamp, asset_event.c.id)]
    return _events(tx, query.order_by(*order).limit(limit))


def _of(which: AssetLike) -> ColumnElement[bool]:
    if not isinstance(which, AliasSpec):
        return matches(which)
    through = select(asset_alias_asset_event.c.event_id).join(asset_alias)
    return asset_event.c.id.in_(through.where(asset_alias.c.digest == digest(key_of(which))))


def _events(tx: Transaction, query: Statement) -> list[AssetEvent]:
    return [
        AssetEvent(asset=AssetSpec(*row[: len(SPEC)]), **dict(zip(_EVENT_FIELDS, row[len(SPEC) :], strict=True)))
        for row in tx.execute(query)
    ]


# Deliveries


def deliver(tx: Transaction, event_id: int, dag_ids: Iterable[str]) -> None:
    now = utcnow()
    rows = [{"event_id": event_id, "dag_id": dag_id, "created_at": now} for dag_id in dag_ids]
    tx.within(SYSTEM).insert(asset_delivery, rows)


def waiting(tx: Transaction, dag_id: str, limit: int | None = None) -> list[AssetEvent]:
    """The oldest first."""
    return _delivered(tx, (asset_delivery.c.dag_id == dag_id) & WAITING, limit)


def consumed_by(tx: Transaction, dag_run_id: int) -> list[AssetEvent]:
    return _delivered(tx, asset_delivery.c.dag_run_id == dag_run_id)


def _delivered(tx: Transaction, which: ColumnElement[bool], limit: int | None = None) -> list[AssetEvent]:
    ids = tx.select(asset_delivery, asset_delivery.c.event_id).where(which).order_by(asset_delivery.c.event_id)
    first = ids.limit(limit).subquery()
    return _events(tx, _EVENTS.join(first, first.c.event_id == asset_event.c.id).order_by(asset_event.c.id))


def consume(tx: Transaction, run: Run, event_ids: Collection[int]) -> None:
    if event_ids:
        taken = tx.within(SYSTEM).update(asset_delivery).where(*_each(run.dag_id)).values(dag_run_id=run.id)
        tx.execute(taken, _keys(event_ids))


def withdraw(tx: Transaction, dag_id: str, event_ids: Collection[int]) -> None:
    if event_ids:
        tx.execute(tx.within(SYSTEM).delete(asset_delivery).where(*_each(dag_id)), _keys(event_ids))


def _each(dag_id: str) -> tuple[ColumnElement[bool], ...]:
    return asset_delivery.c.dag_id == dag_id, asset_delivery.c.event_id == bindparam("event"), WAITING


def _keys(event_ids: Iterable[int]) -> list[Values]:
    return [{"event": event_id} for event_id in event_ids]


def delete_waiting(tx: Transaction, dag_id: str | None, asset_id: int | None, before: datetime | None) -> int:
    """Return how many there were."""
    statement = tx.delete(asset_delivery).where(WAITING)
    if dag_id is not None:
        statement = statement.where(asset_delivery.c.dag_id == dag_id)
    if asset_id is not None:
        of_asset = select(asset_event.c.id).where(asset_event.c.asset_id == asset_id)
        statement = statement.where(asset_delivery.c.event_id.in_(of_asset))
    if before is not None:
        statement = statement.where(asset_delivery.c.created_at < before)
    return tx.execute(statement).rowcount

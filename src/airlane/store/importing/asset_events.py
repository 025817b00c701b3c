"""Airflow's assets, their events, and the runs and DAGs that each event went to.

Events get new ids here, so one is known again by its asset, time, source and extra.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from sqlalchemy import and_, func, select

from airlane.model.assets import AliasSpec, AssetSpec, Origin, key_of
from airlane.model.scope import GLOBAL
from airlane.model.values import UNMAPPED
from airlane.store import assets
from airlane.store.backends.base import Rows
from airlane.store.importing import marks
from airlane.store.importing.source import Source, optional
from airlane.store.schema.assets import asset, asset_alias_asset_event, asset_delivery, asset_event
from airlane.store.transaction import Statement, Transaction

_SAME = ("timestamp", "source_dag_id", "source_run_id", "source_task_id", "extra")


def specs(source: Source) -> Iterator[list[AssetSpec]]:
    table = source["asset"]
    for rows in source.pages_by(table.c.id, select(*table.c["id", "name", "uri", "group", "extra"])):
        yield [AssetSpec(row.name, row.uri, row.group, json.loads(row.extra) or {}) for row in rows]


def count(source: Source) -> int:
    return int(source.all(select(func.count()).select_from(_events(source).subquery()))[0][0])


def pages(source: Source) -> Iterator[Rows]:
    event, outlet = source["asset_event"].c, source["task_outlet_asset_reference"]
    declared = and_(
        outlet.c.asset_id == event.asset_id,
        outlet.c.dag_id == event.source_dag_id,
        outlet.c.task_id == event.source_task_id,
    )
    query = _events(source).add_columns(*optional(outlet, "allow_consumer_teams", "allow_global_consumers"))
    return source.pages_by(event.id, query.outerjoin(outlet, declared))


def _events(source: Source) -> Statement:
    event, of = source["asset_event"], source["asset"]
    query = select(*event.c["id", *_SAME, "source_map_index"], *of.c["name", "uri"]).select_from(event)
    return query.join(of, of.c.id == event.c.asset_id)


def known(tx: Transaction, rows: Rows) -> dict[int, int]:
    """Their ids here, by Airflow's."""
    digests = [assets.digest(key_of(AssetSpec(row.name, row.uri))) for row in rows]
    query = select(asset_event.c.id, asset.c.digest, *asset_event.c[*_SAME, "source_map_index"]).join(asset)
    query = query.where(asset.c.digest.in_(set(digests)), asset_event.c.timestamp.in_({row.timestamp for row in rows}))
    here = {(row.digest, *_identity(row).values()): row.id for row in tx.execute(query)}
    found = ((row.id, here.get((digest, *_identity(row).values()))) for row, digest in zip(rows, digests, strict=True))
    return {old: new for old, new in found if new}


def _identity(row: Any) -> dict[str, Any]:
    index = UNMAPPED if row.source_map_index is None else row.source_map_index
    return {name: getattr(row, name) for name in _SAME} | {"source_map_index": index}


def add(source: Source, tx: Transaction, rows: Rows, owners: Mapping[str, str]) -> None:
    """`owners` are the teams of DAGs."""
    alias, link = source["asset_alias"], source["asset_alias_asset_event"]
    query = select(link.c.event_id, alias.c.name).join(alias, alias.c.id == link.c.alias_id)
    aliases = defaultdict(list)
    for event_id, name in source.all(query.where(link.c.event_id.in_([row.id for row in rows])).order_by(alias.c.name)):
        aliases[event_id].append(name)
    asset_ids = {key: assets.ensure(tx, AssetSpec(*key)) for key in {(row.name, row.uri) for row in rows}}
    events = []
    for row in rows:
        team, consumers = owners.get(row.source_dag_id, GLOBAL), json.loads(row.allow_consumer_teams or b"null")
        limits = None if consumers is None else tuple(consumers), row.allow_global_consumers is not False
        origin = Origin((team,), row.source_dag_id is None, *limits)
        own = {"team": team, "origin": origin, "is_public": team == GLOBAL and consumers is None}
        events.append(_identity(row) | own | {"asset_id": asset_ids[row.name, row.uri], "aliases": aliases[row.id]})
    tx.insert(asset_event, events)
    if names := {name for found in aliases.values() for name in found}:
        alias_ids, ids = {name: assets.ensure(tx, AliasSpec(name)) for name in names}, known(tx, rows)
        links = {(alias_ids[name], ids[old]) for old, found in aliases.items() for name in found}
        tx.insert(asset_alias_asset_event, [{"alias_id": at, "event_id": event_id} for at, event_id in links])


def copy_consumed(source: Source, tx: Transaction, dag_id: str, run_ids: Mapping[int, int]) -> None:
    """`run_ids` are the runs' ids here, by Airflow's."""
    link = source["dagrun_asset_event"]
    query = _events(source).add_columns(link.c.dag_run_id).join(link, link.c.event_id == source["asset_event"].c.id)
    for rows in source.pages(query.where(link.c.dag_run_id.in_(list(run_ids))).order_by(link.c.dag_run_id)):
        ids = known(tx, rows)
        deliveries = {ids[row.id]: _delivery(row, ids, dag_id, run_ids[row.dag_run_id]) for row in rows}
        tx.upsert(asset_delivery, list(deliveries.values()))


def queued(source: Source, dag_id: str) -> Iterator[Rows]:
    """The events that wait for a DAG."""
    event, queue = source["asset_event"], source["asset_dag_run_queue"]
    if "asset_event_id" in queue.c:
        waits = queue.c.asset_event_id == event.c.id
    else:  # a row stands for the event that made it, and for the asset's later ones
        other = event.alias()
        made_it = (other.c.asset_id == queue.c.asset_id, other.c.timestamp <= queue.c.created_at)
        first = select(func.max(other.c.timestamp)).where(*made_it).correlate(queue).scalar_subquery()
        waits = (queue.c.asset_id == event.c.asset_id) & (event.c.timestamp >= func.coalesce(first, queue.c.created_at))
    return source.pages_by(event.c.id, _events(source).join(queue, waits).where(queue.c.target_dag_id == dag_id))


def undelivered(tx: Transaction, dag_id: str, rows: Rows) -> Rows:
    ids, delivery = known(tx, rows), asset_delivery.c
    query = select(delivery.event_id).where(delivery.dag_id == dag_id, delivery.event_id.in_(list(ids.values())))
    delivered = set(tx.execute(query).scalars())
    brought = marks.brought(tx, (_mark(dag_id, row) for row in rows))
    return [row for row in rows if ids.get(row.id) not in delivered and _mark(dag_id, row) not in brought]


def enqueue(tx: Transaction, dag_id: str, rows: Rows) -> None:
    ids = known(tx, rows)
    tx.insert(asset_delivery, list({ids[row.id]: _delivery(row, ids, dag_id, None) for row in rows}.values()))
    marks.note_brought(tx, (_mark(dag_id, row) for row in rows))


def _mark(dag_id: str, row: Any) -> str:
    return marks.of_history(dag_id, row.id, row.timestamp.timestamp())


def _delivery(row: Any, ids: Mapping[int, int], dag_id: str, dag_run_id: int | None) -> dict[str, Any]:
    return {"event_id": ids[row.id], "dag_id": dag_id, "dag_run_id": dag_run_id, "created_at": row.timestamp}

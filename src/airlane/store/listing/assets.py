"""Assets and aliases. All teams share them, but each sees only its own and global DAGs' references to them."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import select

from airlane.store.asset_events import select_events
from airlane.store.listing.base import AnyRow, Listing, Rows, each, grouped, named, record, team_name
from airlane.store.listing.filters import Asked, Condition, Filter, among, equal, only_if, search
from airlane.store.schema.assets import (
    asset,
    asset_alias,
    asset_alias_asset_event,
    asset_event,
    asset_reference,
    asset_watcher,
)
from airlane.store.schema.dags import dag
from airlane.store.transaction import Transaction


class Alias(Struct):
    id: int
    name: str
    group: str


class DagReference(Struct):
    dag_id: str
    created_at: datetime
    updated_at: datetime
    team_name: str | None


class InletReference(Struct):
    dag_id: str
    task_id: str
    created_at: datetime
    updated_at: datetime


class OutletReference(InletReference):
    team_name: str | None


class Watcher(Struct):
    name: str
    trigger_id: int
    created_date: datetime


class LastEvent(Struct):
    id: int | None = None
    timestamp: datetime | None = None


class Asset(Struct):
    id: int
    name: str
    uri: str
    group: str
    extra: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    scheduled_dags: list[DagReference]
    producing_tasks: list[OutletReference]
    consuming_tasks: list[InletReference]
    aliases: list[Alias]
    watchers: list[Watcher]
    last_asset_event: LastEvent


_ALIAS = asset_alias.c["id", "name", "group"]
_OWN = asset.c["id", "name", "uri", "group", "extra", "created_at", "updated_at"]


def _present(tx: Transaction, rows: Rows) -> list[Asset]:
    ids = [row.id for row in rows]
    referring = tx.select(asset_reference, asset_reference, team_name(dag.c.team)).join(dag)
    references = grouped(tx, referring.order_by(asset_reference.c.id), asset_reference.c.asset_id, ids)
    watchers = grouped(tx, tx.select(asset_watcher), asset_watcher.c.asset_id, ids)
    through = select_events(tx, *_ALIAS, asset_event.c.asset_id).join(asset_alias_asset_event).join(asset_alias)
    aliases = grouped(tx, through.distinct(), asset_event.c.asset_id, ids)
    latest = select_events(tx, asset_event.c.id).where(asset_event.c.asset_id == asset.c.id)
    latest = latest.order_by(asset_event.c.timestamp.desc()).limit(1)
    of_page = select(latest.scalar_subquery()).select_from(asset).where(asset.c.id.in_(ids))
    last = select(*asset_event.c["asset_id", "id", "timestamp"]).where(asset_event.c.id.in_(of_page.correlate(None)))
    last_events = {row.asset_id: record(LastEvent, row) for row in tx.execute(last)}
    return [
        record(
            Asset,
            row,
            **_references(references[row.id]),
            aliases=[record(Alias, it) for it in aliases[row.id]],
            watchers=[Watcher(it.name, it.trigger_id, it.created_at) for it in watchers[row.id]],
            last_asset_event=last_events.get(row.id, LastEvent()),
        )
        for row in rows
    ]


def _references(rows: list[AnyRow]) -> dict[str, Any]:
    def having(role: str) -> list[AnyRow]:
        return [row for row in rows if row.role == role]

    return {
        "scheduled_dags": [
            DagReference(it.dag_id, it.created_at, it.created_at, it.team_name) for it in having("schedule")
        ],
        "consuming_tasks": [
            InletReference(it.dag_id, it.task_id, it.created_at, it.created_at) for it in having("inlet")
        ],
        "producing_tasks": [
            OutletReference(it.dag_id, it.task_id, it.created_at, it.created_at, it.team_name)
            for it in having("outlet")
        ],
    }


def _used_by(dag_ids: list[str], asked: Asked) -> Condition:
    names = [name for value in dag_ids for name in value.split(",")]
    used = asked.tx.select(asset_reference, asset_reference.c.asset_id)
    return asset.c.id.in_(used.where(asset_reference.c.dag_id.in_(names)))


_DECLARED = asset.c.id.in_(select(asset_reference.c.asset_id).join(dag).where(~dag.c.is_stale))
_ALIASED = asset.c.id.in_(select(asset_event.c.asset_id).join(asset_alias_asset_event))

LISTING = Listing(
    noun="asset",
    source=lambda tx: tx.select(asset, *_OWN),
    present=_present,
    key=[asset.c.id],
    orders=named(*asset.c["id", "name", "uri", "created_at", "updated_at"]),
    filters={
        **search("name", asset.c.name),
        **search("uri", asset.c.uri),
        "uri": among(asset.c.uri),
        "dag_ids": Filter(list[str], _used_by),
        "only_active": only_if(_DECLARED | _ALIASED, default=True),
    },
    lookups={"id": equal(asset.c.id), "name": equal(asset.c.name)},
)

ALIASES = Listing(
    noun="asset alias",
    source=lambda tx: tx.select(asset_alias, *_ALIAS),
    present=each(Alias),
    key=[asset_alias.c.id],
    orders=named(asset_alias.c.id, asset_alias.c.name),
    filters=search("name", asset_alias.c.name),
    lookups={"id": equal(asset_alias.c.id), "name": equal(asset_alias.c.name)},
)

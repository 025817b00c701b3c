"""Assets' events, and those that still wait for a DAG."""

import json
from datetime import datetime

from msgspec import Raw, Struct
from sqlalchemy import and_, func, or_, select

from airlane.model.errors import Invalid
from airlane.model.values import Moment
from airlane.store.asset_events import WAITING, select_events
from airlane.store.listing import filters
from airlane.store.listing.base import Listing, Rows, Statement, each, grouped, named, record
from airlane.store.listing.dags import DISPLAY_NAME
from airlane.store.listing.filters import Asked, Condition, Filter, Number, Serial, equal
from airlane.store.listing.functions import JsonText
from airlane.store.listing.values import as_json
from airlane.store.schema.assets import asset, asset_delivery, asset_event
from airlane.store.schema.dags import dag
from airlane.store.schema.runs import dag_run
from airlane.store.transaction import Transaction


class CreatedRun(Struct):
    run_id: str
    dag_id: str
    logical_date: datetime | None
    start_date: datetime | None
    end_date: datetime | None
    state: str
    data_interval_start: datetime | None
    data_interval_end: datetime | None
    partition_key: None = None
    triggering: bool = True


class AssetEvent(Struct):
    id: int
    asset_id: int
    uri: str
    name: str
    group: str
    extra: Raw
    source_task_id: str | None
    source_dag_id: str | None
    source_run_id: str | None
    source_map_index: int
    timestamp: datetime
    created_dagruns: list[CreatedRun]
    partition_key: None = None


class QueuedEvent(Struct):
    dag_id: str
    asset_id: int
    created_at: datetime
    dag_display_name: str


_SOURCE = asset_event.c["source_task_id", "source_dag_id", "source_run_id", "source_map_index"]
_OF_RUN = [dag_run.c[name] for name in CreatedRun.__struct_fields__ if name in dag_run.c]


def _source(tx: Transaction) -> Statement:
    own = asset_event.c["id", "asset_id", "extra", "timestamp"]
    return select_events(tx, *own, *_SOURCE, *asset.c["uri", "name", "group"]).outerjoin(asset)


def _present(tx: Transaction, rows: Rows) -> list[AssetEvent]:
    consumers = tx.select(asset_delivery, *_OF_RUN, asset_delivery.c.event_id).join(dag_run)
    runs = grouped(tx, consumers, asset_delivery.c.event_id, [row.id for row in rows])
    return [
        record(
            AssetEvent,
            row,
            extra=as_json(row.extra),
            created_dagruns=[record(CreatedRun, run) for run in runs[row.id]],
        )
        for row in rows
    ]


def _has_extra(pairs: list[str], _: Asked) -> Condition:
    """By the text, because databases' own JSON types refuse some of what tasks store."""
    conditions = []
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise Invalid(f"The filter extra={pair} must have the form key=value")
        spellings = {
            f"{json.dumps(key, ensure_ascii=escaped)}:{space}{json.dumps(value, ensure_ascii=escaped)}"
            for escaped in (True, False)
            for space in ("", " ")
        }
        conditions.append(or_(*(JsonText(asset_event.c.extra).contains(it, autoescape=True) for it in spellings)))
    return and_(*conditions)


def _queue(tx: Transaction) -> Statement:
    key = asset_delivery.c.dag_id, asset_event.c.asset_id
    query = tx.select(asset_delivery, *key, func.min(asset_delivery.c.created_at).label("created_at"), DISPLAY_NAME)
    return (
        query.join(asset_event)
        .join(dag, dag.c.dag_id == asset_delivery.c.dag_id)
        .where(WAITING)
        .group_by(*key, dag.c.dag_id)
    )


LISTING = Listing(
    noun="asset event",
    source=_source,
    present=_present,
    key=[asset_event.c.id],
    orders=named(*_SOURCE) | {"timestamp": asset_event.c.id},  # ids grow with time, and have an index
    filters={
        **{column.name: equal(column) for column in _SOURCE},
        **filters.search("name", asset.c.name),
        **filters.between("timestamp", asset_event.c.timestamp),
        **filters.unsupported("asset partitions", "partition_key", "partition_key_regexp_pattern"),
        **filters.unsupported("finding events by a try's id", "source_task_instance_id"),
        "source_map_index": equal(asset_event.c.source_map_index, Number),
        "asset_id": equal(asset_event.c.asset_id, Serial),
        "extra": Filter(list[str], _has_extra),
    },
    lookups={
        "id": equal(asset_event.c.id),
        "consumed_by": filters.through(
            asset_event.c.id, select(asset_delivery.c.event_id), equal(asset_delivery.c.dag_run_id)
        ),
    },
)

QUEUED = Listing(
    noun="queued event",
    source=_queue,
    present=each(QueuedEvent),
    key=[asset_delivery.c.dag_id, asset_event.c.asset_id],
    lookups={
        "dag_id": equal(asset_delivery.c.dag_id),
        "asset_id": equal(asset_event.c.asset_id),
        "before": Filter(Moment, lambda moment, _: asset_delivery.c.created_at < moment),
    },
)

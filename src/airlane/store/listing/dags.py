"""DAGs and their tags. Nothing here needs a graph."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import case, exists, func, or_, select, true

from airlane.model.states import RunState, RunType
from airlane.store.listing import filters
from airlane.store.listing.base import Listing, Rows, grouped, record
from airlane.store.listing.filters import Asked, Column, Condition, Filter, equal, search, through, whether
from airlane.store.listing.values import file_token
from airlane.store.schema.assets import asset, asset_reference
from airlane.store.schema.dags import dag, dag_tag
from airlane.store.schema.runs import dag_run
from airlane.store.schema.users import dag_favorite
from airlane.store.transaction import Transaction

DISPLAY_NAME = func.coalesce(dag.c.dag_display_name, dag.c.dag_id).label("dag_display_name")


class Tag(Struct):
    name: str
    dag_id: str
    dag_display_name: str


class Dag(Struct, kw_only=True):
    dag_id: str
    dag_display_name: str
    is_paused: bool
    scheduling_state: Literal["active", "paused"]
    is_stale: bool
    last_parsed_time: datetime | None
    last_parse_duration: float | None
    last_expired: None = None
    bundle_name: str
    bundle_version: str | None = None
    relative_fileloc: str
    fileloc: str
    description: str | None
    timetable_summary: str | None
    timetable_description: str | None
    timetable_partitioned: bool = False
    timetable_periodic: bool
    tags: list[Tag]
    max_active_tasks: int
    max_active_runs: int
    max_consecutive_failed_dag_runs: int
    has_task_concurrency_limits: bool
    has_import_errors: bool
    next_dagrun_logical_date: datetime | None
    next_dagrun_data_interval_start: datetime | None
    next_dagrun_data_interval_end: datetime | None
    next_dagrun_run_after: datetime | None
    allowed_run_types: tuple[RunType, ...] | None
    owners: list[str]
    is_backfillable: bool
    file_token: str
    team_name: str | None


def _present(tx: Transaction, rows: Rows) -> list[Dag]:
    tags = grouped(tx, tx.select(dag_tag).order_by(dag_tag.c.name), dag_tag.c.dag_id, [row.dag_id for row in rows])
    return [
        record(
            Dag,
            row,
            dag_display_name=(shown := row.dag_display_name or row.dag_id),
            scheduling_state="paused" if row.is_paused else "active",
            tags=[Tag(tag.name, row.dag_id, shown) for tag in tags[row.dag_id]],
            next_dagrun_logical_date=row.next_dagrun_data_interval_start,
            owners=row.owners.split(", ") if row.owners else [],
            is_backfillable=row.timetable_periodic and RunType.BACKFILL_JOB in (row.allowed_run_types or RunType),
            file_token=file_token(row.bundle_name, row.relative_fileloc),
            team_name=row.team or None,
        )
        for row in rows
    ]


def by_tags(dag_id: Column) -> dict[str, Filter]:
    def where(names: list[str], asked: Asked) -> Condition:
        needed = len(set(names)) if asked.filters.get("tags_match_mode") == "all" else 1
        tagged = select(dag_tag.c.dag_id).where(dag_tag.c.name.in_(names)).group_by(dag_tag.c.dag_id)
        return dag_id.in_(tagged.having(func.count() >= needed))

    return {"tags": Filter(list[str], where), "tags_match_mode": Filter(Literal["any", "all"], lambda *_: true())}


def _is_favorite(wanted: bool, asked: Asked) -> Condition:
    marked = dag.c.dag_id.in_(select(dag_favorite.c.dag_id).where(dag_favorite.c.user_id == asked.tx.scope.actor))
    return marked if wanted else ~marked


def _of_last_run(column: Column) -> Column:
    runs = select(column).where(dag_run.c.dag_id == dag.c.dag_id)
    return runs.order_by(dag_run.c.run_after.desc()).limit(1).scalar_subquery()


def _of_any_run(inner: Filter) -> Filter:
    return inner._replace(where=lambda *args: exists().where(dag_run.c.dag_id == dag.c.dag_id, inner.where(*args)))


def _owned_by(names: list[str], _: Any) -> Condition:
    return or_(*(dag.c.owners.icontains(name, autoescape=True) for name in names))


_WAITING = select(asset_reference.c.dag_id).where(asset_reference.c.role == "schedule")
_RUN_DATES = filters.between_or_now("dag_run_start_date", dag_run.c.start_date) | filters.between_or_now(
    "dag_run_end_date", dag_run.c.end_date
)

LISTING = Listing(
    noun="DAG",
    source=lambda tx: tx.select(dag),
    present=_present,
    key=[dag.c.dag_id],
    orders={
        "dag_id": dag.c.dag_id,
        "dag_display_name": DISPLAY_NAME.element,
        "next_dagrun": dag.c.next_dagrun_data_interval_start,
        "next_run_after": case((~dag.c.is_paused, dag.c.next_dagrun_run_after)),
        "last_run_after": _of_last_run(dag_run.c.run_after),
        "last_run_state": _of_last_run(dag_run.c.state),
        "last_run_start_date": _of_last_run(dag_run.c.start_date),
    },
    filters={
        **search("dag_id", dag.c.dag_id),
        **search("dag_display_name", DISPLAY_NAME),
        **by_tags(dag.c.dag_id),
        **{name: _of_any_run(inner) for name, inner in _RUN_DATES.items()},
        "bundle_version": equal(dag.c.bundle_version),
        "owners": Filter(list[str], _owned_by),
        "exclude_stale": filters.only_if(~dag.c.is_stale, default=True),
        "paused": equal(dag.c.is_paused, bool),
        "has_import_errors": equal(dag.c.has_import_errors, bool),
        "bundle_name": equal(dag.c.bundle_name),
        "timetable_type": filters.among(dag.c.timetable_type),
        "is_scheduled": whether(dag.c.is_scheduled | dag.c.dag_id.in_(_WAITING)),
        "has_asset_schedule": whether(dag.c.dag_id.in_(_WAITING)),
        "asset_dependency": through(dag.c.dag_id, _WAITING.join(asset), filters.containing(asset.c.name, asset.c.uri)),
        "last_dag_run_state": equal(_of_last_run(dag_run.c.state), RunState),
        "dag_run_state": _of_any_run(filters.among(dag_run.c.state, RunState)),
        "is_favorite": Filter(bool, _is_favorite),
    },
    lookups={
        "dag_id": equal(dag.c.dag_id),
        "dag_ids": filters.among(dag.c.dag_id),
        "path": equal(dag.c.relative_fileloc),
    },
)

TAGS: Listing[str] = Listing(
    noun="tag",
    source=lambda tx: tx.select(dag_tag, dag_tag.c.name).group_by(dag_tag.c.name),
    present=lambda tx, rows: [row.name for row in rows],
    key=[dag_tag.c.name],
    orders={"name": dag_tag.c.name},
    filters=search("tag_name", dag_tag.c.name),
)

"""What running produces."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
    UniqueConstraint,
)

from airlane.model.runs import Resume
from airlane.model.states import RunState, RunType, TaskState
from airlane.store.schema.base import FRESH_IDS, Json, Moment, Name, Serial, Typed, Uuid, metadata, one_of
from airlane.store.schema.dags import dag_version, of_dag

backfill = Table(
    "backfill",
    metadata,
    Column("id", Serial, primary_key=True),
    of_dag(),
    Column("from_date", Moment, nullable=False),
    Column("to_date", Moment, nullable=False),
    Column("dag_run_conf", Json, nullable=False),
    Column("reprocess_behavior", String(32), nullable=False),
    Column("max_active_runs", Integer, nullable=False),
    Column("run_backwards", Boolean, nullable=False),
    Column("is_paused", Boolean, nullable=False),
    Column("triggering_user_name", Text),
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
    Column("completed_at", Moment),
)

dag_run = Table(
    "dag_run",
    metadata,
    Column("id", Serial, primary_key=True),
    of_dag(),
    Column("run_id", Name, nullable=False),
    Column("run_type", one_of(RunType), nullable=False),
    Column("state", one_of(RunState), nullable=False),
    Column("version_id", Uuid, ForeignKey(dag_version.c.id), nullable=False, index=True),
    Column("bundle_version", Name),
    Column("bundle_file", Text),
    Column("run_after", Moment, nullable=False),
    Column("logical_date", Moment),
    Column("data_interval_start", Moment),
    Column("data_interval_end", Moment),
    Column("conf", Json, nullable=False),
    Column("triggered_by", String(32), nullable=False),
    Column("triggering_user_name", Text),
    Column("backfill_id", Serial, ForeignKey(backfill.c.id, ondelete="SET NULL"), index=True),
    Column("clear_number", Integer, nullable=False),
    Column("queued_at", Moment),
    Column("start_date", Moment),
    Column("end_date", Moment),
    Column("note", Text),
    Column("updated_at", Moment, nullable=False),
    UniqueConstraint("dag_id", "run_id"),
    UniqueConstraint("dag_id", "logical_date"),
    Index(None, "state", "dag_id"),
    Index(None, "dag_id", "run_after"),
    Index(None, "run_after"),
    Index(None, "logical_date"),
    info=FRESH_IDS,  # a late report must not find a new run under a deleted one's id
)


def of_run() -> Column[int]:
    return Column("dag_run_id", Serial, ForeignKey(dag_run.c.id, ondelete="CASCADE"), nullable=False)


# Each date that a backfill covers, with the reason if it left that date's run alone.
backfill_dag_run = Table(
    "backfill_dag_run",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("backfill_id", Serial, ForeignKey(backfill.c.id, ondelete="CASCADE"), nullable=False),
    Column("dag_id", Name, nullable=False),
    Column("dag_run_id", Serial, ForeignKey(dag_run.c.id, ondelete="SET NULL"), index=True),
    Column("logical_date", Moment, nullable=False),
    Column("sort_ordinal", Integer, nullable=False),
    Column("exception_reason", String(32)),
    UniqueConstraint("backfill_id", "sort_ordinal"),
)


def of_instance() -> list[Column[Any]]:
    return [
        of_run(),
        Column("dag_id", Name, nullable=False),
        Column("run_id", Name, nullable=False),
        Column("task_id", Name, nullable=False),
        Column("map_index", Integer, nullable=False),
    ]


def _of_try() -> list[Column[Any]]:
    return [
        Column("id", Uuid, nullable=False, unique=True),
        *of_instance(),
        Column("version_id", Uuid, nullable=False),
        Column("state", one_of(TaskState)),
        Column("try_number", Integer, nullable=False),
        Column("max_tries", Integer, nullable=False),
        Column("launches", Integer, nullable=False),
        Column("reschedule_count", Integer, nullable=False),
        Column("operator", Name, nullable=False),
        Column("operator_name", Text),
        Column("display_name", Text),
        Column("pool", Name, nullable=False),
        Column("pool_slots", Integer, nullable=False),
        Column("queue", Name, nullable=False),
        Column("priority_weight", Integer, nullable=False),
        Column("executor", Name),
        Column("scheduled_at", Moment),
        Column("queued_at", Moment),
        Column("start_date", Moment),
        Column("end_date", Moment),
        Column("wake_at", Moment),
        Column("job_id", Serial),
        Column("hostname", Text),
        Column("pid", Integer),
        Column("resume", Typed(Resume)),
        Column("output_length", Integer),
        Column("skips", Typed(tuple[str, ...])),
        Column("rendered_map_index", Text),
        Column("reason", Text),
        Column("updated_at", Moment, nullable=False),
    ]


task_instance = Table(
    "task_instance",
    metadata,
    *_of_try(),
    Column("rendered_fields", Json, info={"sticky": True}),
    Column("note", Text),
    Column("duration", Float),  # from its dates, so that a plain index can order by it
    PrimaryKeyConstraint("dag_run_id", "task_id", "map_index"),
    Index(None, "state"),
    Index(None, "start_date"),
    Index(None, "end_date"),
    Index(None, "duration"),
    Index(None, "task_id"),
    Index(None, "pool"),  # on PostgreSQL, these two leave out the default
    Index(None, "queue"),
    Index(None, "map_index", "id"),  # the order in which REST lists them
)

# A try moves here when the next one is scheduled, or when it is cleared.
task_instance_history = Table(
    "task_instance_history",
    metadata,
    *_of_try(),
    PrimaryKeyConstraint("dag_run_id", "task_id", "map_index", "try_number"),
)

xcom = Table(
    "xcom",
    metadata,
    *of_instance(),
    Column("key", String(512), nullable=False),
    Column("timestamp", Moment, nullable=False),
    Column("value", Json, nullable=False),  # last, because SQLite reads through a value to reach the columns after it
    PrimaryKeyConstraint("dag_run_id", "task_id", "key", "map_index"),
    Index(None, "dag_id", "task_id", "run_id", "map_index"),  # with the key, it would be too long for MySQL
)

"""How the components find each other and hand work over."""

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    String,
    Table,
    Text,
)

from airlane.model.jobs import CallbackJob
from airlane.store.schema.base import FRESH_IDS, Moment, Name, Serial, Typed, Uuid, metadata, owner
from airlane.store.schema.runs import of_run

job = Table(
    "job",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("job_type", String(32), nullable=False),  # SchedulerJob, TriggererJob or DagProcessorJob
    Column("state", String(16), nullable=False),  # running, success or failed
    Column("hostname", Text, nullable=False),
    Column("unixname", Text, nullable=False),
    Column("presence", Uuid, nullable=False),  # names the lock file that it holds while it lives
    Column("teams", Typed(tuple[str, ...])),  # those that a triggerer serves; null for all
    Column("queues", Typed(tuple[str, ...])),
    Column("is_draining", Boolean, nullable=False),  # it finishes what it has, and takes nothing new
    Column("start_date", Moment, nullable=False),
    Column("end_date", Moment),
    Column("latest_heartbeat", Moment, nullable=False),  # on the database's clock
    Index(None, "state", "job_type"),
    info=FRESH_IDS,
)

shard = Table(
    "shard",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("job_id", Serial, index=True),  # the scheduler that holds its lease
    Column("epoch", Integer, nullable=False),  # grows with each change of holder
)

inbox = Table(
    "inbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("shard", Integer, nullable=False),
    Column("letter", LargeBinary, nullable=False),
)

bell = Table(  # for listeners that must poll
    "bell",
    metadata,
    Column("topic", String(32), primary_key=True),
    Column("rings", Serial, nullable=False),
)

callback = Table(
    "callback",
    metadata,
    Column("id", Uuid, primary_key=True),
    of_run(),
    Column("dag_id", Name, nullable=False),
    Column("job", Typed(CallbackJob), nullable=False),
    Index(None, "dag_run_id"),
)

deadline = Table(  # those that a run has missed, so that each alerts once
    "deadline",
    metadata,
    of_run(),
    Column("dag_id", Name, nullable=False),
    Column("position", Integer, nullable=False),
    Column("deadline_time", Moment, nullable=False),
    PrimaryKeyConstraint("dag_run_id", "position"),
)

trigger = Table(
    "trigger",
    metadata,
    Column("id", Serial, primary_key=True),
    owner(),
    Column("classpath", Text, nullable=False),
    Column("kwargs", LargeBinary, nullable=False),  # encrypted
    Column("queue", Name),
    Column("created_date", Moment, nullable=False),
    Column("triggerer_id", Serial, index=True),
    # The try that waits for it; null for an asset's watcher
    Column("dag_run_id", Serial, ForeignKey("dag_run.id", ondelete="CASCADE"), index=True),
    Column("try_id", Uuid, index=True),
    info=FRESH_IDS,
)

log = Table(
    "log",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("team", String(50), nullable=False),  # no foreign key: the record outlives the team
    Column("dttm", Moment, nullable=False, index=True),
    Column("event", String(60), nullable=False, index=True),
    Column("owner", Text),  # who did it
    Column("dag_id", Name, index=True),
    Column("run_id", Name),
    Column("task_id", Name),
    Column("map_index", Integer),
    Column("try_number", Integer),
    Column("logical_date", Moment),
    Column("extra", Text),
)

"""The long-running components and their heartbeats."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import bindparam, select

from airlane.store.schema.coordination import job
from airlane.store.transaction import Transaction, columns

JobType = Literal["SchedulerJob", "TriggererJob", "DagProcessorJob"]


class Job(Struct, kw_only=True):
    id: int = 0
    job_type: JobType
    state: str = "running"
    hostname: str
    unixname: str
    presence: str
    teams: tuple[str, ...] | None = None
    queues: tuple[str, ...] | None = None
    is_draining: bool = False
    start_date: datetime
    end_date: datetime | None = None
    latest_heartbeat: datetime


# Built once, since these are most of what an idle component does.
_IS_IT = job.c.id == bindparam("job_id")
_CHANGE = job.update().where(_IS_IT)
_HOLD = select(job.c.state).where(_IS_IT).with_for_update()
_RUNNING = select(*columns(job, Job)).where(job.c.state == "running", job.c.job_type == bindparam("kind"))
_RUNNING = _RUNNING.order_by(job.c.id)


def add(tx: Transaction, new: Job) -> None:
    new.id = tx.insert_one(job, {name: value for name, value in asdict(new).items() if name != "id"})


def beat(tx: Transaction, job_id: int) -> None:
    """A job that others gave up on runs again, though without what they took from it."""
    tx.execute(_CHANGE, {"job_id": job_id, "latest_heartbeat": tx.now(), "state": "running", "end_date": None})


def hold_running(tx: Transaction, job_id: int) -> bool:
    """False if others have given up on it. If not, they cannot until the transaction ends."""
    return tx.execute(_HOLD, {"job_id": job_id}).scalar() == "running"


def give_up(tx: Transaction, seen: Job) -> bool:
    """False if it has had a heartbeat since it was seen."""
    unchanged = tx.update(job).where(job.c.id == seen.id, job.c.latest_heartbeat == seen.latest_heartbeat)
    return bool(tx.execute(unchanged.values(state="failed", end_date=tx.now())).rowcount)


def drain(tx: Transaction, job_id: int) -> None:
    tx.execute(_CHANGE, {"job_id": job_id, "is_draining": True})


def end(tx: Transaction, job_ids: Collection[int], state: Literal["success", "failed"]) -> None:
    tx.execute(tx.update(job).where(job.c.id.in_(job_ids)).values(state=state, end_date=tx.now()))


def running(tx: Transaction, job_type: JobType) -> list[Job]:
    """Those that have not been seen to end. Their heartbeats say whether they still live."""
    return tx.all(_RUNNING, Job, {"kind": job_type})


def latest(tx: Transaction, job_type: JobType) -> Job | None:
    """The running one that was heard from last, or else the last to have run."""
    query = tx.select(job, *columns(job, Job)).where(job.c.job_type == job_type)
    return tx.first(query.order_by(job.c.state != "running", job.c.latest_heartbeat.desc()).limit(1), Job)

"""What other processes tell the scheduler that owns a DAG. A letter is stored in the sender's transaction."""

from zlib import crc32

from msgspec import Struct

from airlane.model.jobs import ListenerJob
from airlane.model.offers import Ending
from airlane.model.runs import InstanceKey
from airlane.model.states import TaskState
from airlane.model.values import Json

SHARDS = 16
MAX_KEYS = 2000  # that a `RunChanged` may name


def shard_of(dag_id: str) -> int:
    return crc32(dag_id.encode()) % SHARDS


class _Letter(Struct, tag=True):
    dag_id: str


class DagChanged(_Letter):
    """A new version, or it was paused, unpaused, retired, deleted or given another owner, or a backfill changed."""


class AssetsQueued(_Letter):
    """An asset event is waiting for it."""


class RunQueued(_Letter):
    """It has a new run. The sender needs no lock."""


class RunChanged(_Letter):
    """The rows of a run were edited or deleted. The sender held the DAG's lock, from `shards.lock`."""

    dag_run_id: int
    keys: list[InstanceKey] | None = None  # of the only instances that were edited, added or deleted, if they are few


class Announcement(_Letter):
    """For a team's listeners. If it is about no DAG, the id is empty, and picks a scheduler all the same."""

    team: str
    job: ListenerJob


class _AboutTry(_Letter):
    dag_run_id: int
    task_id: str
    map_index: int
    try_id: str
    launch: int  # the instance's `launches` at the time


class Reported(_AboutTry):
    """A try's process has ended. A repeated or late report changes nothing."""

    ending: Ending


class Started(_AboutTry, kw_only=True):
    """A worker has claimed a queued try."""

    hostname: str


class Woken(_AboutTry, kw_only=True):
    """A suspended try's trigger has fired or failed, or a person has answered."""

    event: Json | None = None
    error: str | None = None
    end_state: TaskState | None = None
    xcoms: dict[str, Json] = {}


News = Started | Reported | Woken  # of a try
Letter = DagChanged | AssetsQueued | RunQueued | RunChanged | Announcement | News

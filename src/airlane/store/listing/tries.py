"""The tries of task instances: the earlier ones, and the latest."""

from datetime import datetime
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Table, null

from airlane.model.states import TaskState
from airlane.model.values import duration
from airlane.store import dags
from airlane.store.listing import runs, versions
from airlane.store.listing.base import Listing, Rows, Statement
from airlane.store.listing.filters import Column, equal
from airlane.store.schema.runs import dag_run, task_instance, task_instance_history
from airlane.store.transaction import Transaction


class _Stored(Struct, gc=False):
    """What is read from a row, by position: this is the hottest page, and that is fastest."""

    id: str
    task_id: str
    dag_id: str
    dag_run_id: str
    map_index: int
    start_date: datetime | None
    end_date: datetime | None
    state: TaskState | None
    try_number: int
    max_tries: int
    task_display_name: str
    hostname: str | None
    pool: str
    pool_slots: int
    queue: str
    priority_weight: int
    operator: str
    operator_name: str
    queued_when: datetime | None
    scheduled_when: datetime | None
    pid: int | None
    executor: str | None
    note: str | None
    state_reason: str | None
    retry_at: datetime | None


class Try(_Stored, kw_only=True):
    dag_version: versions.Version
    dag_display_name: str
    executor_config: str
    duration: float | None = None
    loop_iteration: None = None
    unixname: str | None = None


T = TypeVar("T", bound=Try)

_COLUMNS = {
    "dag_run_id": "run_id",
    "task_display_name": "display_name",
    "queued_when": "queued_at",
    "scheduled_when": "scheduled_at",
    "state_reason": "reason",
    "retry_at": "wake_at",
}


def source(tx: Transaction, table: Table, *more: Column) -> Statement:
    """Narrowed to the scope by their runs, which are few and indexed by DAG. `more` are a subclass's own fields."""
    own = {"note": null(), **table.c}  # an earlier try has none
    stored = [own[_COLUMNS.get(name, name)] for name in _Stored.__struct_fields__]
    return tx.select(dag_run, table.c.version_id, *stored, *more).join(table)


def present(tx: Transaction, rows: Rows, kind: type[T], more: int = 0) -> list[tuple[T, str | None]]:
    """Each with its team's name. `more` is how many further columns `source` was given."""
    known = versions.by_ids(tx, {row[0] for row in rows})
    tasks = {version_id: dags.topology(tx, version_id).tasks for version_id in known}
    found, end = [], 1 + len(_Stored.__struct_fields__) + more
    for row in rows:
        if (version_id := row[0]) not in known:  # its DAG was deleted between the statements
            continue
        version, team_name = known[version_id]
        it = kind(*row[1:end], dag_version=version, dag_display_name=version.dag_display_name, executor_config="{}")
        if (task := tasks[version_id].get(it.task_id)) and task.executor_config:
            it.executor_config = str(task.executor_config)
        it.duration = duration(it.start_date, it.end_date)
        it.task_display_name = it.task_display_name or it.task_id
        it.operator_name = it.operator_name or it.operator
        if it.retry_at and it.state is not TaskState.UP_FOR_RETRY:
            it.retry_at = None
        found.append((it, team_name))
    return found


def _listing(table: Table) -> Listing[Try]:
    return Listing(
        noun="try",
        source=lambda tx: source(tx, table),
        present=lambda tx, rows: [it for it, _ in present(tx, rows, Try)],
        key=[table.c.try_number],
        lookups={
            **runs.IDENTITY,
            "task_id": equal(table.c.task_id),
            "map_index": equal(table.c.map_index),
            "try_number": equal(table.c.try_number),
        },
    )


_EARLIER, _LATEST = _listing(task_instance_history), _listing(task_instance)


def find(tx: Transaction, **which: Any) -> list[Try]:
    """Those of one instance, the oldest first."""
    latest = _LATEST.one(tx, **which)
    return [*(earlier for earlier in _EARLIER.find(tx, **which) if earlier.id != latest.id), latest]


def one(tx: Transaction, **which: Any) -> Try:
    return next(iter(_EARLIER.find(tx, **which)), None) or _LATEST.one(tx, **which)

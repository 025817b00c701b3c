"""Write XComs outside a task's result: by hand, or with `xcom_push`."""

from airlane.model.errors import Conflict, NotFound
from airlane.model.inbox import RunChanged
from airlane.model.requests import XComAddress
from airlane.model.states import ACTIVE, FINISHED
from airlane.model.values import RETURN_KEY, Json
from airlane.operations.editing import lock_dag
from airlane.store import dags, events, inbox, instances, runs, xcoms
from airlane.store.transaction import Transaction


def create(tx: Transaction, at: XComAddress, value: Json) -> None:
    _edit(tx, "create_xcom_entry", at, value, exists=False)


def update(tx: Transaction, at: XComAddress, value: Json) -> None:
    _edit(tx, "update_xcom_entry", at, value, exists=True)


def delete(tx: Transaction, at: XComAddress) -> None:
    _edit(tx, "delete_xcom_entry", at, None, exists=True)


def _edit(tx: Transaction, action: str, at: XComAddress, value: Json | None, *, exists: bool) -> None:
    dag = lock_dag(tx, at.dag_id)
    if (xcoms.written_at(tx, at) is not None) != exists:
        name = f"XCom {at.key!r} of task {at.task_id!r} in run {at.run_id!r}"
        raise NotFound(f"{name} was not found") if exists else Conflict(f"{name} already exists")
    write(tx, at, value)
    events.audit(tx, action, dag.team, dag_id=at.dag_id, run_id=at.run_id, task_id=at.task_id, key=at.key)


def prepare(tx: Transaction, at: XComAddress) -> None:
    """Call it before `write`. The scheduler keeps small return values, so only a change of one needs its lock."""
    (lock_dag if at.key == RETURN_KEY else dags.get_to_change)(tx, at.dag_id)


def write(tx: Transaction, at: XComAddress, value: Json | None) -> None:
    """None deletes it."""
    run = runs.get(tx, at.dag_id, at.run_id)
    instance = instances.get(tx, run, at.task_id, at.map_index)
    if value is None:
        xcoms.remove(tx, at)
    else:
        xcoms.put(tx, [(instance, {at.key: value})])
    if at.key == RETURN_KEY and run.state in ACTIVE and instance.state in FINISHED:
        inbox.post(tx, RunChanged(at.dag_id, run.id, keys=[]))

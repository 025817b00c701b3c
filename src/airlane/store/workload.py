"""What is under way, for those who ask how things stand."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, func, select, true

from airlane.model.runs import Instance, Run
from airlane.model.states import FINISHED, LAUNCHED, SUSPENDED, TaskState
from airlane.store.dags import Dag, find_many
from airlane.store.instances import INSTANCE
from airlane.store.schema.coordination import trigger
from airlane.store.schema.dags import dag, import_error
from airlane.store.schema.runs import task_instance
from airlane.store.transaction import Statement, Transaction


def by_team(tx: Transaction) -> dict[str, dict[str, int]]:
    """Each measure, for the teams in the scope that have any of it."""
    dags = tx.select(dag, dag.c.team, func.count()).group_by(dag.c.team)
    tasks = dags.join(task_instance, task_instance.c.dag_id == dag.c.dag_id)
    queries: dict[str, Statement] = {
        "dags": dags.where(~dag.c.is_stale),
        "import_errors": tx.select(import_error, import_error.c.team, func.count()).group_by(import_error.c.team),
        "running_tasks": tasks.where(task_instance.c.state.in_(LAUNCHED)),
        "waiting_tasks": tasks.where(task_instance.c.state == TaskState.SCHEDULED),
    }
    return {name: dict(tx.execute(query).all()) for name, query in queries.items()}


class Occupant(NamedTuple):
    team: str
    instance: Instance


class Wait(NamedTuple):
    classpath: str
    queue: str | None
    triggerer_id: int | None


class Standing(NamedTuple):
    task_id: str
    map_index: int
    state: TaskState | None


def standings(tx: Transaction, run: Run, task_id: str | None, map_index: int | None, most: int) -> list[Standing]:
    """Those of the task. Without one, those that failed the run, or that it waits for.

    Of a mapped task, only the first `most` in each state.
    """
    row = task_instance.c
    place = func.row_number().over(partition_by=[row.task_id, row.state], order_by=row.map_index).label("place")
    query = tx.select(task_instance, *row[Standing._fields], place).where(row.dag_run_id == run.id)
    if task_id is not None:
        query = query.where(row.task_id == task_id, true() if map_index is None else row.map_index == map_index)
    elif run.end_date:
        query = query.where(row.state == TaskState.FAILED)
    else:
        query = query.where(row.state.is_(None) | row.state.not_in(FINISHED))
    found = query.subquery().c
    return tx.all(select(*found[Standing._fields]).where(found.place <= most), Standing)


def occupants(tx: Transaction, with_suspended: bool) -> list[Occupant]:
    """The instances that may count against some limit."""
    row = task_instance.c
    is_active: ColumnElement[bool] = row.state.in_(LAUNCHED)
    if with_suspended:
        is_active |= row.state.in_(SUSPENDED) | ((row.state == TaskState.SCHEDULED) & row.resume.is_not(None))
    found = tx.all(tx.select(task_instance, *INSTANCE).where(is_active).order_by(row.id), Instance)
    teams = {it.dag_id: it.team for it in find_many(tx, {instance.dag_id for instance in found})}
    return [Occupant(teams[it.dag_id], it) for it in found if it.dag_id in teams]


def wait_of(tx: Transaction, try_id: str) -> Wait | None:
    """The trigger that a deferred try waits for."""
    return tx.first(tx.select(trigger, *(trigger.c[it] for it in Wait._fields)).where(trigger.c.try_id == try_id), Wait)


def import_error_of(tx: Transaction, of: Dag) -> str | None:
    query = tx.select(import_error, import_error.c.stacktrace)
    return tx.execute(query.filter_by(bundle_name=of.bundle_name, filename=of.relative_fileloc)).scalar()

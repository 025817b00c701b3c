"""Many runs and tasks at a glance: a few columns of more rows than a listing could present quickly."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from sqlalchemy import String, func, select, type_coerce

from airlane.model.assets import Origin
from airlane.model.states import RunState, RunType
from airlane.model.values import duration
from airlane.store.asset_events import select_events
from airlane.store.listing.functions import JsonSet, SecondsBetween
from airlane.store.schema.assets import asset_event
from airlane.store.schema.base import Moment
from airlane.store.schema.dags import dag
from airlane.store.schema.runs import dag_run, task_instance
from airlane.store.transaction import Transaction

ti = task_instance.c


class RunMark(NamedTuple):
    id: int
    dag_id: str
    run_id: str
    run_type: RunType
    state: RunState
    version_id: str
    run_after: datetime
    start_date: datetime | None
    end_date: datetime | None

    @property
    def duration(self) -> float | None:
        return duration(self.start_date, self.end_date)


class TaskTiming(NamedTuple):
    task_id: str
    tries: int
    mean: float
    longest: float


_MARK = [dag_run.c[name] for name in RunMark._fields]
_NEWEST_FIRST = dag_run.c.run_after.desc(), dag_run.c.id.desc()


def runs(tx: Transaction, dag_id: str, limit: int, offset: int = 0) -> list[RunMark]:
    """The latest, oldest first."""
    query = tx.select(dag_run, *_MARK).where(dag_run.c.dag_id == dag_id).order_by(*_NEWEST_FIRST)
    return tx.all(query.limit(limit).offset(offset), RunMark)[::-1]


def recent_runs(tx: Transaction, dag_ids: Sequence[str], limit: int) -> dict[str, list[RunMark]]:
    """`runs` for many DAGs. Each DAG's cut-off bounds a range of the index, so long histories cost nothing."""
    other = dag_run.alias()
    dates = select(other.c.run_after).where(other.c.dag_id == dag.c.dag_id).order_by(other.c.run_after.desc())
    earliest = type_coerce(datetime.min.replace(tzinfo=UTC), Moment)
    cutoff = func.coalesce(dates.offset(limit - 1).limit(1).scalar_subquery(), earliest)
    of_dags = tx.select(dag, dag.c.dag_id, cutoff.label("since")).where(dag.c.dag_id.in_(dag_ids))
    cuts = of_dags.limit(len(dag_ids)).subquery()  # without a limit, PostgreSQL finds the cut-off anew for each run
    query = select(*_MARK).join(cuts, (cuts.c.dag_id == dag_run.c.dag_id) & (dag_run.c.run_after >= cuts.c.since))
    found: dict[str, list[RunMark]] = {dag_id: [] for dag_id in dag_ids}
    for run in tx.all(query.order_by(*_NEWEST_FIRST), RunMark):
        found[run.dag_id].append(run)
    return {dag_id: marks[:limit][::-1] for dag_id, marks in found.items()}


def run_states(tx: Transaction, dag_id: str, start: datetime, end: datetime) -> list[tuple[datetime, RunState]]:
    query = tx.select(dag_run, dag_run.c.run_after, dag_run.c.state).where(dag_run.c.dag_id == dag_id)
    rows = tx.execute(query.where(dag_run.c.run_after >= start, dag_run.c.run_after < end))
    return [(run_after, state) for run_after, state in rows]


def task_states(tx: Transaction, dag_run_ids: Sequence[int]) -> dict[int, dict[str | None, list[str]]]:
    """For each run, the tasks that have an instance in each state. A row for each task would cost far more."""
    query = tx.select(dag_run, ti.dag_run_id, type_coerce(ti.state, String), JsonSet(ti.task_id)).join(task_instance)
    query = query.where(dag_run.c.id.in_(dag_run_ids)).group_by(ti.dag_run_id, ti.state)
    found: dict[int, dict[str | None, list[str]]] = {dag_run_id: {} for dag_run_id in dag_run_ids}
    for dag_run_id, state, task_ids in tx.execute(query):
        found[dag_run_id][state] = msgspec.json.decode(task_ids)
    return found


def slowest_tasks(tx: Transaction, dag_run_ids: Sequence[int], limit: int) -> list[TaskTiming]:
    seconds = SecondsBetween(ti.start_date, ti.end_date)
    query = tx.select(dag_run, ti.task_id, func.count(), func.avg(seconds), func.max(seconds)).join(task_instance)
    query = query.where(dag_run.c.id.in_(dag_run_ids), ti.start_date.is_not(None), ti.end_date.is_not(None))
    rows = tx.execute(query.group_by(ti.task_id).order_by(func.avg(seconds).desc()).limit(limit))
    return [TaskTiming(task_id, tries, float(mean), float(longest)) for task_id, tries, mean, longest in rows]


def origins(tx: Transaction, event_ids: Sequence[int]) -> dict[int, Origin]:
    query = select_events(tx, asset_event.c.id, asset_event.c.origin).where(asset_event.c.id.in_(event_ids))
    return {row.id: row.origin for row in tx.execute(query)}

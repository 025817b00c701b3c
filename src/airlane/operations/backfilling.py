"""Run a DAG for a range of past dates."""

from datetime import datetime

from msgspec import Struct

from airlane.engine.expansion import first_indexes
from airlane.model.errors import Conflict, Invalid
from airlane.model.graph import DagGraph
from airlane.model.inbox import DagChanged, RunQueued
from airlane.model.planning import NextRuns, PlannedRun
from airlane.model.runs import Run
from airlane.model.scope import SYSTEM, Scope
from airlane.model.states import ACTIVE, RunState, RunType
from airlane.model.values import Json, utcnow
from airlane.operations import new_runs, schedules
from airlane.operations.clearing import clear_in, wants_latest
from airlane.operations.editing import Edit, lock_dag
from airlane.operations.selection import Selection, load
from airlane.operations.triggering import check_conf, runnable
from airlane.store import backfills, dags, events, inbox, runs
from airlane.store.backfills import Backfill, Covered, Reprocess
from airlane.store.dags import Dag
from airlane.store.database import Store
from airlane.store.runs import RunFilter
from airlane.store.transaction import Transaction

# A backfill is stored in one transaction, during which its DAG is not scheduled.
MAX_RUNS = 20_000
MAX_INSTANCES = 500_000
RUN_AGAIN: dict[Reprocess, tuple[RunState, ...]] = {
    "none": (),
    "failed": (RunState.FAILED,),
    "completed": (RunState.FAILED, RunState.SUCCESS),
}


class BackfillOrder(Struct, frozen=True):
    dag_id: str
    from_date: datetime
    to_date: datetime
    run_backwards: bool = False
    conf: Json | None = None  # None lets a run that is done again keep its own
    reprocess: Reprocess = "none"
    max_active_runs: int = 10
    latest_version: bool | None = None
    user: str | None = None


def preview(store: Store, scope: Scope, order: BackfillOrder) -> list[PlannedRun]:
    """The runs that `create` would make or clear, in the order in which they would start."""
    planned = _plan(store, scope, order)
    with store.reading(scope) as tx:
        existing = _existing(tx, order)
    return [it for it in planned if _obstacle(existing.get(it.start), order) is None]


def create(store: Store, scope: Scope, order: BackfillOrder) -> Backfill:
    if not (planned := _plan(store, scope, order)):
        raise Invalid(f"The schedule of DAG {order.dag_id!r} has no run from {order.from_date} to {order.to_date}")
    with store.writing(scope) as tx:
        dag = lock_dag(tx, order.dag_id)
        if other := backfills.unfinished(tx, dag.dag_id):
            raise Conflict(f"DAG {dag.dag_id!r} already has a backfill under way, number {other.id}")
        now = utcnow()
        backfill = Backfill(
            dag_id=dag.dag_id,
            from_date=order.from_date,
            to_date=order.to_date,
            dag_run_conf=order.conf or b"{}",
            reprocess_behavior=order.reprocess,
            max_active_runs=order.max_active_runs,
            run_backwards=order.run_backwards,
            triggering_user_name=order.user,
            created_at=now,
            updated_at=now,
        )
        backfills.add(tx, backfill)
        covered = _fill(tx.within(SYSTEM), dag, backfill, order, planned)  # `lock_dag` has checked the owner
        backfills.add_dates(tx, backfill, covered)
        if not any(it.dag_run_id for it in covered):
            backfill.completed_at = now
        inbox.post(tx, RunQueued(dag.dag_id))
        _save(tx, "create_backfill", dag, backfill)
    return backfill


def set_paused(tx: Transaction, backfill_id: int, paused: bool) -> Backfill:
    """The runs that have started go on."""
    dag, backfill = _lock(tx, backfill_id)
    backfill.is_paused = paused
    _save(tx, "pause_backfill" if paused else "unpause_backfill", dag, backfill)
    return backfill


def cancel(tx: Transaction, backfill_id: int) -> Backfill:
    """The runs that have started go on, and the rest fail."""
    dag, backfill = _lock(tx, backfill_id)
    edit = Edit(tx)
    for run in runs.find(tx, RunFilter(dag.dag_id, states=[RunState.QUEUED], backfill_id=backfill_id)):
        edit.end_run(run, RunState.FAILED)
    edit.save()
    backfill.is_paused, backfill.completed_at = True, utcnow()
    _save(tx, "cancel_backfill", dag, backfill)
    return backfill


def _plan(store: Store, scope: Scope, order: BackfillOrder) -> list[PlannedRun]:
    with store.reading(scope) as tx:
        dag, graph = runnable(tx, order.dag_id, RunType.BACKFILL_JOB)
        topology = dags.topology(tx, dag.version_id)
    now = utcnow()
    _check(order, graph, now)
    in_each = sum(len(first_indexes(topology, task)) for task in graph.tasks)
    limit = min(MAX_RUNS, max(1, MAX_INSTANCES // max(1, in_each)))
    question = NextRuns(
        last=None, earliest=order.from_date, latest=min(order.to_date, now), catchup=True, limit=limit + 1
    )
    planned = [it for it in schedules.plan(store.settings, dag.team, graph.schedule, question) if it.end <= now]
    if len(planned) > limit:
        raise Invalid(f"A backfill of DAG {dag.dag_id!r} holds up to {limit:,} runs: split the range of dates")
    return planned[::-1] if order.run_backwards else planned


def _check(order: BackfillOrder, graph: DagGraph, now: datetime) -> None:
    if not graph.schedule.periodic:
        raise Invalid(f"DAG {graph.dag_id!r} has no periodic schedule, so it has no dates to backfill")
    if order.from_date > order.to_date:
        raise Invalid("A backfill's from_date must not be after its to_date")
    if order.from_date > now:
        raise Invalid("A backfill cannot start in the future")
    if not 1 <= order.max_active_runs < 2**31:
        raise Invalid("A backfill's max_active_runs must be at least 1, and below 2**31")
    if any(task.depends_on_past for task in graph.tasks):
        if order.run_backwards:
            raise Invalid(f"DAG {graph.dag_id!r} has a task with depends_on_past, so it cannot run backwards")
        if order.reprocess == "none":
            raise Invalid(
                f"DAG {graph.dag_id!r} has a task with depends_on_past, which an earlier failure would block: "
                "set the reprocess behavior to failed or completed"
            )
    check_conf(graph, order.conf or b"{}")


def _existing(tx: Transaction, order: BackfillOrder) -> dict[datetime | None, Run]:
    found = runs.find(tx, RunFilter(order.dag_id, since=order.from_date, until=order.to_date))
    return {run.logical_date: run for run in found}


def _obstacle(run: Run | None, order: BackfillOrder) -> str | None:
    if run is None or run.state in RUN_AGAIN[order.reprocess]:
        return None
    return "in flight" if run.state in ACTIVE else "already exists"


def _fill(
    tx: Transaction, dag: Dag, backfill: Backfill, order: BackfillOrder, planned: list[PlannedRun]
) -> list[Covered]:
    existing, covered, again = _existing(tx, order), [], []
    found = [existing.get(it.start) or dag.bring_up_to_date(_new_run(dag, backfill, it)) for it in planned]
    new_runs.add(tx, *(run for run in found if not run.id))
    for it, run in zip(planned, found, strict=True):
        if not run.id:  # triggering takes no lock, so it may have taken the date since
            covered.append(Covered(it.start, None, "in flight"))
        elif obstacle := _obstacle(existing.get(it.start), order):
            covered.append(Covered(it.start, None, obstacle))
        else:
            covered.append(Covered(it.start, run.id, None))
            if it.start in existing:
                again.append(run)
    if again:
        _take_over(tx, dag, backfill, order, again)
    return covered


def _new_run(dag: Dag, backfill: Backfill, planned: PlannedRun) -> Run:
    return Run(
        dag_id=dag.dag_id,
        run_id=f"{RunType.BACKFILL_JOB}__{planned.run_after.isoformat()}",
        run_type=RunType.BACKFILL_JOB,
        version_id=dag.version_id,
        run_after=planned.run_after,
        logical_date=planned.start,
        data_interval_start=planned.start,
        data_interval_end=planned.end,
        conf=backfill.dag_run_conf,
        triggered_by="backfill",
        triggering_user_name=backfill.triggering_user_name,
        backfill_id=backfill.id,
    )


def _take_over(tx: Transaction, dag: Dag, backfill: Backfill, order: BackfillOrder, ended: list[Run]) -> None:
    """Clear runs that have ended, and make them the backfill's."""
    conf = {} if order.conf is None else {"conf": order.conf}
    ids = [run.id for run in ended]
    runs.update(tx, ids, backfill_id=backfill.id, run_type=RunType.BACKFILL_JOB, triggered_by="backfill", **conf)
    latest = wants_latest(tx, dag, order.latest_version, default=True)
    edit = Edit(tx)
    for loaded in load(tx, Selection(dag.dag_id), runs.by_ids(tx, ids)):
        clear_in(edit, loaded, loaded.instances, dag if latest else None)
        edit.reopen_run(loaded.run)
    edit.save()


def _lock(tx: Transaction, backfill_id: int) -> tuple[Dag, Backfill]:
    dag = lock_dag(tx, backfills.get(tx, backfill_id).dag_id)
    backfill = backfills.get(tx, backfill_id)  # the scheduler may have completed it before the lock was free
    if backfill.completed_at:
        raise Conflict(f"Backfill {backfill_id} has already ended")
    return dag, backfill


def _save(tx: Transaction, action: str, dag: Dag, backfill: Backfill) -> None:
    backfills.save(tx, backfill)
    inbox.post(tx, DagChanged(dag.dag_id))
    events.audit(tx, action, dag.team, dag_id=dag.dag_id, backfill_id=backfill.id)

"""Go from a DAG to its unfinished runs, and from a run to the tasks that hold it up."""

from collections.abc import Iterator
from functools import partial
from heapq import nsmallest

from airlane.engine.clearing import picks_of
from airlane.engine.limits import run_limit
from airlane.model.errors import Invalid
from airlane.model.graph import DagGraph
from airlane.model.runs import Instance, Run
from airlane.model.states import FINISHED, RunState
from airlane.model.topology import Topology
from airlane.model.wording import some_of
from airlane.operations.selection import latest_run
from airlane.operations.why.dags import next_run, obstacles
from airlane.operations.why.finding import Finding, Reason, when
from airlane.operations.why.slots import Slots
from airlane.operations.why.tasks import TaskReasons
from airlane.store import backfills, dags, instances, runs, workload
from airlane.store.dags import Dag
from airlane.store.runs import RunFilter
from airlane.store.transaction import Transaction
from airlane.store.workload import Standing

MAX_RUNS = 3  # running ones, and as many queued ones
MAX_TASKS = 50  # of each run


def explain(
    tx: Transaction, dag_id: str, run_id: str | None = None, task_id: str | None = None, map_index: int | None = None
) -> list[Finding]:
    """What holds up the whole DAG comes first. A task without a run is looked up in the DAG's latest run."""
    dag = dags.get(tx, dag_id)
    inquiry = _Inquiry(tx, dag, dags.topology(tx, dag.version_id).graph)
    if map_index is not None and task_id is None:
        raise Invalid("A map index needs a task")
    if run_id is None and task_id is None:
        return [*inquiry.about_obstacles(), *inquiry.about_dag()]
    run = runs.get(tx, dag_id, run_id) if run_id is not None else latest_run(tx, dag_id)
    found = list(inquiry.about_run(run, task_id, map_index))
    is_over = all(finding.code in ("run_ended", "ended") for finding in found)
    has_own_copy = dag.pins_runs and run.state is RunState.RUNNING
    return found if is_over else [*inquiry.about_obstacles(needs_file=not has_own_copy), *found]


class _Inquiry:
    def __init__(self, tx: Transaction, dag: Dag, graph: DagGraph) -> None:
        self.tx, self.dag, self.graph = tx, dag, graph
        self.running = runs.find(tx, RunFilter(dag.dag_id, states=[RunState.RUNNING]))[::-1]
        self.backfill = backfills.unfinished(tx, dag.dag_id)
        self.slots = Slots(tx, dag.team)

    def about_obstacles(self, needs_file: bool = True) -> Iterator[Finding]:
        return (Finding(*reason) for reason in obstacles(self.tx, self.dag, needs_file))

    def about_dag(self) -> Iterator[Finding]:
        yield from (Finding(*reason) for reason in next_run(self.tx, self.dag, self.graph))
        queued = runs.find(self.tx, RunFilter(self.dag.dag_id, states=[RunState.QUEUED]))[::-1]
        if not queued and (full := self._no_room(is_backfill=False)):
            yield Finding(*full)
        for run in self.running[:MAX_RUNS] + queued[:MAX_RUNS]:
            yield from self.about_run(run, None, None)

    def about_run(self, run: Run, task_id: str | None, map_index: int | None) -> Iterator[Finding]:
        topology = dags.topology(self.tx, run.version_id)
        chosen = workload.standings(self.tx, run, task_id, map_index, MAX_TASKS)
        if task_id is not None and not chosen:
            raise instances.missing(run, task_id, map_index)
        if task_id is None and not run.end_date:
            chosen = [it for it in chosen if it.task_id in topology.tasks]
        if run.state is not RunState.RUNNING and (task_id is None or any(it.state not in FINISHED for it in chosen)):
            code, words = self._not_running(run)
            yield Finding(code, f"Run {run.run_id} {words}", run.run_id)
            chosen = [it for it in chosen if it.state is not None]
        elif not chosen:
            yield Finding("starting", f"Run {run.run_id} has no task left, and is about to end", run.run_id)
        relevance = partial(_relevance, topology)
        first = picks_of((it.task_id, it.map_index) for it in nsmallest(MAX_TASKS, chosen, relevance))
        asked = sorted(instances.picked(self.tx, [run.id], first), key=relevance)
        yield from map(TaskReasons(self.tx, self.dag, run, asked, self.slots).about, asked)

    def _not_running(self, run: Run) -> Reason:
        if run.state is not RunState.QUEUED:
            return "run_ended", f"ended as {run.state} at {when(run.end_date)}: clear it to run it again"
        if (due := max(run.run_after, run.logical_date or run.run_after)) > self.tx.now():
            return "not_due", f"cannot start before {when(due)}"
        backfill = self.backfill if self.backfill and self.backfill.id == run.backfill_id else None
        if backfill and backfill.is_paused:
            return "backfill_paused", f"is part of backfill {backfill.id}, which is paused"
        if full := self._no_room(is_backfill=backfill is not None):
            return "max_active_runs", f"is queued. {full[1]}"
        return "starting", "is queued, and there is room for it to start"

    def _no_room(self, *, is_backfill: bool) -> Reason | None:
        """The runs of an unfinished backfill have a limit of their own."""
        backfill = self.backfill
        peers = [it.run_id for it in self.running if bool(backfill and it.backfill_id == backfill.id) == is_backfill]
        whose, limit = (
            ("backfill", backfill.max_active_runs) if backfill and is_backfill else ("DAG", run_limit(self.graph))
        )
        if len(peers) < limit:
            return None
        return "max_active_runs", f"The {whose} is at its max_active_runs of {limit}, with {some_of(peers) or 'no run'}"


def _relevance(topology: Topology, instance: Instance | Standing) -> tuple[bool, bool, int, int]:
    """Unfinished tasks first, and among them those that have got furthest, since the others wait for them."""
    position = topology.position.get(instance.task_id, 0)
    return instance.state in FINISHED, instance.state is None, position, instance.map_index

"""Runs a live DAG object's jobs, and fits its graph to a test."""

import json
import signal
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from airlane.config.bundles import bundles
from airlane.model.graph import DagGraph
from airlane.model.jobs import CallbackJob, DagFile, ListenerJob, Lost, Result, TaskJob
from airlane.model.scope import SYSTEM
from airlane.model.states import RunType
from airlane.model.values import DEFAULT_POOL
from airlane.operations.triggering import RunOrder, trigger
from airlane.sdk.compiler.dags import compile_dag
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.runtime.announcements import announce
from airlane.sdk.runtime.callbacks import run_callback
from airlane.sdk.runtime.signals import interruptible, let_forks_be_terminated
from airlane.sdk.runtime.task_runner import run_task
from airlane.sdk.timezone import convert_to_utc
from airlane.testing.dagbag import DagBag
from airlane.testing.finished import FinishedRun
from airlane.testing.rehearsal import rehearse
from airlane.testing.scratch import BUNDLE, Scratch
from airlane.timetables import NullTimetable, to_spec


class Performer:
    def __init__(self, deployment: Scratch, dag: DAG) -> None:
        self.deployment, self.dag = deployment, dag
        self.graph = compile_dag(dag)
        deployment.find_graph = self._other_graph

    def order(self, logical_date: datetime | None, run_after: datetime, conf: dict[str, Any] | None) -> RunOrder:
        date = convert_to_utc(logical_date)
        start, end = self.dag.timetable.infer_manual_data_interval(run_after=date) if date else (None, None)
        return RunOrder(
            triggered_by="test",
            logical_date=date,
            run_after=run_after,
            data_interval_start=start,
            data_interval_end=end,
            conf=json.dumps(conf or {}).encode(),
        )

    def run(self, graph: DagGraph, order: RunOrder, run_type: RunType = RunType.MANUAL) -> FinishedRun:
        file, store = Path(self.dag.fileloc).absolute(), self.deployment.store
        self.deployment.add(_unhindered(graph), DagFile(BUNDLE, str(file.parent), file.name))
        run = rehearse(self.deployment, trigger(store, SYSTEM, graph.dag_id, order, run_type), self.perform)
        with store.reading(SYSTEM) as tx:
            return FinishedRun(tx, run)

    def perform(self, job: TaskJob | CallbackJob | ListenerJob) -> Result | Lost:
        self.deployment.outcome = None
        with interruptible():
            if isinstance(job, CallbackJob):
                return run_callback(self.load, job)
            let_forks_be_terminated()
            if isinstance(job, ListenerJob):
                return announce(self.load, job)
            run_task(self.load, job)
        if self.deployment.outcome is None:  # the task runner took a SIGTERM, which was meant for the whole test
            raise SystemExit(128 + signal.SIGTERM)
        return self.deployment.outcome

    def load(self) -> dict[str, DAG]:
        return {self.dag.dag_id: self.dag}

    def _other_graph(self, dag_id: str) -> DagGraph | None:
        """It is paused: a run that the test triggers is queued, and never started."""
        own = (it.path for it in bundles(self.deployment.store.settings) if it.team == self.deployment.team)
        for place in (Path(self.dag.fileloc), *own):
            if dag := DagBag(place).get_dag(dag_id):
                return replace(_unhindered(compile_dag(dag)), is_paused_upon_creation=True)
        return None


def _unhindered(graph: DagGraph) -> DagGraph:
    """Without what only a deployment has (a schedule, pools, executors), and without the wait before a retry."""
    free = {"pool": DEFAULT_POOL, "pool_slots": 1, "executor": None, "retry_delay": 0}
    return replace(
        graph,
        schedule=to_spec(NullTimetable()),
        tasks=tuple(replace(task, **free) for task in graph.tasks),
        max_active_runs=1,
        is_paused_upon_creation=False,
        allowed_run_types=None,
        deadlines=(),
    )

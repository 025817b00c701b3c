"""A listener job: what happened elsewhere, as the objects that Airflow gives a listener."""

import os
from functools import cached_property
from typing import Any

from airlane.model.assets import AliasSpec
from airlane.model.hooks import TASK_HOOKS
from airlane.model.jobs import CalledBack, ListenerJob
from airlane.model.runs import Run
from airlane.model.values import utcnow
from airlane.sdk.definitions.assets import Asset, AssetAlias
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.extensions import listeners
from airlane.sdk.runtime.dag_run import AssetEvent, DagRun
from airlane.sdk.runtime.loading import Load, load_dag
from airlane.sdk.runtime.task_instance import TaskInstance, find_instances
from airlane.sdk.states import TaskInstanceState
from airlane.sdk.tracebacks import user_traceback


class AnnouncedRun(DagRun):
    def __init__(self, run: Run, version_number: int | None, load: Load) -> None:
        super().__init__(run)
        self.version_number, self._load = version_number, load

    @cached_property
    def dag(self) -> DAG:
        """Its file is executed only for a listener that asks."""
        return load_dag(self._load, self.dag_id)

    @property
    def duration(self) -> float | None:
        start, end = self._run.start_date, self._run.end_date
        return (end - start).total_seconds() if start and end else None

    def get_state(self) -> str:
        return self._run.state

    def get_dag(self) -> DAG:
        return self.dag

    def get_task_instances(self, state: Any = None) -> list[Any]:
        states = [state] if isinstance(state, str) else state
        return find_instances(self.dag_id, run_ids=[self.run_id], states=states)

    def get_task_instance(self, task_id: str, *, map_index: int = -1) -> Any:
        return next(iter(find_instances(self.dag_id, map_index, [task_id], run_ids=[self.run_id])), None)


def announce(load: Load, job: ListenerJob) -> CalledBack:
    try:
        arguments = _arguments(load, job)
    except (Exception, SystemExit) as error:  # the DAG's file is broken, or has lost the task
        return CalledBack(errors=(user_traceback(error),))
    with listeners.session(listeners.ListenerRunnerMarker()):
        return CalledBack(errors=tuple(error for hook in job.hooks for error in listeners.call(hook, **arguments)))


def _arguments(load: Load, job: ListenerJob) -> dict[str, Any]:
    if isinstance(job.asset, AliasSpec):
        return {"asset_alias": AssetAlias(job.asset.name, group=job.asset.group)}
    if job.asset:
        return {"asset": Asset.of(job.asset), "asset_event": job.event and AssetEvent(job.event)}
    assert job.file
    if job.run is None:
        return {"filename": os.path.join(job.file.root, job.file.path), "stacktrace": job.text}
    run = AnnouncedRun(job.run, job.version_number, load)
    if job.attempt is None:
        return {"dag_run": run, "msg": job.text}
    ti = TaskInstance(run.dag.get_task(job.attempt.task_id), job.run, job.attempt, {})
    ti.state = TaskInstanceState(next(state for state, hook in TASK_HOOKS.items() if hook in job.hooks))
    ti.end_date = utcnow()
    return {"previous_state": None, "task_instance": ti, "error": job.text}

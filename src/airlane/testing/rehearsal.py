"""Takes one run to its end with the real scheduler, running each job here and now instead of in a sandbox."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import Any

from airlane.executors.loading import Executors
from airlane.model.errors import Invalid
from airlane.model.inbox import Reported
from airlane.model.jobs import CallbackJob, Job, ListenerJob, Lost, Result, TaskJob
from airlane.model.requests import Caller
from airlane.model.runs import Run
from airlane.model.scope import SYSTEM
from airlane.model.states import ACTIVE, FINISHED
from airlane.model.values import new_id, utcnow
from airlane.scheduler import leases
from airlane.scheduler.callbacks import Callbacks
from airlane.scheduler.dispatch import Dispatcher
from airlane.scheduler.quarantine import Quarantine
from airlane.scheduler.scheduler import Scheduler
from airlane.store import instances, jobs, runs
from airlane.testing.scratch import Scratch
from airlane.testing.waits import Waits

Perform = Callable[[TaskJob | CallbackJob | ListenerJob], Result | Lost]


class _Queued:
    """Stands in for a Sandbox."""

    pid = None

    def __init__(self, job: Job, caller: Caller, on_result: Callable[[Result | Lost], object]) -> None:
        self.job, self.caller, self.on_result = job, caller, on_result
        self.stopped: Lost | None = None

    def stop(self, reason: str) -> None:
        self.stopped = Lost(reason)


class _Queue(deque[_Queued]):
    """Stands in for the Supervisor."""

    def start(self, job: Job, caller: Caller, *, on_result: Callable[[Result | Lost], object], **_: Any) -> _Queued:
        self.append(queued := _Queued(job, caller, on_result))
        return queued

    def warm(self, team: str) -> None:
        """There is no process to start."""


def rehearse(deployment: Scratch, run: Run, perform: Perform) -> Run:
    store, queue, reports = deployment.store, _Queue(), list[Reported]()
    job = _take_all_shards(deployment)
    dispatcher = Dispatcher(Executors(store, queue), job, reports.append)
    callbacks = Callbacks(store.settings, queue, lambda: None)
    scheduler = Scheduler(store.settings, dispatcher, callbacks, queue, Quarantine(), lambda: None)
    with closing(Waits(deployment, job.id)) as waits:
        while True:
            with store.writing(SYSTEM) as tx:
                effects = scheduler.turn(tx, reports, was_rung=True)
                run = runs.get(tx, run.dag_id, run.run_id)
            reports.clear()
            for effect in effects:
                effect()
            if queue:
                queued = queue.popleft()
                assert isinstance(queued.job, TaskJob | CallbackJob | ListenerJob)
                deployment.caller = queued.caller
                queued.on_result(queued.stopped or perform(queued.job))
                deployment.caller = Caller(deployment.team)
            elif "scheduler" in tx.topics:  # it has left itself an announcement
                continue
            elif run.state not in ACTIVE:
                return run
            else:
                wanted = scheduler.next_turn(draining=False)
                if not waits.wait(run, max(0, (wanted - utcnow()).total_seconds()) if wanted else None):
                    raise Invalid(_why_stuck(deployment, run))


def _take_all_shards(deployment: Scratch) -> jobs.Job:
    now = utcnow()
    job = jobs.Job(
        job_type="SchedulerJob", hostname="", unixname="", presence=new_id(), start_date=now, latest_heartbeat=now
    )
    with deployment.store.writing(SYSTEM) as tx:
        jobs.add(tx, job)
        leases.rebalance(tx, job.id, [job.id], [job.id])
    return job


def _why_stuck(deployment: Scratch, run: Run) -> str:
    with deployment.store.reading(SYSTEM) as tx:
        waiting = [it for it in instances.of_runs(tx, [run.id]) if it.state and it.state not in FINISHED]
    tasks = ", ".join(f"{it.task_id} is {it.state}" for it in waiting) or "no task can start"
    return f"Nothing in a test can move this run on: {tasks}. Pass over such tasks with mark_success_pattern"

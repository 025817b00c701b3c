"""Run the callbacks that no task's process can: a DAG's, a deadline's, and those of a task that was killed."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial

from airlane import metrics
from airlane.config import Settings
from airlane.model.jobs import CallbackJob, CalledBack, Lost, Result, reason_of
from airlane.model.requests import Caller
from airlane.model.values import new_id
from airlane.scheduler.desk import Desk
from airlane.scheduler.listeners import Listeners
from airlane.store import callbacks
from airlane.store.callbacks import Callback
from airlane.worker.starting import Starter

log = logging.getLogger(__name__)

AT_ONCE = 8  # for each team, so that one team's slow callbacks hold up no other's


class Callbacks:
    def __init__(self, settings: Settings, supervisor: Starter, wake: Callable[[], None]) -> None:
        self._supervisor, self._wake = supervisor, wake
        self._timeout = settings.get_float("dag_processor", "dag_file_processor_timeout")
        self._waiting: dict[str, deque[Callback]] = defaultdict(deque)
        self._running: dict[str, set[str]] = defaultdict(set)
        self._done: set[str] = set()
        self.known: set[str] = set()  # from when one is queued here until its row is gone
        self.listeners = Listeners(supervisor, self._timeout, wake)

    @property
    def is_busy(self) -> bool:
        return bool(self.known or self.listeners.lanes)

    def owe(self, desk: Desk, team: str, job: CallbackJob) -> None:
        owed = [Callback(new_id(), team, job)]
        callbacks.add(desk.tx, owed)
        desk.after_commit.append(partial(self.start, owed))

    def start(self, owed: Iterable[Callback]) -> None:
        for callback in owed:
            if callback.id not in self.known:
                self.known.add(callback.id)
                self._waiting[callback.team].append(callback)
                self._start_next(callback.team)

    def forget_done(self, desk: Desk) -> None:
        if done := set(self._done):
            callbacks.remove(desk.tx, done)
            desk.after_commit += [
                partial(self._done.difference_update, done),
                partial(self.known.difference_update, done),
            ]

    def _start_next(self, team: str) -> None:
        if self._waiting[team] and len(self._running[team]) < AT_ONCE:
            callback = self._waiting[team].popleft()
            self._running[team].add(callback.id)
            caller = Caller(team, callback.job.run.dag_id, callback.job.run.run_id)
            self._supervisor.start(
                callback.job, caller, on_result=partial(self._ended, callback), timeout=self._timeout
            )

    def _ended(self, callback: Callback, result: Result | Lost) -> None:
        team, job = callback.team, callback.job
        errors = result.errors if isinstance(result, CalledBack) else [reason_of(result)]
        for error in errors:
            log.warning("The %s callback of %s, run %s, failed: %s", job.kind, job.run.dag_id, job.run.run_id, error)
            metrics.count("dag.callback_exceptions", team, dag_id=job.run.dag_id)
        metrics.count("callback_failure" if errors else "callback_success", team, dag_id=job.run.dag_id)
        metrics.count("dag_processing.callback_only_count", team)
        self._running[team].remove(callback.id)
        self._done.add(callback.id)
        self._start_next(team)
        self._wake()

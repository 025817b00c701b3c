"""What happens to a task instance: it is scheduled, reports its end, wakes, or is ended by its run."""

from datetime import timedelta
from functools import partial
from typing import Literal

from airlane.engine import tries
from airlane.logs import paths, writer
from airlane.model.assets import AliasSpec, AssetUpdate
from airlane.model.errors import Invalid
from airlane.model.graph import TaskNode
from airlane.model.inbox import News, Started, Woken
from airlane.model.jobs import CallbackJob, Outcome, Suspension
from airlane.model.offers import UNSTARTED, death
from airlane.model.runs import Instance
from airlane.model.states import LAUNCHED, SUSPENDED, TaskState
from airlane.model.values import RETURN_KEY, UNMAPPED
from airlane.operations import assets
from airlane.scheduler import records
from airlane.scheduler.callbacks import Callbacks
from airlane.scheduler.desk import Desk, OwnedRun
from airlane.scheduler.dispatch import Dispatcher
from airlane.store import inbox

CALLBACKS: dict[TaskState | None, Literal["task_failure", "task_retry", "task_success", "task_skipped"]] = {
    TaskState.FAILED: "task_failure",
    TaskState.UP_FOR_RETRY: "task_retry",
    TaskState.SUCCESS: "task_success",
    TaskState.SKIPPED: "task_skipped",
}


class Tasks:
    def __init__(self, desk: Desk, dispatcher: Dispatcher, callbacks: Callbacks) -> None:
        self.desk, self.dispatcher, self.callbacks = desk, dispatcher, callbacks
        self.max_delay = desk.settings.get_float("core", "max_task_retry_delay")

    def schedule(self, run: OwnedRun, instance: Instance) -> None:
        desk, task = self.desk, run.topology.tasks[instance.task_id]
        if failed := tries.schedule(instance, desk.now):
            desk.ledger.archived.append(failed)
            instance.queue = task.retry_queue or instance.queue
            if weights := task.retry_weights:
                instance.priority_weight = weights[min(instance.try_number - 2, len(weights) - 1)]
        if task.is_noop:
            tries.pass_through(instance, desk.now)
            if task.outlets:
                assets.emit(desk.tx, run.team, instance, _plain_updates(task))
                if not run.has_launched:
                    run.dag.passed_on_at = desk.now
        elif (start := task.start_trigger) and not instance.launches:
            timeout = min(filter(None, (start.timeout, task.execution_timeout)), default=None)
            timeout_at = desk.now + timedelta(seconds=timeout) if timeout else None
            suspension = Suspension(
                method=start.method, kwargs=start.kwargs, trigger=start.trigger, timeout_at=timeout_at
            )
            tries.suspend(instance, suspension, desk.now)
            desk.ledger.waits.append((run.team, instance, start.trigger))
        self.enqueue(run, instance)

    def enqueue(self, run: OwnedRun, instance: Instance) -> None:
        """Like `Desk.note`, but a scheduled instance that can never be launched fails instead."""
        if refusal := self.refusal(run, instance):
            self._log(instance, refusal)
            self.settle(run, instance, TaskState.FAILED, refusal)
            self._call_back(run, instance, refusal)
            self._fail_fast(run, instance)
        else:
            self.desk.note(run, instance)

    def refusal(self, run: OwnedRun, instance: Instance) -> str | None:
        if instance.state is not TaskState.SCHEDULED:
            return None
        try:
            self.desk.executors.choose(run.team, instance.executor)
        except Invalid as error:
            return str(error)
        return self.desk.limits.refusal(instance.pool, run.team)

    def settle(self, run: OwnedRun, instance: Instance, state: TaskState, reason: str) -> None:
        if instance.state is TaskState.DEFERRED:
            self.desk.ledger.ended_waits.append(instance.id)
        was_launched = instance.state in LAUNCHED
        tries.settle(instance, state, reason, self.desk.now)
        self.desk.note(run, instance)
        if was_launched:
            place = (instance.dag_run_id, instance.task_id, instance.map_index)
            self.desk.after_commit.append(partial(self.dispatcher.stop, place, reason))

    def time_is_up(self, run: OwnedRun, instance: Instance) -> None:
        """Its `wake_at` has come."""
        if instance.state in SUSPENDED:
            self.desk.ledger.ended_waits.append(instance.id)
            tries.resume(instance, self.desk.now)
            self.enqueue(run, instance)
        else:
            self.schedule(run, instance)

    def receive(self, run: OwnedRun, letter: News) -> None:
        instance = run.find(letter.task_id, letter.map_index)
        if instance and instance.state is TaskState.SCHEDULED:
            self.enqueue(run, instance)  # it may have been waiting for an earlier try's process to end
        if instance is None or (instance.id, instance.launches) != (letter.try_id, letter.launch):
            return
        if isinstance(letter, Woken):
            self._woken(run, instance, letter)
        elif isinstance(letter, Started):
            if instance.state is TaskState.QUEUED:
                tries.start(instance, letter.hostname, self.desk.now)
                self.desk.note(run, instance)
                records.started(self.desk, run, instance)
        elif instance.state in LAUNCHED:
            instance.pid = (ending := letter.ending).pid
            if ending.rendered_fields:
                self.desk.ledger.rendered[instance] = ending.rendered_fields
            self.ended(run, instance, ending.outcome, ending.lost)
        elif instance.state is TaskState.FAILED and letter.ending.lost:  # failed from outside, and then stopped
            self._call_back(run, instance, instance.reason or "It was marked as failed")

    def lose(self, run: OwnedRun, instance: Instance, reason: str) -> None:
        instance.pid = None
        self.ended(run, instance, death(reason).outcome, lost=True)

    def ended(self, run: OwnedRun, instance: Instance, outcome: Outcome, lost: bool) -> None:
        """`lost` means that no process of its own has run its callbacks."""
        desk = self.desk
        if instance.state is TaskState.RESTARTING:
            desk.ledger.archived += filter(None, [tries.restart(instance, desk.now)])
            desk.note(run, instance)
            return
        if lost and outcome == UNSTARTED:
            tries.unlaunch(instance)
            self.enqueue(run, instance)
            return
        was_killed = lost and instance.state in LAUNCHED
        if was_killed and instance.pid is None:  # no supervisor saw it end
            self._log(instance, outcome.reason or "")
        tries.report(instance, run.topology.tasks[instance.task_id], outcome, self.max_delay, desk.now)
        desk.note(run, instance)
        records.reported(desk, run, instance, was_killed)
        desk.ledger.xcoms.append((instance, outcome.xcoms))
        if instance.state is TaskState.SUCCESS:
            if instance.map_index == UNMAPPED and (result := outcome.xcoms.get(RETURN_KEY)):
                run.remember(instance.task_id, result)
            if outcome.asset_updates:
                assets.emit(desk.tx, run.team, instance, outcome.asset_updates)
        elif instance.state is TaskState.DEFERRED and outcome.suspension and outcome.suspension.trigger:
            desk.ledger.waits.append((run.team, instance, outcome.suspension.trigger))
        if lost:
            self._call_back(run, instance, outcome.reason or "")
        self._fail_fast(run, instance)

    def _woken(self, run: OwnedRun, instance: Instance, letter: Woken) -> None:
        if instance.state in LAUNCHED:  # a person answered before the task had suspended
            inbox.post(self.desk.tx, letter, ring=False)
        elif instance.state is TaskState.DEFERRED and letter.end_state:
            outcome = Outcome(
                state=TaskState.UP_FOR_RETRY if letter.end_state is TaskState.FAILED else letter.end_state,
                reason=f"Its trigger ended it as {letter.end_state}",
                xcoms=letter.xcoms,
                asset_updates=_plain_updates(run.topology.tasks[instance.task_id]),
            )
            self.ended(run, instance, outcome, lost=True)
        elif instance.state in SUSPENDED:
            tries.resume(instance, self.desk.now, letter.event, letter.error)
            self.enqueue(run, instance)

    def _log(self, it: Instance, error: str) -> None:
        path = paths.task_log(self.desk.settings, it.dag_id, it.run_id, it.task_id, it.map_index, it.try_number)
        self.desk.after_commit.append(partial(writer.append, path, "error", error, it.id))

    def _call_back(self, run: OwnedRun, instance: Instance, reason: str) -> None:
        task, kind = run.topology.tasks[instance.task_id], CALLBACKS.get(instance.state)
        if kind and (task.has_failure_hooks if kind in ("task_failure", "task_retry") else task.has_other_hooks):
            job = CallbackJob(
                kind=kind,
                file=run.dag.row.file_of(run.run),
                run=run.run,
                reason=reason,
                attempt=run.attempt(instance, self.desk.now),
            )
            self.callbacks.owe(self.desk, run.team, job)

    def _fail_fast(self, run: OwnedRun, failed: Instance) -> None:
        if failed.state is TaskState.FAILED and run.topology.graph.fail_fast:
            for other in list(run.unfinished):
                if not run.topology.tasks[other.task_id].is_teardown:
                    state = TaskState.FAILED if other.state in LAUNCHED else TaskState.SKIPPED
                    self.settle(run, other, state, f"{failed.task_id} failed, and the DAG has fail_fast")


def _plain_updates(task: TaskNode) -> tuple[AssetUpdate, ...]:
    """Those of a task that succeeds without running any code."""
    return tuple(AssetUpdate(outlet) for outlet in task.outlets if not isinstance(outlet, AliasSpec))

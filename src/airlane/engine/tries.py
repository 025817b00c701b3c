"""Every change of a task instance's state, one function for each."""

import math
from datetime import UTC, datetime, timedelta
from zlib import crc32

from msgspec.structs import replace

from airlane.model.graph import TaskNode
from airlane.model.jobs import Outcome, Suspension
from airlane.model.runs import Instance, Resume, Run
from airlane.model.states import FINISHED, LAUNCHED, SUSPENDED, TaskState
from airlane.model.topology import Topology
from airlane.model.values import UNMAPPED, Json, new_id

MAX_TRIES = 2**31 - 1  # what the column holds
NEVER = datetime(9999, 1, 1, tzinfo=UTC)  # within the calendar in every time zone
REPORTABLE = SUSPENDED | {
    TaskState.SUCCESS,
    TaskState.FAILED,
    TaskState.SKIPPED,
    TaskState.UP_FOR_RETRY,
    TaskState.UP_FOR_RESCHEDULE,
}
# Where an instance can go by itself. `settle` and `clear` override it from any state.
TRANSITIONS: dict[TaskState | None, frozenset[TaskState]] = {
    None: frozenset({TaskState.SCHEDULED}),
    TaskState.SCHEDULED: frozenset({TaskState.QUEUED, TaskState.RUNNING, TaskState.DEFERRED, TaskState.SUCCESS}),
    TaskState.QUEUED: REPORTABLE | {TaskState.RUNNING, TaskState.SCHEDULED},
    TaskState.RUNNING: REPORTABLE | {TaskState.SCHEDULED},
    TaskState.DEFERRED: REPORTABLE | {TaskState.SCHEDULED},  # a trigger can end its task
    TaskState.AWAITING_INPUT: frozenset({TaskState.SCHEDULED}),
    TaskState.UP_FOR_RETRY: frozenset({TaskState.SCHEDULED}),
    TaskState.UP_FOR_RESCHEDULE: frozenset({TaskState.SCHEDULED}),
}


def _move(instance: Instance, state: TaskState) -> None:
    if state not in TRANSITIONS.get(instance.state, ()):
        raise AssertionError(f"{instance.task_id} cannot go from {instance.state} to {state}")
    instance.state = state


def create(run: Run, topology: Topology, task: TaskNode, map_index: int = UNMAPPED) -> Instance:
    return Instance(
        id=new_id(),
        dag_run_id=run.id,
        dag_id=run.dag_id,
        run_id=run.run_id,
        task_id=task.task_id,
        map_index=map_index,
        version_id=run.version_id,
        max_tries=task.retries,
        operator=task.operator,
        operator_name=task.operator_name,
        display_name=task.display_name,
        pool=task.pool,
        pool_slots=task.pool_slots,
        queue=task.queue,
        priority_weight=topology.priorities[task.task_id],
        executor=task.executor,
    )


def adopt(instance: Instance, version_id: str, topology: Topology) -> None:
    """Take the settings of the task in another version."""
    task = topology.tasks[instance.task_id]
    instance.version_id, instance.operator, instance.executor = version_id, task.operator, task.executor
    instance.operator_name, instance.display_name = task.operator_name, task.display_name
    instance.pool, instance.pool_slots, instance.queue = task.pool, task.pool_slots, task.queue
    instance.priority_weight = topology.priorities[task.task_id]
    if instance.state is None:
        instance.max_tries = min(instance.try_number + task.retries, MAX_TRIES)


def schedule(instance: Instance, now: datetime) -> Instance | None:
    """Its turn has come. If it is a retry, return the failed try, for the history."""
    failed = _supersede(instance, TaskState.FAILED) if instance.state is TaskState.UP_FOR_RETRY else None
    if instance.state in (None, TaskState.UP_FOR_RETRY):
        instance.try_number += 1
    _move(instance, TaskState.SCHEDULED)
    instance.scheduled_at, instance.wake_at = now, None
    return failed


def launch(instance: Instance, job_id: int, hostname: str, now: datetime) -> None:
    _move(instance, TaskState.RUNNING)
    instance.launches += 1
    instance.job_id, instance.hostname, instance.pid = job_id, hostname, None
    instance.queued_at, instance.start_date, instance.end_date = now, instance.start_date or now, None


def offer(instance: Instance, now: datetime) -> None:
    """It is launched for any worker to claim."""
    _move(instance, TaskState.QUEUED)
    instance.launches += 1
    instance.job_id = instance.hostname = instance.pid = instance.end_date = None
    instance.queued_at = now


def start(instance: Instance, hostname: str, now: datetime) -> None:
    _move(instance, TaskState.RUNNING)
    instance.hostname, instance.start_date = hostname, instance.start_date or now


def unlaunch(instance: Instance) -> None:
    """It was recorded as launched, but its process was never started."""
    _move(instance, TaskState.SCHEDULED)


def pass_through(instance: Instance, now: datetime) -> None:
    """It has nothing to do."""
    _move(instance, TaskState.SUCCESS)
    instance.start_date = instance.end_date = now


def suspend(instance: Instance, suspension: Suspension, now: datetime) -> None:
    _move(instance, TaskState.DEFERRED if suspension.trigger else TaskState.AWAITING_INPUT)
    instance.start_date = instance.start_date or now
    instance.resume = Resume(suspension.method, suspension.kwargs)
    instance.wake_at = suspension.timeout_at and _storable(suspension.timeout_at, now)


def resume(instance: Instance, now: datetime, event: Json | None = None, error: str | None = None) -> None:
    """With neither an event nor an error, its wait has timed out."""
    assert instance.resume is not None
    instance.resume = replace(instance.resume, event=event, error=error, timed_out=event is None and error is None)
    schedule(instance, now)


def report(instance: Instance, task: TaskNode, outcome: Outcome, max_delay: float, now: datetime) -> None:
    """Its process has ended. The outcome comes from user code, so it gets no more retries than it is due."""
    instance.rendered_map_index = outcome.rendered_map_index or instance.rendered_map_index
    if outcome.state in SUSPENDED and outcome.suspension:
        suspend(instance, outcome.suspension, now)
        return
    state = outcome.state if outcome.state in REPORTABLE - SUSPENDED else TaskState.FAILED
    if state is TaskState.UP_FOR_RETRY and instance.try_number > instance.max_tries:
        state = TaskState.FAILED
    _move(instance, state)
    instance.end_date, instance.reason, instance.resume, instance.wake_at = now, outcome.reason, None, None
    if state is TaskState.SUCCESS:
        instance.output_length, instance.skips = outcome.output_length, outcome.skips
    elif state is TaskState.UP_FOR_RETRY:
        time_retry(instance, task, max_delay)
    elif state is TaskState.UP_FOR_RESCHEDULE:
        instance.wake_at = _storable(outcome.reschedule_at or now, now)
        instance.reschedule_count += 1


def _storable(wake_at: datetime, now: datetime) -> datetime:
    return min(max(wake_at, now), NEVER)


def time_retry(instance: Instance, task: TaskNode, max_delay: float) -> None:
    """The delay counts from the failure, also when a new version of its task changes it."""
    if instance.state is TaskState.UP_FOR_RETRY and instance.end_date:
        instance.wake_at = instance.end_date + timedelta(seconds=retry_delay(instance, task, max_delay))


def retry_delay(instance: Instance, task: TaskNode, max_delay: float) -> float:
    """With backoff, up to as much again is added, so that tasks that failed together do not retry together."""
    if task.retry_backoff in (0, 1):
        return task.retry_delay
    ceiling = min(max_delay, task.max_retry_delay or max_delay)
    try:
        delay = max(1.0, task.retry_delay * math.pow(task.retry_backoff, instance.try_number - 1))
    except OverflowError:
        return ceiling
    return min(delay * (1 + crc32(instance.id.encode()) / 2**32), ceiling)


def settle(instance: Instance, state: TaskState, reason: str | None, now: datetime) -> None:
    """End it without a say of its own: by a trigger rule, a branch, a timeout of the run, or a user's mark."""
    assert state in FINISHED
    if instance.state not in FINISHED:
        instance.start_date, instance.end_date = instance.start_date or now, now
    instance.state, instance.reason, instance.wake_at, instance.resume = state, reason, None, None


def clear(instance: Instance, retries: int, now: datetime) -> Instance | None:
    """Let it run again with all its retries, and return the try that this ends, if one had begun.

    A live process must end first, so such an instance only becomes `restarting`, until `restart`.
    """
    if instance.state in LAUNCHED:
        ended, instance.state = None, TaskState.RESTARTING
    else:
        ended = restart(instance, now)
    instance.max_tries = min(instance.try_number + retries, MAX_TRIES)
    return ended


def restart(instance: Instance, now: datetime) -> Instance | None:
    previous = _supersede(instance, instance.state if instance.state in FINISHED else TaskState.FAILED)
    previous.end_date, instance.state = previous.end_date or now, None
    return previous if previous.scheduled_at else None


def _supersede(instance: Instance, ended: TaskState | None) -> Instance:
    previous = replace(instance, state=ended, wake_at=None, resume=None)
    instance.id, instance.launches, instance.reschedule_count = new_id(), 0, 0
    instance.scheduled_at = instance.queued_at = instance.start_date = instance.end_date = instance.wake_at = None
    instance.job_id = instance.hostname = instance.pid = None
    instance.resume = instance.output_length = instance.skips = instance.reason = None
    return previous

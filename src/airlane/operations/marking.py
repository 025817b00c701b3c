"""Set the state of runs and task instances by hand."""

from airlane.engine.clearing import Picks, after, is_picked, to_mark
from airlane.model.errors import Invalid, NotFound
from airlane.model.runs import Instance, Run
from airlane.model.states import FAILURES, FINISHED, RunState, TaskState
from airlane.operations import announcing
from airlane.operations.editing import Edit, audit_instances, lock_dag
from airlane.operations.selection import Loaded, Selection, load
from airlane.store import events
from airlane.store.transaction import Transaction

MARKS = (TaskState.SUCCESS, TaskState.FAILED, TaskState.SKIPPED)


def mark_run(tx: Transaction, dag_id: str, run_id: str, state: RunState) -> Run:
    if state is RunState.RUNNING:
        raise Invalid("A run can be marked as queued, success or failed")
    dag = lock_dag(tx, dag_id)
    (loaded,) = load(tx, Selection(dag_id, run_id))
    edit = Edit(tx)
    if state is RunState.QUEUED:
        edit.queue_run(loaded.run)
    else:
        _end_run(edit, loaded, state, f"{tx.scope.actor} marked its run as {state}")
        if loaded.run.state is state:
            message = f"{tx.scope.actor} manually set it to {state}"
            announcing.run_changed(tx, dag, loaded.topology.graph, loaded.run, message)
    edit.save()
    events.audit(tx, "patch_dag_run", dag.team, dag_id=dag_id, run_id=run_id, state=state)
    return loaded.run


def _end_run(edit: Edit, loaded: Loaded, state: RunState, reason: str) -> None:
    """Tasks in mid-try take the run's state and the rest are skipped. Teardowns still run, and end the run."""
    teardowns = {task.task_id for task in loaded.topology.graph.tasks if task.is_teardown}
    unfinished = [it for it in loaded.instances if it.state not in FINISHED]
    for instance in unfinished:
        if instance.task_id not in teardowns:
            in_mid_try = instance.start_date is not None and instance.state is not TaskState.UP_FOR_RETRY
            edit.settle(instance, TaskState(state) if in_mid_try else TaskState.SKIPPED, reason)
    if teardowns.isdisjoint(it.task_id for it in unfinished):
        edit.end_run(loaded.run, state)


def mark_instances(tx: Transaction, selection: Selection, state: TaskState, *, dry_run: bool = False) -> list[Instance]:
    """Return those that were in another state. Failed tasks after the named ones are cleared, so the run goes on."""
    if state not in MARKS:
        raise Invalid(f"A task instance can be marked as {', '.join(MARKS)}")
    dag = lock_dag(tx, selection.dag_id, dry_run=dry_run)
    selected = load(tx, selection, whole=False)
    if not any(is_picked(loaded.named, it) for loaded in selected for it in loaded.instances):
        raise NotFound(f"DAG {dag.dag_id!r} has no such task instance: {selection.tasks or selection.group_id}")
    edit, changed = Edit(tx), []
    for loaded in selected:
        picks = to_mark(loaded.topology, loaded.named, upstream=selection.upstream, downstream=selection.downstream)
        marked = [it for it in loaded.instances if is_picked(picks, it) and it.state is not state]
        changed += marked
        if marked and not dry_run:
            idle = [it for it in marked if not (it.state is TaskState.RUNNING and state is TaskState.FAILED)]
            for instance in marked:
                edit.settle(instance, state, f"{tx.scope.actor} marked it as {state}")
            # One that is failed as it runs is announced with its callbacks, once it has been stopped.
            announcing.instances_marked(tx, dag, loaded.topology.graph, loaded.run, idle)
            _resume(edit, loaded, picks)
    if changed and not dry_run:
        edit.save()
        audit_instances(tx, "patch_task_instance", dag, changed, new_state=state)
    return changed


def _resume(edit: Edit, loaded: Loaded, marked: Picks) -> None:
    following = after(loaded.topology, loaded.named)
    blocked = [
        it for it in loaded.instances if it.state in FAILURES and is_picked(following, it) and not is_picked(marked, it)
    ]
    for instance in blocked:
        edit.clear(instance, loaded.topology.tasks[instance.task_id].retries)
    if blocked:
        edit.reopen_run(loaded.run)

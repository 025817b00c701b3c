"""Clear task instances, so that they run again."""

from collections.abc import Sequence

from msgspec import Struct

from airlane.engine.clearing import Picks, is_picked, to_clear
from airlane.engine.expansion import belongs_in
from airlane.model.errors import Conflict, Invalid
from airlane.model.graph import TaskNode
from airlane.model.runs import Instance, Run
from airlane.model.states import FAILURES, LAUNCHED
from airlane.operations import markers
from airlane.operations.editing import Edit, audit_instances, lock_dag
from airlane.operations.selection import Loaded, Selection, load
from airlane.store import dags, events, runs, shards
from airlane.store.dags import Dag
from airlane.store.transaction import Transaction


class ClearOptions(Struct, frozen=True, kw_only=True):
    only_failed: bool = False
    only_running: bool = False
    reset_runs: bool = True
    latest_version: bool | None = None  # None leaves it to the settings
    prevent_running: bool = False  # refuse rather than stop a running task
    dry_run: bool = False


def clear_run(tx: Transaction, dag_id: str, run_id: str, options: ClearOptions) -> list[Instance]:
    lock_dag(tx, dag_id, dry_run=options.dry_run)
    return _clear(tx, "clear_dag_run", [Selection(dag_id, run_id)], options)


def clear_instances(tx: Transaction, selection: Selection, options: ClearOptions) -> list[Instance]:
    """With `downstream`, it goes on through ExternalTaskMarkers into other DAGs that the caller may change."""
    dags.get_to_change(tx, selection.dag_id)
    if (run_id := selection.run_id) and (selection.past or selection.future):
        _check_has_date(runs.get(tx, selection.dag_id, run_id))
    selections = markers.follow(tx, selection)
    if not options.dry_run:
        shards.lock(tx, {it.dag_id for it in selections})
    return _clear(tx, "post_clear_task_instances", selections, options)


def _check_has_date(run: Run) -> None:
    if run.logical_date is None:
        raise Invalid(f"Run {run.run_id!r} has no logical date, so it has no past or future runs")


def _clear(tx: Transaction, action: str, selections: Sequence[Selection], options: ClearOptions) -> list[Instance]:
    if options.only_failed and options.only_running:
        raise Invalid("Clear only the failed tasks or only the running ones, not both")
    states = FAILURES if options.only_failed else LAUNCHED if options.only_running else None
    owners = {dag.dag_id: dag for dag in dags.find_many(tx, {it.dag_id for it in selections})}
    moving = {it.dag_id: it for it in owners.values() if wants_latest(tx, it, options.latest_version, default=False)}
    chosen = [
        (loaded, wanted)
        for loaded, reached in _reach(tx, selections, whole=bool(moving) or len(selections) > 1)
        if (wanted := [it for it in reached if states is None or it.state in states])
    ]
    cleared = [it for _, wanted in chosen for it in wanted]
    if options.dry_run:
        return cleared
    if options.prevent_running and (running := next((it for it in cleared if it.state in LAUNCHED), None)):
        raise Conflict(f"Task {running.task_id!r} is running in run {running.run_id!r}, so nothing was cleared")

    edit = Edit(tx)
    for loaded, wanted in chosen:
        clear_in(edit, loaded, wanted, moving.get(loaded.run.dag_id))
        if options.reset_runs:
            edit.reopen_run(loaded.run)
    edit.save()
    for dag_id in sorted({it.dag_id for it in cleared}):
        audit_instances(tx, action, owners[dag_id], [it for it in cleared if it.dag_id == dag_id])
    return cleared


def _reach(tx: Transaction, selections: Sequence[Selection], *, whole: bool) -> list[tuple[Loaded, list[Instance]]]:
    """Each run once, however many selections lead to it."""
    found: dict[int, tuple[Loaded, list[Picks]]] = {}
    for selection in selections:
        for loaded in load(tx, selection, whole=whole):
            picks = to_clear(
                loaded.topology, loaded.named, upstream=selection.upstream, downstream=selection.downstream
            )
            found.setdefault(loaded.run.id, (loaded, []))[1].append(picks)
    return [
        (loaded, [it for it in loaded.instances if any(is_picked(picks, it) for picks in every)])
        for loaded, every in found.values()
    ]


def wants_latest(tx: Transaction, dag: Dag, asked: bool | None, *, default: bool) -> bool:
    if asked is None:
        asked = dags.topology(tx, dag.version_id).graph.rerun_with_latest_version
    if asked is not None:
        return asked
    option = ("core", "rerun_with_latest_version")
    return tx.settings.get_bool(*option) if tx.settings.get(*option) else default


def clear_in(edit: Edit, loaded: Loaded, wanted: Sequence[Instance], latest: Dag | None) -> None:
    """Clear instances of one run, and move it to the DAG's latest version if that is given."""
    for instance in wanted:
        if task := loaded.topology.tasks.get(instance.task_id):
            edit.clear(instance, task.retries)
    if latest:
        edit.move(loaded.run, loaded.instances, latest)


def add_new_tasks(tx: Transaction, dag_id: str, run_id: str, *, dry_run: bool = False) -> list[TaskNode]:
    """Run the tasks that the DAG has gained since this run, and clear none."""
    dag = lock_dag(tx, dag_id, dry_run=dry_run)
    (loaded,) = load(tx, Selection(dag_id, run_id))
    present, tasks = {it.task_id for it in loaded.instances}, dags.topology(tx, dag.version_id).graph.tasks
    new = [task for task in tasks if task.task_id not in present and belongs_in(loaded.run, task)]
    if new and not dry_run:
        edit = Edit(tx)
        edit.move(loaded.run, loaded.instances, dag)
        edit.reopen_run(loaded.run)
        edit.save()
        events.audit(tx, "clear_dag_run", dag.team, dag_id=dag_id, run_id=run_id, new_tasks=len(new))
    return new

"""What every edit of existing runs has in common: the lock, the writes, and the word to the scheduler."""

from collections.abc import Sequence

from airlane.engine import tries, versions
from airlane.model.inbox import MAX_KEYS, RunChanged
from airlane.model.runs import Instance, InstanceKey, Run
from airlane.model.scope import SYSTEM
from airlane.model.states import ACTIVE, SUSPENDED, RunState, TaskState
from airlane.model.values import utcnow
from airlane.store import dags, events, inbox, instances, runs, shards, triggers
from airlane.store.dags import Dag
from airlane.store.transaction import Transaction


def lock_dag(tx: Transaction, dag_id: str, *, dry_run: bool = False) -> Dag:
    """The DAG, if the caller may change it. The scheduler then leaves its runs alone until the transaction ends."""
    if not dry_run:
        shards.lock(tx, [dag_id])
    return dags.get_to_change(tx, dag_id)


class Edit:
    """Changes to runs that were read after `lock_dag`. Nothing is written before `save`."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx.within(SYSTEM)  # `lock_dag` has checked the owner, once for all the rows
        self._now = utcnow()
        self._runs: dict[int, Run] = {}
        self._instances: dict[Instance, None] = {}
        self._ended_tries: list[Instance] = []
        self._abandoned_waits: list[str] = []

    def settle(self, instance: Instance, state: TaskState, reason: str | None) -> None:
        self._interrupt(instance)
        tries.settle(instance, state, reason, self._now)

    def clear(self, instance: Instance, retries: int) -> None:
        self._interrupt(instance)
        if ended := tries.clear(instance, retries, self._now):
            self._ended_tries.append(ended)

    def _interrupt(self, instance: Instance) -> None:
        self._instances[instance] = None
        if instance.state in SUSPENDED:
            self._abandoned_waits.append(instance.id)

    def move(self, run: Run, its_instances: Sequence[Instance], dag: Dag) -> None:
        """What is left of the run goes on with the DAG's latest version."""
        self._runs[run.id] = dag.bring_up_to_date(run)
        topology = dags.topology(self._tx, dag.version_id)
        added, changed, removed = versions.reconcile(run, topology, its_instances, self._now)
        self._instances.update(dict.fromkeys(added + changed + removed))
        self._abandoned_waits += [instance.id for instance in removed]

    def end_run(self, run: Run, state: RunState) -> None:
        run.state, run.end_date = state, self._now
        self._runs[run.id] = run

    def queue_run(self, run: Run) -> None:
        run.state, run.queued_at, run.start_date, run.end_date = RunState.QUEUED, self._now, None, None
        self._runs[run.id] = run

    def reopen_run(self, run: Run) -> None:
        """Some of its tasks were cleared. One that has ended queues again, and so counts against the DAG's limit."""
        run.clear_number += 1
        self._runs[run.id] = run
        if run.state not in ACTIVE:
            self.queue_run(run)

    def save(self) -> None:
        tx, changed = self._tx, list(self._instances)
        if self._abandoned_waits:
            triggers.drop(tx, self._abandoned_waits)
        instances.archive(tx, self._ended_tries)
        instances.save(tx, changed)
        runs.save(tx, list(self._runs.values()))
        touched: dict[tuple[str, int], list[InstanceKey]] = {(run.dag_id, run.id): [] for run in self._runs.values()}
        for instance in changed:
            touched.setdefault((instance.dag_id, instance.dag_run_id), []).append(instance.key)
        inbox.post(tx, *(RunChanged(*run, keys if len(keys) <= MAX_KEYS else None) for run, keys in touched.items()))


def audit_instances(tx: Transaction, action: str, dag: Dag, affected: Sequence[Instance], **details: object) -> None:
    """One record for the action. It names the run and the task if it touched only one."""
    run_ids, task_ids = {it.run_id for it in affected}, {it.task_id for it in affected}
    run_id, task_id = (ids.pop() if len(ids) == 1 else None for ids in (run_ids, task_ids))
    details["task_instances"] = len(affected)
    events.audit(tx, action, dag.team, dag_id=dag.dag_id, run_id=run_id, task_id=task_id, **details)

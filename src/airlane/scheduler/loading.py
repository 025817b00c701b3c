"""Read DAGs and runs onto the desk: at a start, after a takeover, and whenever someone else has changed them."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from airlane.engine import tries, versions
from airlane.engine.clearing import picks_of
from airlane.model.runs import Instance, InstanceKey, Run
from airlane.model.states import FINISHED, RunState, TaskState
from airlane.scheduler import records
from airlane.scheduler.desk import OwnedDag, OwnedRun
from airlane.scheduler.progress import EFFORT, Progress
from airlane.store import callbacks, dags, instances, runs, scheduling
from airlane.store.dags import Dag
from airlane.store.transaction import in_parts

BATCH = 500  # of ids in one query

Edits = dict[int, set[InstanceKey] | None]  # by a run's id, the instances to read again; None for all


class Loader:
    def __init__(self, progress: Progress) -> None:
        self.desk, self.tasks, self.progress = progress.desk, progress.tasks, progress

    def take_shards(self, shards: Collection[int]) -> None:
        desk = self.desk
        for row in scheduling.dags_in(desk.tx, shards):
            self._take_dag(row)
        self.load(scheduling.running_in(desk.tx, shards))
        owed = callbacks.owed_in(desk.tx, shards)
        desk.after_commit.append(lambda: self.tasks.callbacks.start(owed))

    def reload_dags(self, dag_ids: Sequence[str]) -> list[int]:
        """Return the ids of their running runs, which the change may affect."""
        desk = self.desk
        affected = [run_id for dag_id in dag_ids if dag_id in desk.dags for run_id in desk.dags[dag_id].runs]
        gone = set(dag_ids)
        for batch in in_parts(dag_ids, BATCH):
            for row in dags.find_many(desk.tx, batch):
                gone.remove(row.dag_id)
                self._take_dag(row, is_new=row.dag_id not in desk.dags)
        for dag_id in gone & desk.dags.keys():
            desk.timers.set(desk.dags.pop(dag_id), None)
            desk.admit_or_hold(dag_id)
        return affected

    def reload_runs(self, edits: Edits) -> None:
        """The ledger must be written first."""
        desk = self.desk
        for batch in in_parts(edits, BATCH):
            found = {run.id: run for run in runs.by_ids(desk.tx, batch)}
            were_running = {run_id: desk.runs[run_id] for run_id in batch if run_id in desk.runs}
            for run_id, before in were_running.items():
                if (keys := edits[run_id]) is None or run_id not in found or found[run_id].state != RunState.RUNNING:
                    desk.release(before)
                else:
                    with desk.about(before.run.dag_id):
                        self._refresh(before, found.pop(run_id), keys)
            # A run that was cleared while it ran keeps its place. Any other queued run waits for one.
            kept = [run for run in found.values() if run.state is RunState.QUEUED and run.id in were_running]
            self.load([run for run in found.values() if run.state is RunState.RUNNING])
            self.start(kept)
            if kept:
                desk.write()  # a review must not find them queued

    def catch_up(self) -> None:
        """A huge run's new version is stored over many turns. Meanwhile its DAG starts no task, and the others do."""
        desk = self.desk
        for dag_id, waiting in list(desk.adopted.items()):
            with desk.about(dag_id):
                for instance in waiting[-EFFORT:]:
                    if (run := desk.runs.get(instance.dag_run_id)) and run.find(*instance.key) is instance:
                        desk.ledger.changed[instance] = None
                        self._take_instance(run, instance)
            del waiting[-EFFORT:]
            if not waiting:
                del desk.adopted[dag_id]
                desk.admit_or_hold(dag_id)

    def start(self, queued: Sequence[Run]) -> None:
        desk = self.desk
        for run in queued:
            run.state, run.start_date, run.end_date = RunState.RUNNING, run.start_date or desk.now, None
            desk.ledger.runs[run.id] = run
        self.load(queued)
        for run in queued:
            records.run_started(desk, desk.runs[run.id])

    def load(self, found: Sequence[Run]) -> None:
        """One that is not running stays only until the turn has recorded a late report."""
        found = [run for run in found if run.dag_id not in self.desk.quarantine.dags]
        for batch in in_parts(found, BATCH):
            by_run: dict[int, list[Instance]] = defaultdict(list)
            for instance in instances.of_runs(self.desk.tx, [run.id for run in batch]):
                by_run[instance.dag_run_id].append(instance)
            for run in batch:
                with self.desk.about(run.dag_id):
                    self._take_run(run, by_run[run.id])

    def _take_dag(self, row: Dag, is_new: bool = False) -> None:
        desk = self.desk
        if row.dag_id in desk.quarantine.dags:
            return
        dag = desk.dags.setdefault(row.dag_id, OwnedDag(row))
        dag.row, dag.may_have_backfills = row, True
        dag.is_planned, dag.question, dag.last_run = False, None, None
        desk.admit_or_hold(row.dag_id)
        if row.is_scheduled or not is_new:  # whatever else gives a new DAG a run comes with a letter of its own
            desk.review(dag)

    def _refresh(self, before: OwnedRun, run: Run, keys: Collection[InstanceKey]) -> None:
        found = before.rows()
        if keys:
            found = [it for it in found if it.key not in keys] + instances.picked(
                self.desk.tx, [run.id], picks_of(keys)
            )
        self._take_run(run, found, before)

    def _take_run(self, run: Run, found: list[Instance], before: OwnedRun | None = None) -> None:
        desk, dag = self.desk, self.desk.dags[run.dag_id]
        later = self._follow_latest_version(dag, run, found) if run.state is RunState.RUNNING else set()
        owned = OwnedRun(dag, run, dags.topology(desk.tx, run.version_id), found)
        if before:
            desk.release(before, but_for=owned.unfinished)
        desk.hold(owned)
        if run.state is RunState.RUNNING:
            self.progress.set_timeout(owned)
            is_alike = before and (before.run.version_id, before.team) == (run.version_id, owned.team)
            tracked = before.unfinished if before and is_alike else {}
            adopted = desk.ledger.changed  # such as a try that ran on an earlier version, and has ended since
            for instance in [it for it in owned.unfinished if (it not in tracked or it in adopted) and it not in later]:
                self._take_instance(owned, instance)

    def _follow_latest_version(self, dag: OwnedDag, run: Run, found: list[Instance]) -> set[Instance]:
        """Unless it is pinned, its tasks execute the file as it is now, so what is left of the run must match that.

        Return the instances that are left to `catch_up`. They take up nothing, and have no timers.
        """
        desk, ledger = self.desk, self.desk.ledger
        is_pinned = dag.row.pins_runs and run.bundle_version
        if not is_pinned and (run.version_id != dag.row.version_id or dag.row.pins_runs or run.bundle_version):
            ledger.runs[run.id] = dag.row.bring_up_to_date(run)
        topology = dags.topology(desk.tx, run.version_id)
        added, changed, removed = versions.reconcile(run, topology, found, desk.now)
        for instance in changed:
            tries.time_retry(instance, topology.tasks[instance.task_id], self.tasks.max_delay)
        found += added
        later = {it for it in changed[EFFORT:] if it.state in (None, TaskState.SCHEDULED) and not it.resume}
        if later:
            desk.adopted[run.dag_id] = list(later.union(desk.adopted.get(run.dag_id, ())))
            desk.admit_or_hold(run.dag_id)
        ledger.changed.update(dict.fromkeys(it for it in added + changed + removed if it not in later))
        ledger.ended_waits += [instance.id for instance in removed]
        return later

    def _take_instance(self, run: OwnedRun, instance: Instance) -> None:
        if instance.state is None or instance.state in FINISHED:
            return
        if self.tasks.refusal(run, instance):
            self.tasks.enqueue(run, instance)
        else:
            self.desk.track(run, instance)

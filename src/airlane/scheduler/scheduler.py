"""One turn of the scheduler."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial

from airlane.config import Settings
from airlane.model.inbox import (
    MAX_KEYS,
    Announcement,
    DagChanged,
    Letter,
    News,
    Reported,
    RunChanged,
    RunQueued,
    Started,
    shard_of,
)
from airlane.model.runs import Instance
from airlane.model.states import LAUNCHED, RunState
from airlane.model.values import utcnow
from airlane.scheduler.callbacks import Callbacks
from airlane.scheduler.desk import Desk, OwnedDag, OwnedRun
from airlane.scheduler.dispatch import Dispatcher
from airlane.scheduler.leases import Peers
from airlane.scheduler.loading import Edits, Loader
from airlane.scheduler.offers import Offers
from airlane.scheduler.planning import Planner
from airlane.scheduler.progress import Progress
from airlane.scheduler.quarantine import Quarantine
from airlane.scheduler.review import Reviewer
from airlane.scheduler.slots import Slots
from airlane.scheduler.tasks import Tasks
from airlane.store import dags, inbox, runs, scheduling, set_aside, shards
from airlane.store.runs import RunFilter
from airlane.store.transaction import Transaction
from airlane.worker.starting import Starter


class Scheduler:
    """Once a turn has failed, its memory is ahead of the database: replace it with a new one."""

    def __init__(
        self,
        settings: Settings,
        dispatcher: Dispatcher,
        callbacks: Callbacks,
        supervisor: Starter,
        quarantine: Quarantine,
        wake: Callable[[], None],
    ) -> None:
        self.desk = Desk(settings, dispatcher.executors, quarantine)
        self.dispatcher = dispatcher
        self.tasks = Tasks(self.desk, dispatcher, callbacks)
        self.progress = Progress(self.tasks)
        self.loader = Loader(self.progress)
        self.reviewer = Reviewer(self.loader, Planner(self.desk, supervisor, wake))
        self.offers = Offers(self.desk)
        self.slots = Slots(self.desk, dispatcher, self.offers)
        self._is_new, self._has_peers = True, False

    def turn(
        self,
        tx: Transaction,
        reports: Sequence[Reported],
        *,
        was_rung: bool,
        peers: Peers | None = None,
        draining: bool = False,
    ) -> list[Callable[[], object]]:
        """Return what to do once the transaction has committed. With `peers`, also rescue dead schedulers' tries."""
        desk = self.desk
        held = shards.lock_held(tx, self.dispatcher.job_id)
        desk.tx, desk.now = tx, utcnow()
        desk.stirred, desk.postponed = desk.stirred | desk.postponed, {}
        affected = self._read_pools() if was_rung or not desk.limits.pools else []
        letters = inbox.take(tx, held)
        if held != desk.shards:
            self._change_shards(held)
            affected = [run_id for run_id in affected if run_id in desk.runs]
        for dag_id in desk.quarantine.release(desk.now):
            if shard_of(dag_id) in held:
                letters += [DagChanged(dag_id), RunQueued(dag_id)]
                affected += [run.id for run in runs.find(tx, RunFilter(dag_id, states=[RunState.RUNNING]))]
        self._read_changes(letters, affected)
        if self._is_new:
            letters += self.dispatcher.never_started(desk)
            self._tell_of_quarantine()
            self._is_new = False
        self._has_peers = peers.will_help if peers else self._has_peers
        self.offers.read(self._has_peers)
        self.slots.account_for_claims(reports, beat=peers is not None)
        started = [letter for letter in letters if isinstance(letter, Started)]
        rest = [letter for letter in letters if not isinstance(letter, Started)]
        self._receive([letter for letter in (*started, *reports, *rest) if isinstance(letter, News)])
        if peers is not None:
            self._rescue(peers.silences)
            self.dispatcher.save_progress(desk)
        for due in desk.timers.take_due(desk.now):
            self._time_is_up(due)
        self.progress.advance_all()
        if not draining:
            self.loader.catch_up()
            if desk.to_review:
                self.reviewer.review_some()
            self.progress.advance_all()
            self.slots.fill(self._has_peers)
        self.tasks.callbacks.forget_done(desk)
        desk.write()
        if peers is not None or any(isinstance(letter, RunChanged | DagChanged) for letter in letters):
            self.dispatcher.stop_unwanted(desk)
            self.offers.inspect(peers.listening if peers else 0)

        recorded = [(report.try_id, report.launch) for report in reports]
        effects, desk.after_commit = desk.after_commit, []
        return [partial(self.dispatcher.unrecorded.difference_update, recorded), *effects]

    def next_turn(self, draining: bool) -> datetime | None:
        """When it needs a turn even if nothing happens."""
        desk = self.desk
        has_more = desk.to_review or desk.postponed or desk.adopted
        return desk.now if has_more and not draining else desk.timers.next()

    def _tell_of_quarantine(self) -> None:
        desk, quarantine = self.desk, self.desk.quarantine
        for dag_id in quarantine.untold & quarantine.dags.keys():
            if dag := dags.find(desk.tx, dag_id):
                set_aside.add(desk.tx, dag, set_aside.Stay(self.dispatcher.job_id, quarantine.dags[dag_id]))
        desk.after_commit.append(quarantine.untold.clear)

    def _read_pools(self) -> list[int]:
        """Return the runs whose instances must be counted again."""
        desk = self.desk
        before, desk.limits.pools = desk.limits.pools, scheduling.pools(desk.tx)
        old, new = (
            {(it.pool, it.team, it.include_deferred) for it in of.values()} for of in (before, desk.limits.pools)
        )
        if not (changed := {name for name, *_ in old ^ new}):
            return []
        return [run_id for run_id, run in desk.runs.items() if any(it.pool in changed for it in run.unfinished)]

    def _change_shards(self, held: dict[int, int]) -> None:
        desk = self.desk
        lost = {shard for shard, epoch in desk.shards.items() if held.get(shard) != epoch}
        for dag_id in [dag_id for dag_id in desk.dags if shard_of(dag_id) in lost]:
            desk.timers.set(dag := desk.dags.pop(dag_id), None)
            for run in list(dag.runs.values()):
                desk.release(run)
        gained, desk.shards = [shard for shard, epoch in held.items() if desk.shards.get(shard) != epoch], held
        self.loader.take_shards(gained)

    def _read_changes(self, letters: Sequence[Letter], run_ids: list[int]) -> None:
        desk = self.desk
        changed = self.loader.reload_dags(list({it.dag_id for it in letters if isinstance(it, DagChanged)}))
        edits: Edits = {run_id: set() for run_id in changed}
        edits |= dict.fromkeys(run_ids)
        for letter in letters:
            if isinstance(letter, Announcement):
                desk.after_commit.append(partial(self.tasks.callbacks.listeners.tell, letter))
                continue
            if isinstance(letter, RunChanged):
                keys = edits.setdefault(letter.dag_run_id, set())
                if keys is None or letter.keys is None or len(keys) > MAX_KEYS:
                    edits[letter.dag_run_id] = None
                else:
                    keys.update(letter.keys)
            if not isinstance(letter, News) and (dag := desk.dags.get(letter.dag_id)):
                dag.next_deadline = None
                if not isinstance(letter, DagChanged):  # for which the loader has decided
                    desk.review(dag)
                for run in list(dag.looking_back):
                    desk.look_back_again(run)
        if edits:
            desk.write()
            self.loader.reload_runs(edits)

    def _receive(self, letters: Sequence[News]) -> None:
        desk = self.desk
        inbox.post(desk.tx, *(it for it in letters if shard_of(it.dag_id) not in desk.shards))
        kept = (it for it in letters if it.dag_id in desk.quarantine.dags and shard_of(it.dag_id) in desk.shards)
        inbox.post(desk.tx, *kept, ring=False)
        for letter in letters:
            if run := self._run_of(letter):
                with desk.about(letter):
                    self.tasks.receive(run, desk.quarantine.screen(letter))

    def _run_of(self, letter: News) -> OwnedRun | None:
        desk = self.desk
        if letter.dag_run_id not in desk.runs and letter.dag_id in desk.dags:
            desk.write()
            self.loader.load(runs.by_ids(desk.tx, [letter.dag_run_id]))
        return desk.runs.get(letter.dag_run_id)

    def _rescue(self, peers: Mapping[int, float]) -> None:
        """A dead scheduler's tasks died with it. A silent one's may still be running, so they get much longer."""
        desk = self.desk
        patience = desk.settings.get_float("scheduler", "task_instance_heartbeat_timeout")
        for instance in desk.admission.holders():
            if instance.state in LAUNCHED and instance.job_id and peers.get(instance.job_id, patience) >= patience:
                with desk.about(instance.dag_id):
                    reason = f"The scheduler that ran it, on {instance.hostname}, is gone"
                    self.tasks.lose(desk.runs[instance.dag_run_id], instance, reason)

    def _time_is_up(self, due: OwnedDag | OwnedRun | Instance) -> None:
        if isinstance(due, OwnedDag):
            self.desk.review(due)
        elif isinstance(due, Instance):
            with self.desk.about(due.dag_id):
                self.tasks.time_is_up(self.desk.runs[due.dag_run_id], due)
        else:
            with self.desk.about(due.run.dag_id):
                self.progress.time_out(due)

"""Give free slots to scheduled instances: this scheduler's own slots, its workers', and those of its peers."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial

from airlane.engine import tries
from airlane.executors.base import Executor
from airlane.executors.local import Launch, LocalExecutor
from airlane.model.inbox import SHARDS, Reported
from airlane.model.jobs import TaskJob
from airlane.model.offers import Assignment, Ticket
from airlane.model.runs import Instance
from airlane.scheduler import records
from airlane.scheduler.desk import Desk, OwnedRun
from airlane.scheduler.dispatch import Dispatcher
from airlane.scheduler.offers import Offers
from airlane.store import offers, scheduling

MAX_KNOWN_BYTES = 64 * 1024  # of upstream results in one job
OPEN_TO_PEERS = 4  # unclaimed offers for each local executor: few, since they go ahead of all that is scheduled later


class Slots:
    def __init__(self, desk: Desk, dispatcher: Dispatcher, made: Offers) -> None:
        self.desk, self.dispatcher, self.offers = desk, dispatcher, made
        self._free: dict[Executor, int] = {}  # here, for a local executor
        self._prepared: dict[Executor, set[str]] = {}
        self._is_cold = True

    def taken(self, executor: Executor) -> int:
        if isinstance(executor, LocalExecutor):
            return self.dispatcher.busy[executor]
        return sum(it.executor == executor.key for it in self.offers.own)

    def fill(self, has_peers: bool) -> None:
        self._free = {executor: executor.parallelism - self.taken(executor) for executor in self.desk.executors.all}
        if self.offers.all:
            self._claim_offers()
        if self.desk.admission.has_waiting():
            self._admit(has_peers)
            self.offers.publish()
            self._prepare_for_newcomers()
        elif self._is_cold and self.desk.dags:
            self._prepare_for_first_task()
        self._is_cold &= not self.desk.dags

    def account_for_claims(self, reports: Sequence[Reported], *, beat: bool) -> None:
        """As any worker would. A claim whose turn seemed to fail, but had committed, is started here too."""
        desk, dispatcher = self.desk, self.dispatcher
        if not (mine := {it.ticket for it in self.offers.all if it.claimer == dispatcher.claimer}):
            return
        for ticket in mine.intersection(Ticket(report.try_id, report.launch) for report in reports):
            offers.remove(desk.tx, ticket)
        if beat:
            offers.beat(desk.tx, mine, dispatcher.claimer)
        if unstarted := [it.try_id for it in mine if (it.try_id, it.launch) not in dispatcher.unrecorded]:
            for offer in offers.by_ids(desk.tx, unstarted):
                self._start(desk.executors.by_key[offer.executor], offer.assignment, offer.launch)

    def _prepare_for_first_task(self) -> None:
        """An idle scheduler keeps one fork server anyway. With several teams, whose it should be is a guess."""
        team = next(iter(self.desk.dags.values())).row.team
        if isinstance(executor := self.desk.executors.choose(team, None), LocalExecutor):
            self.desk.after_commit.append(partial(executor.supervisor.warm, team))

    def _prepare_for_newcomers(self) -> None:
        """A team's fork server starts while its first task waits for a slot, not once it has one."""
        for executor, free in self._free.items():
            if isinstance(executor, LocalExecutor) and free <= 0:
                teams = self.desk.admission.teams_kept_out(executor)
                new, self._prepared[executor] = teams - self._prepared.get(executor, set()), teams
                self.desk.after_commit += [partial(executor.supervisor.warm, team) for team in new]

    def _claim_offers(self) -> None:
        wanted = {it.executor for it in self.offers.all if not it.claimer}
        for executor, free in self._free.items():
            if isinstance(executor, LocalExecutor) and executor.key in wanted and free > 0:
                for offer in offers.claim_oldest(self.desk.tx, executor.key, free, self.dispatcher.claimer):
                    self._free[executor] -= 1
                    self._start(executor, offer.assignment, offer.launch)

    def _admit(self, has_peers: bool) -> None:
        desk = self.desk
        unclaimed = Counter(it.executor for it in self.offers.own if not it.claimer)
        room: dict[Hashable, int] = {
            executor: max(free, 0)
            + (
                max(OPEN_TO_PEERS - unclaimed[executor.key], 0)
                if has_peers and isinstance(executor, LocalExecutor)
                else 0
            )
            for executor, free in self._free.items()
        }
        occupied = self.dispatcher.live.keys() | {(it.dag_run_id, it.task_id, it.map_index) for it in self.offers.own}
        others = [shard for shard in range(SHARDS) if shard not in desk.shards]
        elsewhere = scheduling.used_in(desk.tx, others, scheduling.pools(desk.tx, lock=True)) if others else {}
        desk.admission.used.update(elsewhere)
        for instance in desk.admission.admit(room):
            if (instance.dag_run_id, instance.task_id, instance.map_index) in occupied:
                desk.admission.forget(instance)  # until the report of the earlier try that is being stopped
                continue
            with desk.about(instance.dag_id):
                room[self._launch(desk.runs[instance.dag_run_id], instance)] -= 1
        desk.admission.used.subtract(elsewhere)

    def _launch(self, run: OwnedRun, instance: Instance) -> Executor:
        desk, executor = self.desk, self.desk.executors.choose(run.team, instance.executor)
        if not instance.resume and (instance.try_number > 1 or instance.launches):
            desk.ledger.outdated_xcoms.append(instance)
        if isinstance(executor, LocalExecutor) and self._free[executor] > 0:
            self._free[executor] -= 1
            tries.launch(instance, self.dispatcher.job_id, self.dispatcher.claimer.hostname, desk.now)
            records.started(desk, run, instance)
            self._start(executor, _assignment(desk, run, instance), instance.launches)
        else:
            tries.offer(instance, desk.now)
            self.offers.make(instance, executor, _assignment(desk, run, instance))
        desk.note(run, instance)
        return executor

    def _start(self, executor: Executor, assignment: Assignment, number: int) -> None:
        assert isinstance(executor, LocalExecutor)
        self.desk.after_commit.append(partial(self.dispatcher.start, Launch(assignment, number), executor))


def _assignment(desk: Desk, run: OwnedRun, instance: Instance) -> Assignment:
    task = run.topology.tasks[instance.task_id]
    known = {parent: run.results[parent] for parent in task.upstream if parent in run.results}
    job = TaskJob(
        file=run.dag.row.file_of(run.run),
        run=run.run,
        attempt=run.attempt(instance, desk.now),
        resume=instance.resume,
        known_results=known if sum(map(len, known.values())) <= MAX_KNOWN_BYTES else {},
    )
    return Assignment(
        job=job, team=run.team, run_as_user=task.run_as_user, queue=instance.queue, executor_config=task.executor_config
    )

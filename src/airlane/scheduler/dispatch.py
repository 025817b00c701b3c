"""Start this scheduler's own task processes, and keep track of them."""

import os
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice

from airlane.executors.loading import Executors
from airlane.executors.local import Launch, LocalExecutor
from airlane.model.inbox import Reported
from airlane.model.jobs import Lost, Outcome
from airlane.model.offers import UNSTARTED, Claimer, Ending, ending_of
from airlane.model.runs import Instance
from airlane.scheduler.desk import Desk
from airlane.scheduler.offers import objection
from airlane.store import instances, scheduling
from airlane.store.jobs import Job

CROWD = 3 * (os.cpu_count() or 1)
STARTING_SECONDS = 0.2

Place = tuple[int, str, int]  # a run's id, a task's, and a map index


class Dispatcher:
    """It outlives any Desk, as processes outlive a failed turn."""

    def __init__(self, executors: Executors, job: Job, deliver: Callable[[Reported], None]) -> None:
        self.job_id, self.claimer = job.id, Claimer(job.presence, job.hostname)
        self.live: dict[Place, tuple[Launch, LocalExecutor]] = {}
        self.unrecorded: set[tuple[str, int]] = set()  # launches whose ends are not yet committed
        self.busy: Counter[LocalExecutor] = Counter()
        self.executors, self._deliver = executors, deliver

    @property
    def is_crowded(self) -> bool:
        """Whether far more tasks are starting than there are cores. Long ones may only be waiting, so do not count."""
        beyond = next(islice(reversed(self.live.values()), CROWD, None), None)
        return beyond is not None and time.monotonic() - beyond[0].made_at < STARTING_SECONDS

    def never_started(self, desk: Desk) -> list[Reported]:
        """Reports for the launches of a turn that seemed to fail, but had committed. Any true report comes first."""
        ending = Ending(outcome=UNSTARTED, lost=True)
        return [
            Reported(it.dag_id, it.dag_run_id, it.task_id, it.map_index, it.id, it.launches, ending)
            for it in scheduling.launched_by(desk.tx, self.job_id)
            if (it.id, it.launches) not in self.unrecorded
        ]

    def stop_unwanted(self, desk: Desk) -> None:
        """After the commit, stop the processes whose tries are no longer running. Their DAGs may be others' by now."""
        places = {
            launch.assignment.job.attempt.id: place
            for place, (launch, _) in self.live.items()
            if objection(_instance(desk, place, launch))
        }
        if not places:
            return
        stored = {instance.id: instance for instance in instances.by_ids(desk.tx, list(places))}
        for try_id, place in places.items():
            if reason := objection(stored.get(try_id)):
                desk.after_commit.append(partial(self.stop, place, reason))

    def stop(self, place: Place, reason: str) -> None:
        if place in self.live:
            launch, executor = self.live[place]
            executor.stop(launch, reason)

    def save_progress(self, desk: Desk) -> None:
        """Store what long tasks have told of themselves. Short ones tell it with their results."""
        for place, (launch, _) in self.live.items():
            if (instance := _instance(desk, place, launch)) and instance.pid != launch.pid:
                instance.pid, desk.ledger.changed[instance] = launch.pid, None
                if launch.rendered_fields:
                    desk.ledger.rendered[instance] = launch.rendered_fields

    def start(self, launch: Launch, executor: LocalExecutor) -> None:
        run, attempt = launch.assignment.job.run, launch.assignment.job.attempt
        place = (run.id, attempt.task_id, attempt.map_index)

        def on_end(result: Outcome | Lost) -> None:
            del self.live[place]
            self.busy[executor] -= 1
            ending = ending_of(result, launch.rendered_fields, launch.pid)
            self._deliver(Reported(run.dag_id, *place, attempt.id, launch.number, ending))

        self.live[place] = (launch, executor)
        self.busy[executor] += 1
        self.unrecorded.add((attempt.id, launch.number))
        executor.launch(launch, on_end)


def _instance(desk: Desk, place: Place, launch: Launch) -> Instance | None:
    """If it is on this desk, and still on that try."""
    run = desk.runs.get(place[0])
    instance = run.find(*place[1:]) if run else None
    return instance if instance and instance.id == launch.assignment.job.attempt.id else None

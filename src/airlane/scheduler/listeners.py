"""Hand announcements to their teams' sandboxes: at most once, and those about one run in order."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial

from airlane.model.inbox import Announcement
from airlane.model.jobs import CalledBack, ListenerJob, Lost, Result, reason_of
from airlane.model.requests import Caller
from airlane.worker.starting import Starter

log = logging.getLogger(__name__)

LANES = 4  # processes at once for each team, so that one team's slow listener holds up no other's
MAX_WAITING = 10_000  # in a lane


class Listeners:
    def __init__(self, supervisor: Starter, timeout: float, wake: Callable[[], None]) -> None:
        self._supervisor, self._timeout, self._wake = supervisor, timeout, wake
        self.lanes: dict[tuple[str, int], deque[ListenerJob]] = defaultdict(deque)  # the first of each is running

    def tell(self, letter: Announcement) -> None:
        job = letter.job
        waiting = self.lanes[lane := (letter.team, job.run.id % LANES if job.run else 0)]
        if len(waiting) >= MAX_WAITING:
            log.warning("Listeners are too far behind to be told of %s", job.hooks[0])
            return
        waiting.append(job)
        if len(waiting) == 1:
            self._start(lane)

    def _start(self, lane: tuple[str, int]) -> None:
        team, job = lane[0], self.lanes[lane][0]
        caller = Caller(team, job.run.dag_id, job.run.run_id) if job.run else Caller(team)
        self._supervisor.start(job, caller, on_result=partial(self._ended, lane), timeout=self._timeout)

    def _ended(self, lane: tuple[str, int], result: Result | Lost) -> None:
        job = self.lanes[lane].popleft()
        for error in result.errors if isinstance(result, CalledBack) else [reason_of(result)]:
            log.warning("A listener failed in %s: %s", " or ".join(job.hooks), error)
        if self.lanes[lane]:
            self._start(lane)
        else:
            del self.lanes[lane]
            self._wake()

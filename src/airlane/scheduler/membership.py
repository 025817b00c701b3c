"""A scheduler among others, on any host: it shows that it lives, and finds the dead. See `worker.watchdog`."""

import logging
import time
from collections.abc import Callable

from airlane.model.scope import SYSTEM
from airlane.operations.component import Component
from airlane.store import jobs
from airlane.store.backends.base import Tether
from airlane.store.database import Store
from airlane.store.jobs import Job
from airlane.store.transaction import Transaction
from airlane.worker.watchdog import Watchdog

log = logging.getLogger(__name__)

GUARD_SECONDS = 5.0  # after the last task


class Member(Component):
    def __init__(self, store: Store, on_ring: Callable[[], object]) -> None:
        super().__init__(store, "SchedulerJob", on_ring)
        self._absence = store.settings.get_float("scheduler", "disconnect_timeout")
        self._patience = store.settings.get_float("scheduler", "task_instance_heartbeat_timeout")
        self._watchdog = Watchdog()
        self._tether: Tether | None = None
        self._vouched_until = self._guarded_until = 0.0
        self._missed: dict[int, tuple[Job, float]] = {}  # each peer as it was when first found untethered, and when

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        await super().__aexit__(failure)
        self._watchdog.close()
        self._untie()

    def check_in(self) -> None:
        """Before each turn: a scheduler that may have been given up for lost must start nothing until it knows."""
        if time.monotonic() > self._vouched_until:
            self._report()

    def guard(self, has_tasks: bool) -> None:
        """After each turn. An idle scheduler saves the watchdog's memory."""
        if has_tasks:
            self._watchdog.start()
            self._guarded_until = time.monotonic() + GUARD_SECONDS
        elif not self.is_guarding:
            self._watchdog.stop()

    @property
    def is_guarding(self) -> bool:
        return time.monotonic() < self._guarded_until

    def peers(self, tx: Transaction) -> dict[int, float]:
        found = super().peers(tx)
        self._missed = {job_id: since for job_id, since in self._missed.items() if job_id in found}
        return found

    def _report(self) -> None:
        began, is_shared = time.monotonic(), not self.store.backend.is_local
        tether = self.store.tether(self.job.presence) if is_shared and not self._tether else None
        try:
            with self.store.writing(SYSTEM) as tx:
                if not jobs.hold_running(tx, self.job.id):
                    log.warning("This scheduler was given up for lost, so its tasks are killed")
                    self._watchdog.kill_all()
                jobs.beat(tx, self.job.id)
        except BaseException:
            if tether:
                tether.close()
            raise
        if tether:
            self._tether = tether
            self._loop.add_reader(tether.descriptor, self._on_cut)
            self._watchdog.share(tether.descriptor)
        if is_shared:
            self._watchdog.renew(began, self._absence, max(self._patience, 2 * self.period))
        self._vouched_until = began + 2 * self.period

    def _is_dead(self, tx: Transaction, job: Job, silence: float) -> bool:
        if super()._is_dead(tx, job, silence) or silence >= self._patience:
            return True
        if tx.is_tethered(job.presence):
            self._missed.pop(job.id, None)
            return False
        now = time.monotonic()
        if job.id not in self._missed or self._missed[job.id][0] != job:
            self._missed[job.id] = job, now
        return min(now - self._missed[job.id][1], silence) >= self._absence

    def _on_cut(self) -> None:
        self._untie()
        self._missed.clear()  # if the database has restarted, the others need time to come back too
        self.on_ring()

    def _untie(self) -> None:
        if self._tether:
            self._loop.remove_reader(self._tether.descriptor)
            self._tether.close()
        self._tether, self._vouched_until = None, 0.0

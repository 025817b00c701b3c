"""The life that the scheduler, the DAG processor and the triggerer share: a job row, heartbeats, a bell, signals."""

import asyncio
import getpass
import logging
import signal
import socket
from collections.abc import Callable
from typing import Self

from airlane import metrics
from airlane.model.errors import Unavailable
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.store import jobs
from airlane.store.backends.base import Bell, Topic
from airlane.store.database import Store
from airlane.store.jobs import Job, JobType
from airlane.store.transaction import Transaction
from airlane.worker.presence import Presence, has_died

log = logging.getLogger(__name__)

# For each kind: its bell, its heartbeat's metric, and the settings for the heartbeat's period and for its silence.
KINDS: dict[JobType, tuple[Topic, str, tuple[str, str], tuple[str, str]]] = {
    "SchedulerJob": (
        "scheduler",
        "scheduler_heartbeat",
        ("scheduler", "scheduler_heartbeat_sec"),
        ("scheduler", "scheduler_health_check_threshold"),
    ),
    "TriggererJob": (
        "triggerer",
        "triggerer_heartbeat",
        ("triggerer", "job_heartbeat_sec"),
        ("triggerer", "triggerer_health_check_threshold"),
    ),
    "DagProcessorJob": (
        "processor",
        "dag_processor_heartbeat",
        ("scheduler", "job_heartbeat_sec"),
        ("dag_processor", "health_check_threshold"),
    ),
}
MISSED_BEATS = 3  # after which peers take over a job's work


class Component:
    """An async context manager. `on_ring` is called when the bell rings, and after each heartbeat in any case."""

    def __init__(
        self,
        store: Store,
        job_type: JobType,
        on_ring: Callable[[], object],
        teams: tuple[str, ...] | None = None,
        queues: tuple[str, ...] | None = None,
    ) -> None:
        self.store, self.on_ring = store, on_ring
        self.stopping = asyncio.Event()  # set by SIGTERM and SIGINT
        self._topic, self._metric, period, _ = KINDS[job_type]
        self.period = store.settings.get_float(*period)
        self._bell: Bell | None = None
        self._loop = asyncio.get_running_loop()
        self._heard_since = self._loop.time()
        self._presence = Presence(store.settings)
        with store.reading(SYSTEM) as tx:
            now = tx.now()
        self.job = Job(
            job_type=job_type,
            hostname=socket.gethostname(),
            unixname=getpass.getuser(),
            presence=self._presence.id,
            teams=teams,
            queues=queues,
            start_date=now,
            latest_heartbeat=now,
        )

    async def __aenter__(self) -> Self:
        with self.store.writing(SYSTEM) as tx:
            jobs.add(tx, self.job)
        for number in (signal.SIGTERM, signal.SIGINT):
            self._loop.add_signal_handler(number, self.stopping.set)
        self._timer = self._loop.call_soon(self._beat)
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._timer.cancel()
        self._hang_up()
        try:
            with self.store.writing(SYSTEM) as tx:
                jobs.end(tx, [self.job.id], "failed" if failure else "success")
        except Unavailable:
            self._presence.release()
        else:
            self._presence.close()

    @property
    def listening(self) -> float:
        """The seconds since its own last outage."""
        return self._loop.time() - self._heard_since

    def peers(self, tx: Transaction) -> dict[int, float]:
        """The jobs of this kind that may still live, this one too, and the seconds that each has been silent.

        Silence counts only from this job's own last outage, so that everyone has time to report after one.
        """
        now, silences = tx.now(), {self.job.id: 0.0}
        for job in jobs.running(tx, self.job.job_type):
            silence = min((now - job.latest_heartbeat).total_seconds(), self.listening)
            if job.id != self.job.id and not (self._is_dead(tx, job, silence) and jobs.give_up(tx, job)):
                silences[job.id] = silence
        return silences

    def responsive(self, peers: dict[int, float]) -> list[int]:
        return sorted(job_id for job_id, silence in peers.items() if silence < MISSED_BEATS * self.period)

    def _is_dead(self, tx: Transaction, job: Job, silence: float) -> bool:
        return has_died(tx.settings, job.hostname, job.presence)

    def _report(self) -> None:
        with self.store.writing(SYSTEM) as tx:
            jobs.beat(tx, self.job.id)

    def _beat(self) -> None:
        self._timer = self._loop.call_later(self.period, self._beat)
        try:
            self._report()
            if self._bell is None:
                self._bell = self.store.listen(self._topic)
                self._loop.add_reader(self._bell.fileno(), self._answer, self._bell)
        except Unavailable as error:
            self._heard_since = self._loop.time()
            log.warning("No heartbeat: %s", error)
            return
        for team in self.job.teams or [GLOBAL]:
            metrics.count(self._metric, team)
        self.on_ring()

    def _answer(self, bell: Bell) -> None:
        try:
            bell.drain()
        except Unavailable:
            self._hang_up()
        self.on_ring()

    def _hang_up(self) -> None:
        if self._bell is not None:
            self._loop.remove_reader(self._bell.fileno())
            self._bell.close()
            self._bell = None


def is_healthy(tx: Transaction, job: Job) -> bool:
    silence = (tx.now() - job.latest_heartbeat).total_seconds()
    patience = tx.settings.get_float(*KINDS[job.job_type][3])
    return job.state == "running" and silence < patience and not has_died(tx.settings, job.hostname, job.presence)

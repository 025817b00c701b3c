"""The supervisor's hold on a parent that is warm for one DAG file."""

import asyncio
import signal
import time
from collections.abc import Callable

from airlane.model.jobs import DagFile
from airlane.sandbox import wire
from airlane.sandbox.stamps import Stamp, stamp
from airlane.worker.parents import Parent, ids

MAX_FILES = 2000  # each is looked at before every job
IDLE_SECONDS = (4.0, 600.0)  # the least and the most that it stays without a job
IDLE_FACTOR = 150  # between those, this many times what it saves a task


class WarmParent(Parent):
    def __init__(
        self,
        server: Parent,
        file: DagFile,
        libraries: tuple[str, ...] | None,
        on_unrepeatable: Callable[[wire.Unrepeatable], None],
    ) -> None:
        super().__init__()
        self.id, self.is_ready = next(ids), False
        self.patience = IDLE_SECONDS[1]
        self.settled = asyncio.Event()  # it is ready, or never will be
        self._server, self._on_unrepeatable = server, on_unrepeatable
        self._stamps: dict[str, Stamp | None] = {}
        self._day = _today()
        server.channel.send(wire.Warm(self.id, file, libraries), [self.channel.far_end])

    def is_current(self) -> bool:
        """A library may have noted the date, which importing it twice does not show."""
        return self._day == _today() and all(stamp(path) == seen for path, seen in self._stamps.items())

    def hang_up(self) -> None:
        self.is_retired = True
        self.settled.set()
        self.channel.close()
        self._server.channel.send(wire.Signal(self.id, signal.SIGKILL))  # it may be stuck in the user's code

    def abandon(self, how: str) -> None:
        self.channel.drain()
        self.channel.close()
        self.settled.set()
        super().abandon(how)

    def _on_report(self, report: wire.Report) -> None:
        if isinstance(report, wire.Unrepeatable):
            self._on_unrepeatable(report)
        elif not isinstance(report, wire.Ready):
            super()._on_report(report)
        elif len(report.stamps) > MAX_FILES:
            self.hang_up()
        else:
            self._stamps, self.is_ready = report.stamps, True
            self.patience = max(IDLE_SECONDS[0], min(IDLE_SECONDS[1], IDLE_FACTOR * report.saving))
            self.settled.set()
            self.fork_spare()


def _today() -> tuple[int, int]:
    return time.localtime().tm_yday, time.gmtime().tm_yday

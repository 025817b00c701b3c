"""Run a sandbox for each file whose turn it is."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from airlane import metrics
from airlane.config import Settings
from airlane.model.errors import Invalid
from airlane.model.jobs import Lost, Parsed, ParseJob, Result, reason_of
from airlane.model.requests import Caller
from airlane.model.scope import GLOBAL
from airlane.processor.slots import PATIENCE, SLOW, Slots, Urgency
from airlane.processor.tracking import LEAST_GAP, Source
from airlane.worker.sandbox import Sandbox
from airlane.worker.supervisor import Supervisor

RUSH = 20  # files waiting
FAR = 100  # files that wait for their first parse
SKIPS_PER_TURN = 100  # files that prove to need no sandbox, before the event loop gets a turn


@dataclass(slots=True)
class _Running:
    sandbox: Sandbox
    code: bytes
    began: float
    began_ns: int
    is_watched: bool
    again: Urgency | None = None  # if it must be parsed once more when this is over
    is_abandoned: bool = False


class Parser:
    def __init__(self, settings: Settings, supervisor: Supervisor) -> None:
        size = settings.get_int("dag_processor", "parsing_processes")
        if size < 1:
            raise Invalid(f"[dag_processor] parsing_processes must be at least 1, not {size}")
        self._slots = Slots[Source](size, partial(settings.get_float, "core", "weight"))
        self._timeout = partial(settings.get_float, "dag_processor", "dag_file_processor_timeout")
        self._supervisor = supervisor
        self._running: dict[Source, _Running] = {}
        self._unparsed: set[Source] = set()
        self._loop = asyncio.get_running_loop()
        self._next_turn: asyncio.Handle | None = None
        self._busy_since = 0.0
        self._is_closed = False
        self.idle = asyncio.Event()
        self.idle.set()

    def parse(self, source: Source, urgency: Urgency) -> None:
        if self.idle.is_set():
            self._busy_since = self._loop.time()
            self.idle.clear()
        if (running := self._running.get(source)) is None:
            self._slots.add(source.team, source, urgency)
            if not source.parsed_at:
                self._unparsed.add(source)
        elif running.again is not Urgency.SAVED:
            running.again = urgency
        self._turn_after(0)

    def waiting(self, team: str) -> int:
        return self._slots.waiting(team)

    def has_far_to_go(self) -> bool:
        return len(self._unparsed) > FAR

    def close(self) -> None:
        self._is_closed = True
        for running in self._running.values():
            self._abandon(running, "the DAG processor is stopping")

    def _turn_after(self, delay: float) -> None:
        if self._next_turn:
            self._next_turn.cancel()
        self._next_turn = self._loop.call_later(delay, self._turn) if delay else self._loop.call_soon(self._turn)

    def _turn(self) -> None:
        if self._is_closed:
            return
        now = self._loop.time()
        for source, running in self._running.items():
            if (running.again is Urgency.SAVED or source.is_gone) and now - running.began > SLOW:
                self._abandon(running, "its file has changed")
        for _ in range(SKIPS_PER_TURN):
            if (chosen := self._slots.take(now)) is None:
                break
            if not self._start(chosen):
                self._slots.release(chosen)
        else:
            self._turn_after(0)
            return
        if not self._slots.is_idle:
            self._turn_after(PATIENCE / 2)  # the rules change as parses grow old
        elif not self.idle.is_set():
            self.idle.set()
            metrics.gauge("dag_processing.total_parse_time", now - self._busy_since, GLOBAL)

    def _start(self, source: Source) -> bool:
        self._unparsed.discard(source)
        if source.timer:
            source.timer.cancel()
        if source.is_gone:
            return False
        began_ns = time.time_ns()
        try:
            code, nothing = source.tracker.finder.source(source.file.path), Parsed(depends_on=())
        except Invalid as refusal:
            code, nothing = None, Parsed(error=str(refusal))
        if code is None:
            source.tracker.parsed(source, nothing, began_ns)
            return False
        done = partial(self._finish, source)
        # Finding out what a file depends on takes half as long again, so in a rush it is left to a second parse.
        # After a restart there is no rush: the DAGs are in the database.
        is_rushed = source.is_new and self._slots.waiting(source.team) > RUSH
        job, caller = ParseJob(source.file, watch=not is_rushed), Caller(source.team)
        sandbox = self._supervisor.start(job, caller, on_result=done, timeout=self._timeout(source.team) or None)
        self._running[source] = _Running(sandbox, code, self._loop.time(), began_ns, job.watch)
        metrics.count("dag_processing.processes", source.team, action="start", file_path=source.file.path)
        return True

    def _abandon(self, running: _Running, reason: str) -> None:
        if not running.is_abandoned:
            running.is_abandoned = True
            running.sandbox.stop(reason, grace=1)

    def _finish(self, source: Source, result: Result | Lost) -> None:
        running = self._running.pop(source)
        self._slots.release(source)
        if not running.is_abandoned and not source.is_gone:
            seconds = self._loop.time() - running.began
            parsed = result if isinstance(result, Parsed) else Parsed(error=self._explain(source, result))
            source.is_slow = seconds > SLOW
            source.tracker.parsed(source, parsed, running.began_ns, running.code, seconds)
            if not running.is_watched and source.is_read and not source.is_slow:
                source.tracker.parse_again(source, LEAST_GAP)
            name = PurePath(source.file.path).stem
            metrics.timing("dag_processing.last_duration", seconds, source.team, file_name=name)
        metrics.count("dag_processing.processes", source.team, -1, action="finish", file_path=source.file.path)
        if running.again is not None:
            self._slots.add(source.team, source, running.again)
        self._turn_after(0)

    def _explain(self, source: Source, result: Result | Lost) -> str:
        if isinstance(result, Lost) and result.timed_out:
            metrics.count("dag_processing.processor_timeouts", source.team, file_path=source.file.path)
            limit = f"{self._timeout(source.team):g} s, the limit of [dag_processor] dag_file_processor_timeout"
            return f"Parsing {source.file.path} timed out after {limit}.\n{result.reason}"
        return f"Parsing {source.file.path} did not finish: {reason_of(result)}"

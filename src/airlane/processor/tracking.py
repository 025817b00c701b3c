"""Follow one bundle's files, and say when each must be parsed."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from airlane.bundles.base import Bundle
from airlane.config import Settings
from airlane.model.errors import AirlaneError, Invalid
from airlane.model.jobs import DagFile, Parsed
from airlane.processor.discovery import Finder, Listing
from airlane.processor.fetching import Fetcher
from airlane.processor.slots import Urgency
from airlane.processor.watching import Watcher
from airlane.sandbox.stamps import CLOCK_STEP_NS, Stamp, inode, stamp

log = logging.getLogger(__name__)

SETTLE = 0.05  # saving a file is often several steps, such as moving the old one away
MAX_INPUTS = 10_000
NOT_YET = "it has not been fetched yet"
WHOLE = "."  # the path of an error that is the whole bundle's
LEAST_GAP = 1.0  # between scans on the timer, and between parses on the mere chance that a file has changed


class Reading(NamedTuple):
    """What came of a file, before anything in it is trusted."""

    team: str
    file: DagFile
    parsed: Parsed | None  # None if it is unchanged in the file's new bundle version
    code: bytes = b""
    seconds: float = 0

    @property
    def place(self) -> tuple[str, str]:
        return self.file.bundle, self.file.path


@dataclass(eq=False, slots=True)
class Source:
    """A file that may define DAGs."""

    tracker: "Tracker"
    file: DagFile
    stamp: Stamp | None
    inputs: dict[str, Stamp | None] | None = field(default_factory=dict)  # None if no parse tells what the next gives
    has_dags: bool = False
    is_read: bool = False  # whether its last reading is of its present stamp and inputs
    is_slow: bool = False
    warnings: tuple[str, ...] = ()  # Python's, from its last parse
    parsed_at: float = 0
    timer: asyncio.TimerHandle | None = None

    @property
    def team(self) -> str:
        return self.tracker.bundle.team

    @property
    def is_new(self) -> bool:
        return not self.parsed_at and self.file.path not in self.tracker.known

    @property
    def is_gone(self) -> bool:
        return self.tracker.sources.get(self.file.path) is not self


class Tracker:
    """`known` are the paths that the database has DAGs or errors for."""

    def __init__(
        self,
        settings: Settings,
        bundle: Bundle,
        known: set[str],
        parse: Callable[[Source, Urgency], None],
        record: Callable[[Reading], None],
        fetcher: Fetcher | None = None,
    ) -> None:
        self.bundle, self.finder = bundle, Finder(settings, bundle.folder, bundle.team)
        self.sources: dict[str, Source] = {}
        self.fetcher = fetcher
        self._version: str | None = None  # of a fetched bundle's folder
        self._steady_since_ns: float = 0  # a parse that began earlier may have seen parts of two versions
        self.known, self._parse, self._record = known, parse, record
        self._interval = settings.get_float("dag_processor", "min_file_process_interval", bundle.team)
        self._problems: dict[str, str] = {}
        self._loop = asyncio.get_running_loop()
        self._stirred = asyncio.Event()
        self._touched_modules: set[str] = set()
        self._watched_root: int | None = None
        self._is_first = True
        self._is_following = False  # otherwise a file is parsed only when asked
        self._complaint = NOT_YET  # which needs no warning

    async def follow(self, watcher: Watcher) -> None:
        self._is_following = True
        period = max(LEAST_GAP, min(self.bundle.refresh_interval, self._interval))
        while True:
            self._stirred.clear()
            began = self._loop.time()
            await self.scan(watcher)
            await asyncio.sleep(min(self._loop.time() - began, 0.5))  # a folder that never rests must not take a core
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._stirred.wait(), period)
                await asyncio.sleep(SETTLE)

    async def scan(self, watcher: Watcher | None = None) -> None:
        touched, self._touched_modules = self._touched_modules, set()
        if self.fetcher is None:  # a saved file need not wait for the listing of thousands of others
            saved = {path: stamp(f"{self.bundle.folder.root}/{path}") for path in touched & self.sources.keys()}
            self._parse_changed({path: found for path, found in saved.items() if found}, {})
        unfetched = {WHOLE: self.fetcher.error} if self.fetcher and self.fetcher.error else {}
        try:
            version = await self._unpack()
            inputs = {path for source in self.sources.values() for path in source.inputs or ()}
            listing, stamps = await asyncio.to_thread(self._look, watcher, inputs)
        except AirlaneError as error:  # it may be only unmounted, so its DAGs stay
            self._note_problems(self._problems | unfetched)
            if self._complaint != str(error):
                log.warning("The bundle %r cannot be read: %s", self.bundle.name, error)
            self._complaint, self._is_first = str(error), False
            return
        listing.problems.update(unfetched)
        self._forget_missing(listing)
        self._note_problems(listing.problems)
        self._parse_changed(listing.files, stamps)
        if self._steady_since_ns == math.inf:
            self._enter(version)
        if any(path not in self.sources or not self.sources[path].has_dags for path in touched):
            self._parse_unpredictable()
        self._complaint, self._is_first = "", False

    def stir(self) -> None:
        self._stirred.set()

    def check_root(self) -> None:
        """No watch tells of the folder itself appearing, or of its link being turned to another."""
        if self._root_identity() != self._watched_root:
            self._stirred.set()

    def reparse(self, path: str | None) -> None:
        """One file, or all."""
        self._stirred.set()
        if self.fetcher:
            self.fetcher.wanted.set()
        if path is None:
            for source in self.sources.values():
                self._parse(source, Urgency.ROUTINE)
        elif path in self.sources:
            self._parse(self.sources[path], Urgency.SAVED)

    def parsed(self, source: Source, parsed: Parsed, began_ns: int, code: bytes = b"", seconds: float = 0) -> None:
        source.is_read = began_ns >= self._steady_since_ns
        if not source.is_read:
            if self._steady_since_ns == math.inf:
                source.stamp = None  # so that the scan which is under way has it parsed
            else:
                self._parse(source, Urgency.ROUTINE)
            return
        self._report(source.file.path, parsed, code, seconds)
        for warning in set(parsed.warnings).difference(source.warnings):
            log.warning("%s in the bundle %r: %s", source.file.path, self.bundle.name, warning)
        source.warnings = parsed.warnings
        source.parsed_at, source.has_dags = self._loop.time(), bool(parsed.graphs)
        depends_on = parsed.depends_on
        if depends_on is None or len(depends_on) > MAX_INPUTS:
            self.parse_again(source)
            return
        itself = f"{source.file.root}/{source.file.path}"
        source.inputs = {path: stamp(path) for path in depends_on if path != itself}
        window = range(began_ns - CLOCK_STEP_NS, time.time_ns())
        if self._is_following and any(found and found.changed_ns in window for found in source.inputs.values()):
            self._parse(source, Urgency.SAVED)  # it may have read that file before the change

    def parse_again(self, source: Source, within: float = math.inf) -> None:
        """After `min_file_process_interval` at most, since more than its inputs may decide what it gives."""
        source.inputs = None
        self._parse_at(source, source.parsed_at + min(within, self._interval))

    def _report(self, path: str, parsed: Parsed, code: bytes = b"", seconds: float = 0) -> None:
        if parsed.graphs or parsed.error is not None:
            self.known.add(path)
        elif path in self.known:
            self.known.remove(path)
        else:
            return
        self._record(Reading(self.bundle.team, self._file(path, self._version), parsed, code, seconds))

    async def _unpack(self) -> str | None:
        """Only the files that differ are written, so the rest need no parsing and their paths stay the same."""
        if self.fetcher is None:
            return None
        if (version := await self.fetcher.latest()) is None:
            raise Invalid(NOT_YET)
        if version != self._version or self._steady_since_ns == math.inf or self._root_identity() is None:
            self._steady_since_ns = math.inf
            await self.fetcher.unpack(version)
        return version

    def _enter(self, version: str | None) -> None:
        """A DAG goes on to a bundle version only when it is known what its file gives there."""
        self._version, self._steady_since_ns = version, time.time_ns()
        for path, source in self.sources.items():
            if source.inputs is None:
                self._parse(source, Urgency.SLOW if source.is_slow else Urgency.ROUTINE)
            elif source.is_read and source.has_dags:
                self._record(Reading(self.bundle.team, self._file(path, version), None))

    def _look(self, watcher: Watcher | None, inputs: Iterable[str]) -> tuple[Listing, dict[str, Stamp | None]]:
        self._watched_root = self._root_identity()
        if watcher:
            watcher.watch(self.bundle.folder.root, self._hear)
        return self.finder.scan(), {path: stamp(path) for path in inputs}

    def _root_identity(self) -> int | None:
        return inode(str(self.bundle.folder.root))

    def _hear(self, path: str) -> None:
        if path.endswith(".py"):
            self._touched_modules.add(path)
        self._stirred.set()

    def _file(self, path: str, version: str | None = None) -> DagFile:
        return DagFile(self.bundle.name, str(self.bundle.folder.root), path, version)

    def _forget_missing(self, listing: Listing) -> None:
        for path in self.sources.keys() - listing.files.keys():
            del self.sources[path]
        for path in self.known - listing.files.keys() - listing.problems.keys():
            if not path.startswith(listing.unseen):
                self._report(path, Parsed())

    def _note_problems(self, problems: dict[str, str]) -> None:
        for path, problem in problems.items() - self._problems.items():
            self._report(path, Parsed(error=problem))
        self._problems = problems

    def _parse_changed(self, files: dict[str, Stamp], stamps: dict[str, Stamp | None]) -> None:
        """The latest saved first."""
        changed = []
        for path, found in files.items():
            if (source := self.sources.get(path)) is None:
                source = self.sources[path] = Source(self, self._file(path), None)
            if source.stamp != found or any(stamps.get(it, was) != was for it, was in (source.inputs or {}).items()):
                source.stamp, source.inputs, source.is_slow, source.is_read = found, {}, False, False
                changed.append((found.changed_ns, path))
        # Hundreds at once are a start or a deployment, which must not keep the next file saved by hand waiting.
        urgency = Urgency.ROUTINE if self._is_first or len(changed) > 100 else Urgency.SAVED
        for _, path in sorted(changed, reverse=True):
            self._parse(self.sources[path], urgency)

    def _parse_unpredictable(self) -> None:
        """A module has changed, and any file whose inputs are unknown may import it."""
        for source in self.sources.values():
            if source.inputs is None and not source.is_slow:
                self._parse_at(source, source.parsed_at + LEAST_GAP)

    def _parse_at(self, source: Source, when: float) -> None:
        if source.timer:
            source.timer.cancel()
        if self._is_following:
            urgency = Urgency.SLOW if source.is_slow else Urgency.ROUTINE
            source.timer = self._loop.call_at(when, self._parse, source, urgency)

"""Store readings in batches, off the event loop, and keep them through an outage."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from importlib.util import decode_source

from airlane.config.executors import executor_names
from airlane.model.errors import Conflict, Unavailable
from airlane.model.graph import MAX_DAGS
from airlane.model.scope import SYSTEM
from airlane.processor.recording import Finding, Recorded, record
from airlane.processor.tracking import Reading
from airlane.processor.vetting import vet
from airlane.store.database import Store
from airlane.store.parsing import Place

log = logging.getLogger(__name__)

MAX_FILES = 200  # in a transaction, which on SQLite keeps the scheduler waiting
GATHER = 0.1  # after a batch, so that a busy spell takes few transactions
MOST_GATHERS = 5  # in a row, while many more files are to come
RETRY = 1.0


class Writer:
    def __init__(
        self, store: Store, on_recorded: Callable[[Recorded], None], is_more_coming: Callable[[], bool] = bool
    ) -> None:
        self._store, self._on_recorded, self._is_more_coming = store, on_recorded, is_more_coming
        self._executors = executor_names(store.settings)
        self._pending: dict[Place, Reading] = {}  # a later reading of a file replaces the one that waits
        self._has_work = asyncio.Event()
        self.idle = asyncio.Event()
        self.idle.set()

    def add(self, reading: Reading) -> None:
        if reading.parsed is None and (waiting := self._pending.get(reading.place)):
            reading = waiting._replace(file=reading.file)
        self._pending[reading.place] = reading
        self._has_work.set()
        self.idle.clear()

    async def run(self) -> None:
        while await self._has_work.wait():
            batch = self._next_batch()
            try:
                outcomes = await asyncio.to_thread(self._write, batch)
            except Unavailable as error:
                log.warning("Parsed files wait for the database: %s", error)
                await asyncio.sleep(RETRY)
                continue
            for reading in batch:
                if self._pending[reading.place] is reading:
                    del self._pending[reading.place]
            for recorded in outcomes:
                self._on_recorded(recorded)
            if not self._pending:
                self._has_work.clear()
                self.idle.set()
            for waited in range(MOST_GATHERS):
                if len(self._pending) >= MAX_FILES or (waited and not self._is_more_coming()):
                    break
                await asyncio.sleep(GATHER)

    def _next_batch(self) -> list[Reading]:
        batch, dags = [], 0
        for reading in self._pending.values():
            batch.append(reading)
            dags += len(reading.parsed.graphs) if reading.parsed else 0
            if len(batch) == MAX_FILES or dags >= MAX_DAGS:
                break
        return batch

    def _write(self, batch: Sequence[Reading]) -> list[Recorded]:
        """If the batch fails, each file is stored alone, and one that cannot be gets an import error."""
        try:
            return [self._record([self._examine(reading) for reading in batch])]
        except Unavailable:
            raise
        except Exception as error:
            if len(batch) > 1:
                return [recorded for reading in batch for recorded in self._write([reading])]
            log.exception("Cannot store %s", batch[0].file.path)
            reason = f"What this file defines cannot be stored: {type(error).__name__}: {error}"
            return [self._record([Finding(batch[0].team, batch[0].file, errors=[reason])])]

    def _examine(self, reading: Reading) -> Finding:
        team, file, parsed, code, seconds = reading
        if parsed is None:
            return Finding(team, file, is_unchanged=True)
        dags, errors = vet(parsed.graphs, team, self._executors)
        if parsed.error is not None:
            errors.insert(0, parsed.error)
        if errors:
            log.warning("%s in the bundle %r has an import error", file.path, file.bundle)
        return Finding(team, file, dags, errors, decode_source(code) if dags else "", seconds, parsed.heard)

    def _record(self, findings: Sequence[Finding]) -> Recorded:
        try:
            return self._commit(findings)
        except Conflict:  # another processor has just stored one of these DAGs, which this one can now see
            return self._commit(findings)

    def _commit(self, findings: Sequence[Finding]) -> Recorded:
        with self._store.writing(SYSTEM) as tx:
            return record(tx, findings)

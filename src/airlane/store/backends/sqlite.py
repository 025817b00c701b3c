"""SQLite: a write-ahead log, a file lock that writers queue on, and named pipes for bells."""

import contextlib
import errno
import fcntl
import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Connection, Executable, QueuePool, Table, create_engine
from sqlalchemy.dialects.sqlite import insert

from airlane.model.errors import Invalid, Unavailable
from airlane.model.values import new_id
from airlane.store.backends import on_conflict
from airlane.store.backends.base import Backend, Bell, Topic, Values

PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA mmap_size=2147418112"


class Sqlite(Backend):
    is_local = True

    def __init__(self, url: URL) -> None:
        if not url.database or url.database == ":memory:":
            raise Invalid("[database] sql_alchemy_conn must name a file: the components share the database")
        if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
            raise Invalid(
                f"Airlane needs SQLite 3.35 or newer, and this Python has {sqlite3.sqlite_version}: "
                "install it with `uv tool install --managed-python`, or use PostgreSQL"
            )
        self._path = Path(url.database).absolute()
        self._folder = self._path.with_name(f"{self._path.name}-signals")
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)

    def insert_new(self, connection: Connection, table: Table, row: Values) -> int | None:
        return connection.execute(_insert_new(table), row).scalar()

    def write_rows(self, connection: Connection, table: Table, rows: Sequence[Values], replace: bool) -> None:
        connection.execute(_insert(table, tuple(rows[0]), replace), rows)

    def _connect(self) -> sqlite3.Connection:
        try:
            if not self._path.exists():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(0o600)
            self._folder.mkdir(0o700, exist_ok=True)
            # Of two that switch a new file to the write-ahead log at once, SQLite fails one without waiting.
            with contextlib.nullcontext() if self._path.stat().st_size else self._alone():
                connection = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
                connection.executescript(PRAGMAS)
        except (OSError, sqlite3.DatabaseError) as error:
            reason = getattr(error, "strerror", error)
            raise Unavailable(
                f"The database {self._path} cannot be opened for writing: {reason}. Check the permissions and the free "
                "space there, or name another place in AIRFLOW_HOME or [database] sql_alchemy_conn"
            ) from error
        return connection

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        """SQLite's own wait for the write lock sleeps and retries; the kernel's wakes the next writer at once."""
        lock = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        finally:
            os.close(lock)

    def reading(self) -> Connection:
        return self.engine.connect()

    @contextlib.contextmanager
    def writing(self, topics: Collection[Topic]) -> Iterator[Connection]:
        with self.engine.connect() as connection, self._alone(), connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
        for topic in topics:
            self._ring(topic)

    def _ring(self, topic: Topic) -> None:
        for name in os.listdir(self._folder):
            if name.startswith(topic):
                try:
                    with open(os.open(self._folder / name, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                        pipe.write(b".")
                except OSError as error:
                    if error.errno == errno.ENXIO:  # its listener was killed
                        (self._folder / name).unlink(missing_ok=True)

    def listen(self, topic: Topic) -> Bell:
        return _Pipe(self._folder / f"{topic}-{new_id()}")

    def lock_schema(self, connection: Connection) -> None:
        """Every writer is already alone."""


@cache
def _insert_new(table: Table) -> Executable:
    return on_conflict.skip(insert(table))


@cache
def _insert(table: Table, names: tuple[str, ...], replace: bool) -> Executable:
    statement = insert(table)
    return on_conflict.replace(statement, names) if replace else statement


class _Pipe(Bell):
    def __init__(self, path: Path) -> None:
        draft = path.with_name(f".{path.name}")  # a pipe that nobody reads yet would be taken for abandoned
        os.mkfifo(draft, 0o600)
        self._fd = os.open(draft, os.O_RDWR | os.O_NONBLOCK)
        self._path = draft.rename(path)

    def fileno(self) -> int:
        return self._fd

    def drain(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.read(self._fd, 65536)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._fd)

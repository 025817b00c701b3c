"""What PostgreSQL and MySQL have in common: a pool of connections that a restart of the server does not spoil."""

import select
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import URL, Engine, ExceptionContext, create_engine, event, exc
from sqlalchemy.pool import ConnectionPoolEntry

from airlane.config import Settings

PATIENCE = 30  # seconds that a frozen client keeps its locks, and that a vanished server keeps a client waiting
TRUSTED_SECONDS = 1.0  # for which a connection that has just worked needs no ping
READ_ONLY_STATE, READ_ONLY_MYSQL = "25006", 1290


def pooled_engine(url: URL, settings: Settings, fileno: Callable[[Any], int], **options: Any) -> Engine:
    engine = create_engine(
        url,
        pool_size=settings.get_int("database", "sql_alchemy_pool_size"),
        max_overflow=settings.get_int("database", "sql_alchemy_max_overflow"),
        pool_use_lifo=True,
        hide_parameters=True,
        **options,
    )

    @event.listens_for(engine, "checkin")
    def note_time(_: Any, entry: ConnectionPoolEntry) -> None:
        entry.info["rested_since"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def replace_if_dead(connection: Any, entry: ConnectionPoolEntry, _: Any) -> None:
        """Unlike `pool_pre_ping`, this costs a busy process no round trip: a server that stops also hangs up."""
        now = time.monotonic()
        if now - entry.info.get("rested_since", now) > TRUSTED_SECONDS or is_readable(fileno(connection)):
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise exc.DisconnectionError from error

    @event.listens_for(engine, "handle_error")
    def leave_a_replica(context: ExceptionContext) -> None:
        """After a failover the old primary may stay up, and only new connections reach its successor."""
        error = context.original_exception
        if getattr(error, "sqlstate", None) == READ_ONLY_STATE or error.args[:1] == (READ_ONLY_MYSQL,):
            context.is_disconnect = True

    return engine


def is_readable(fd: int, within: float = 0.0) -> bool:
    watch = select.poll()
    watch.register(fd, select.POLLIN)
    return bool(watch.poll(1000 * within))

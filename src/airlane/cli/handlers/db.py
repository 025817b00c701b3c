"""`db`, but for `clean`."""

import contextlib
import time

from airlane.cli.output import confirm, say
from airlane.cli.session import Session
from airlane.model.errors import Unavailable
from airlane.store.database import REVISION, Store
from airlane.store.reset import drop_tables


def migrate(session: Session) -> None:
    migrate_quietly(session)
    say("The database is up to date")


def migrate_quietly(session: Session) -> None:
    with contextlib.closing(Store(session.settings)) as store:
        if store.revision() != REVISION:
            from airlane.store import migrate  # Alembic is slow to load

            migrate.migrate(store)


def reset(session: Session, yes: bool, skip_init: bool) -> None:
    confirm("Delete every run, variable, connection, pool and team?", yes)
    with contextlib.closing(Store(session.settings)) as store:
        drop_tables(store)
    if not skip_init:
        migrate(session)


def check(session: Session, retry: int, retry_delay: int) -> None:
    with contextlib.closing(Store(session.settings)) as store:
        for retries_left in range(retry, -1, -1):
            try:
                store.revision()
                break
            except Unavailable as error:
                if not retries_left:
                    raise
                say(f"{error}. Trying again in {retry_delay} s")
                time.sleep(retry_delay)
    say("The database answers")


def check_migrations(session: Session, migration_wait_timeout: int) -> None:
    deadline = time.monotonic() + migration_wait_timeout
    with contextlib.closing(Store(session.settings)) as store:
        while store.revision() != REVISION and time.monotonic() < deadline:
            time.sleep(1)
        store.check_revision()

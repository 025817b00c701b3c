"""The way into the database: `with store.writing(scope) as tx`."""

import contextlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

from cryptography.fernet import Fernet, MultiFernet
from sqlalchemy import exc, inspect, make_url

from airlane.config import Settings
from airlane.model.errors import Conflict, Invalid, Unavailable
from airlane.model.scope import Scope
from airlane.store.backends.base import Backend, Bell, Tether, Topic
from airlane.store.transaction import Transaction

REVISION = "0001"  # the latest migration
VERSION_TABLE = "airlane_version"
LIMIT_EXCEEDED = "54"  # a class of SQLSTATE that drivers report like an outage, though no retry can succeed
NO_PRIVILEGE = "42501"
ADVICE = {
    ("SQLITE_FULL", "SQLITE_IOERR"): ". Check the free space on its disk",  # a full disk gives either
    ("SQLITE_READONLY",): ". Check the permissions of the file that [database] sql_alchemy_conn names, and its folder",
}


class Store:
    """Safe to share between threads. An outage raises Unavailable, and a broken constraint Conflict."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.backend = _backend(settings)

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """A store whose tables are those of this release."""
        store = cls(settings)
        store.check_revision()
        return store

    def check_revision(self) -> None:
        if self.revision() != REVISION:
            raise Invalid("The database is not set up for this release: run `airlane db migrate`")

    def revision(self) -> str | None:
        """None if no migration has finished. Raises Invalid if this release must not touch it."""
        with _translated(), self.backend.reading() as connection:
            tables = inspect(connection).get_table_names()  # at one instant, as a migration may be under way
            if VERSION_TABLE in tables:
                found: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
                if found and found > REVISION:
                    raise Invalid(f"The database is from a newer Airlane (format {found}): upgrade Airlane")
                return found
            if "dag_run" in tables:
                raise Invalid(
                    "[database] sql_alchemy_conn names Apache Airflow's database, which Airlane never writes to: "
                    "give Airlane an empty database of its own"
                )
        return None

    @cached_property
    def cipher(self) -> MultiFernet:
        try:
            return cipher_of(self.settings.fernet_keys())
        except ValueError:
            raise Invalid(
                f"{self.settings.fernet_source()} must hold keys of 32 bytes in base64: "
                "put the right one back or, if no secret is stored yet, make one with `openssl rand -base64 32`"
            ) from None

    @contextlib.contextmanager
    def reading(self, scope: Scope) -> Iterator[Transaction]:
        """Each statement sees what was committed before it."""
        with _translated(), self.backend.reading() as connection:
            yield Transaction(connection, self.backend, scope, self.settings, self.cipher)

    @contextlib.contextmanager
    def writing(self, scope: Scope) -> Iterator[Transaction]:
        """Keep it short, and never nest it: on SQLite there is one writer at a time."""
        topics: set[Topic] = set()
        with _translated(), self.backend.writing(topics) as connection:
            tx = Transaction(connection, self.backend, scope, self.settings, self.cipher)
            tx.topics = topics
            yield tx

    def listen(self, topic: Topic) -> Bell:
        with _translated():
            return self.backend.listen(topic)

    def tether(self, name: str) -> Tether:
        """Until it closes, `tx.is_tethered(name)` is true for everyone."""
        with _translated(), contextlib.ExitStack() as undo:
            tether = Tether(connection := self.backend.engine.connect())
            undo.callback(tether.close)
            self.backend.tie(connection, name)
            undo.pop_all()
        return tether

    def close(self) -> None:
        self.backend.engine.dispose()


def cipher_of(keys: Iterable[str]) -> MultiFernet:
    """In either alphabet of base64: `openssl` writes the one that only older releases of cryptography took."""
    return MultiFernet([Fernet(key.replace("+", "-").replace("/", "_")) for key in keys])


def _backend(settings: Settings) -> Backend:
    try:
        url = make_url(settings.get("database", "sql_alchemy_conn"))
    except (exc.ArgumentError, ValueError):
        raise Invalid("[database] sql_alchemy_conn is not a database URL") from None
    # Each backend is imported only when chosen: drivers are slow to load, and the servers' are extras.
    match url.get_backend_name():
        case "sqlite":
            from airlane.store.backends.sqlite import Sqlite

            return Sqlite(url)
        case "postgresql" | "postgres":
            with needs_extra("postgres"):
                from airlane.store.backends.postgres import Postgres
            return Postgres(url, settings)
        case "mysql":
            with needs_extra("mysql"):
                from airlane.store.backends.mysql import Mysql
            return Mysql(url, settings)
        case other:
            raise Invalid(f"[database] sql_alchemy_conn: {other} is not supported; use SQLite, PostgreSQL or MySQL")


@contextlib.contextmanager
def needs_extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError:
        raise Invalid(f"That database needs a driver: install Airlane with its `{name}` extra") from None


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exc.IntegrityError as error:
        raise Conflict("That conflicts with what is stored: a name is taken, or something it needs is gone") from error
    except exc.DataError as error:
        raise Invalid(f"The database cannot store that value: {reason(error)}") from error
    except exc.TimeoutError as error:
        raise Unavailable("Every database connection is busy") from error
    except exc.DBAPIError as error:
        state = getattr(error.orig, "sqlstate", None) or ""
        if state == NO_PRIVILEGE:
            cause = reason(error).partition(" LINE ")[0]
            raise Invalid(f"The database refuses: {cause}. Make Airlane's user the owner of its database") from error
        if state.startswith(LIMIT_EXCEEDED):
            raise Invalid(f"The database cannot store that value: {reason(error)}") from error
        if isinstance(error, exc.OperationalError) or error.connection_invalidated:
            fault = getattr(error.orig, "sqlite_errorname", "")
            advice = "".join(text for faults, text in ADVICE.items() if fault.startswith(faults))
            raise Unavailable(f"The database is not available: {reason(error)}{advice}") from error
        raise


def reason(error: exc.DBAPIError) -> str:
    reason = error.orig.args[-1] if error.orig and error.orig.args else error.orig  # PyMySQL puts a number first
    return " ".join(str(reason).split())

"""A transaction within a scope. Statements start here, so that none can forget whose rows it may touch."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from cryptography.fernet import MultiFernet
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Delete,
    Executable,
    Select,
    Table,
    Update,
    bindparam,
    func,
    literal,
    select,
    true,
)

from airlane.config import Settings
from airlane.model.errors import Forbidden
from airlane.model.scope import Scope
from airlane.model.values import utcnow
from airlane.store.backends.base import Backend, Rows, Topic
from airlane.store.backends.base import Values as Values
from airlane.store.schema.base import Moment
from airlane.store.schema.dags import dag

T = TypeVar("T")
Statement = Select[*tuple[Any, ...]]

MAX_VALUES = 10_000  # in one statement: databases limit the number of parameters
MAX_SCOPES = 64  # for which a statement is kept
_NOW = select(func.clock_timestamp(type_=Moment))


class Transaction:
    def __init__(
        self, connection: Connection, backend: Backend, scope: Scope, settings: Settings, cipher: MultiFernet
    ) -> None:
        self._connection = connection
        self._backend = backend
        self.scope = scope
        self.settings = settings
        self.cipher = cipher
        self.topics: set[Topic] = set()

    def within(self, scope: Scope) -> "Transaction":
        """The same transaction in another scope, for the few rules that cross teams, such as asset delivery."""
        other = Transaction(self._connection, self._backend, scope, self.settings, self.cipher)
        other.topics = self.topics
        return other

    def ring(self, topic: Topic) -> None:
        """Wake the topic's listeners once this commits."""
        self.topics.add(topic)

    def lock_schema(self) -> Connection:
        """For migrations alone: wait for any other to end, and return the bare connection."""
        self._backend.lock_schema(self._connection)
        return self._connection

    def is_tethered(self, name: str) -> bool:
        return self._backend.is_tied(self._connection, name)

    def now(self) -> datetime:
        """The clock that all components share."""
        if self._backend.is_local:
            return utcnow()
        moment: datetime = self.execute(_NOW).scalar_one()
        return moment

    # Statements. Tables joined to a narrowed one by its keys need no narrowing of their own.

    def select(self, table: Table, *columns: Any) -> Statement:
        return select(*columns or [table]).select_from(table).where(_owned(table, self.scope.reads))

    def update(self, table: Table) -> Update:
        return table.update().where(_owned(table, self.scope.writes, row_by_row=True))

    def delete(self, table: Table) -> Delete:
        return table.delete().where(_owned(table, self.scope.writes, row_by_row=True))

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        if rows:
            self.check_owners(table, rows)
            self._backend.write_rows(self._connection, table, rows, replace=False)

    def insert_one(self, table: Table, row: Values) -> int:
        """Return the id that the database gave it."""
        self.check_owners(table, [row])
        key = self.execute(table.insert(), row).inserted_primary_key
        assert key is not None
        return int(key[0])

    def insert_new(self, table: Table, row: Values) -> int | None:
        """Like `insert_one`, but None if a unique key is taken, by anyone."""
        self.check_owners(table, [row])
        return self._backend.insert_new(self._connection, table, row)

    def upsert(self, table: Table, rows: Sequence[Values]) -> None:
        """Insert, or change the row with the same primary key. The key must imply the owner."""
        if rows:
            self.check_owners(table, rows)
            self._backend.write_rows(self._connection, table, rows, replace=True)

    def check_owners(self, table: Table, rows: Iterable[Values]) -> None:
        if self.scope.writes is None:
            return
        if "team" in table.c:
            allowed = all(row["team"] in self.scope.writes for row in rows)
        elif "dag_id" in table.c:
            dag_ids = {row["dag_id"] for row in rows}
            mine = select(func.count()).where(dag.c.dag_id.in_(dag_ids), dag.c.team.in_(self.scope.writes))
            allowed = self.execute(mine).scalar() == len(dag_ids)
        else:
            allowed = True
        if not allowed:
            raise Forbidden(f"{self.scope.actor} may not write a {table.name} that belongs to another team or to all")

    # Running them

    def execute(
        self, statement: Executable, values: Values | Sequence[Values] | None = None
    ) -> CursorResult[*tuple[Any, ...]]:
        return self._connection.execute(statement, values)

    def take(self, deletion: Delete, *columns: Column[Any], **values: Any) -> Rows:
        """Delete rows that have an `id`, and return these columns of them. No other transaction gets the same rows."""
        return self._backend.take(self._connection, deletion, columns, values)

    def all(self, statement: Executable, kind: type[T], values: Values | None = None) -> list[T]:
        """Each row as a record whose fields are the selected columns."""
        result = self.execute(statement, values)
        names = keywords(result.keys())
        return [kind(**dict(zip(names, row, strict=True))) for row in result.all()]

    def first(self, statement: Executable, kind: type[T], values: Values | None = None) -> T | None:
        return next(iter(self.all(statement, kind, values)), None)


def by_scope(build: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
    """For a hot statement that depends on nothing but whose rows it may touch: build it once for each such scope."""
    kept: dict[object, T] = {}

    def source(tx: Transaction) -> T:
        if (statement := kept.get(key := (tx.scope.reads, tx.scope.writes))) is None:
            if len(kept) >= MAX_SCOPES:
                kept.clear()
            statement = kept[key] = build(tx)
        return statement

    return source


def among(column: Column[Any], name: str) -> ColumnElement[bool]:
    """For a statement that is built once: the list is given by this name when it is run."""
    return column.in_(bindparam(name, expanding=True))


def keywords(names: Iterable[str]) -> list[str]:
    """Column names as plain, interned text, which a record matches with its fields several times faster."""
    return [sys.intern(str(name)) for name in names]


def columns(table: Table, kind: Any) -> list[ColumnElement[Any]]:
    """The columns that make up a record."""
    return [table.c[name] for name in kind.__struct_fields__]


def _owned(table: Table, owners: frozenset[str] | None, row_by_row: bool = False) -> ColumnElement[bool]:
    if owners is None:
        return true()
    names = [literal(name) for name in sorted(owners)]  # a statement with a list for a parameter cannot take many rows
    if "team" in table.c:
        return table.c.team.in_(names)
    if "dag_id" not in table.c:
        return true()
    theirs = select(dag.c.dag_id).where(dag.c.team.in_(names))
    if row_by_row:  # or SQLite lists all of a team's DAGs for each row that is changed by its key
        return theirs.where(dag.c.dag_id == table.c.dag_id).correlate(table).exists()
    return table.c.dag_id.in_(theirs.correlate(None))


def in_parts(values: Iterable[T], size: int = MAX_VALUES) -> Iterator[list[T]]:
    """As many at a time as one statement should take."""
    remaining = iter(values)
    while part := list(islice(remaining, size)):
        yield part

"""Filtering, ordering and paging, for every resource."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Integer, Row, Table, func, literal_column, select, text
from sqlalchemy.sql.util import ClauseAdapter, find_tables

from airlane.model.errors import Invalid, NotFound
from airlane.store.backends.base import PLAN_ANEW
from airlane.store.listing.filters import Asked, Column, Condition, Filter
from airlane.store.listing.functions import RARE, Leading, Likelihood
from airlane.store.listing.ordering import Order, after, from_cursor, to_cursor
from airlane.store.transaction import MAX_VALUES, Transaction, in_parts
from airlane.store.transaction import Statement as Statement

T = TypeVar("T")
S = TypeVar("S", bound=Struct)
AnyRow = Row[*tuple[Any, ...]]
Rows = Sequence[AnyRow]

COUNT_AHEAD = 50_000  # counting a table that grows without end would cost more than any page of it
FAR = 1000  # rows to skip
HEADS = (5000, 15_000)  # rows of an order's index in which to look for a page, before sorting the matches
SORTABLE = 100_000  # matches that cost less to sort than a long way along an index
_ANEW = text(f"{PLAN_ANEW} 1 = 1")


class Query(Struct, frozen=True, kw_only=True):
    filters: Mapping[str, Any] = {}  # None and the empty list do not filter
    order_by: Sequence[str] = ()  # "-" before a name reverses it
    nulls_last: bool = False  # in either direction; not with a cursor
    limit: int | None = None
    offset: int = 0
    cursor: str | None = None  # the empty one is the start

    def where(self, **filters: Any) -> Self:
        return replace(self, filters={**self.filters, **filters})


class Page(NamedTuple, Generic[T]):
    rows: list[T]
    total: int


class Window(NamedTuple, Generic[T]):
    """A page of a list that may be too long to count."""

    rows: list[T]
    total: int
    total_limit: int | None = None  # where counting stops
    next_cursor: str | None = None
    previous_cursor: str | None = None


@dataclass(frozen=True, kw_only=True)
class Listing(Generic[T]):
    noun: str
    source: Callable[[Transaction], Statement]  # it starts from `tx.select`, which applies the scope
    present: Callable[[Transaction, Rows], list[T]]  # for a whole page, so that it never needs a query per row
    key: Sequence[Column]  # unique together: they break ties
    table: Table | None = None  # if the source has one row for each of this table's, it can be counted alone
    orders: Mapping[str, Column] = field(default_factory=dict)
    indexed: Set[Column] = frozenset()  # the orders that an index of `table` gives, with few ties
    default_order: Sequence[str] = ()
    hints: Mapping[Column, Condition] = field(default_factory=dict)  # always true, they lead a plan to an order's index
    count_hint: Condition | None = None  # always true as well
    filters: Mapping[str, Filter] = field(default_factory=dict)  # those that a user may ask for
    lookups: Mapping[str, Filter] = field(default_factory=dict)  # those that say which resource is meant

    def find(self, tx: Transaction, **filters: Any) -> list[T]:
        """Every match, with no filter's default applied."""
        return self.present(tx, _slice(tx, self._where(tx, filters), self._orders(()), Query()))

    def one(self, tx: Transaction, **filters: Any) -> T:
        if not (rows := tx.execute(self._where(tx, filters).limit(1)).all()):
            wanted = ", ".join(f"{name} {value!r}" for name, value in filters.items() if value is not None)
            raise NotFound(f"There is no {self.noun} with {wanted}")
        return self.present(tx, rows)[0]

    def page(self, tx: Transaction, query: Query) -> Page[T]:
        matching = self._where(tx, self._with_defaults(query))
        rows = _slice(tx, matching, self._orders(query.order_by), query)
        is_last = (query.limit is None or len(rows) < query.limit) and bool(rows or not query.offset)
        return Page(self.present(tx, rows), query.offset + len(rows) if is_last else self._count(tx, matching, None))

    def window(self, tx: Transaction, query: Query) -> Window[T]:
        conditions, orders = self._conditions(tx, self._with_defaults(query)), self._orders(query.order_by)
        is_filtered = not self.filters.keys().isdisjoint(query.filters)
        source = self.source(tx).where(_ANEW) if is_filtered else self.source(tx)
        matching = source.where(*conditions)
        most = COUNT_AHEAD + (query.offset if query.cursor is None else 0)
        total = self._count(tx, matching, most)
        is_long, is_sorted = total >= COUNT_AHEAD, is_filtered and total < COUNT_AHEAD
        # Databases expect matches to be spread along an order's index, but the recent rows are all at its far end.
        if (is_long or (is_filtered and total > sum(HEADS))) and self._has_head(matching, orders, query):
            keys = self._in_head(tx, matching, orders, wanted := query.offset + (query.limit or 0) + 1)
            if len(keys) == wanted:  # the one more tells a cursor that there is a next page
                matching, is_long, is_sorted = self._of_keys(tx, keys), False, False
            elif is_long and len(keys) < wanted / 4:  # at that rate, the page would end far along the index
                is_sorted = self._count(tx, matching, SORTABLE) < SORTABLE
        if is_sorted:
            orders = [order._replace(uses_index=False) for order in orders]
            matching = source.where(*self._joined_first(conditions))
        elif is_long and orders[0].column in self.hints:
            matching = matching.where(self.hints[orders[0].column])
        if query.cursor is not None:
            rows, onward, back = _from_cursor(tx, matching, orders, query)
            return Window(self.present(tx, rows), total, most, onward, back)
        read = _valued_first if is_long and not is_sorted else _slice
        sorts_all = is_sorted or (is_long and self.indexed and orders[0].column not in self.indexed)
        if (total if sorts_all else query.offset) > FAR and len(self.key) == 1 and (query.limit or total) <= MAX_VALUES:
            # So that the rows which are passed over are sorted without their other columns.
            keys = [key for (key,) in read(tx, self._only(matching, self.key[0], orders), orders, query)]
            matching, query, read = self._of_keys(tx, keys), Query(nulls_last=query.nulls_last), _slice
        rows = read(tx, matching, orders, query) if total else []
        return Window(self.present(tx, rows), total, most if total == most else None)

    def _has_head(self, matching: Statement, orders: Sequence[Order], query: Query) -> bool:
        """Whether this is an early page of only some of the rows, in an order that an index begins with."""
        first, is_early = orders[0], not query.cursor and query.limit is not None and query.offset + query.limit < FAR
        if first.is_nullable and first.descending and not query.nulls_last:
            return False  # no index of MySQL's has its nulls at that end
        return is_early and first.column in self.indexed and len(orders) <= 2 and bool(_tables(matching.whereclause))

    def _in_head(self, tx: Transaction, matching: Statement, orders: Sequence[Order], wanted: int) -> Sequence[Any]:
        """The keys of the first matches, as far as they are near the start of the order's index."""
        assert self.table is not None
        plainly = [order.column.desc() if order.descending else order.column for order in orders]
        index = select(self.table).where(orders[0].column.is_not(None)).order_by(*plainly)
        first = matching.with_only_columns(*self.key).order_by(*plainly).limit(wanted)
        for reach in HEADS:
            keys = tx.execute(ClauseAdapter(index.limit(reach).subquery()).traverse(first)).scalars().all()
            if len(keys) in (0, wanted):
                break
        return keys

    def _of_keys(self, tx: Transaction, keys: Sequence[Any]) -> Statement:
        return self.source(tx).where(self.key[0].in_(keys))

    def _joined_first(self, conditions: Sequence[Condition]) -> list[Condition]:
        """With few matches, it pays to start from a condition on the smaller table that this one is joined to."""
        own = [it for it in conditions if self.table is None or self.table in _tables(it)]
        return [*own, *(Likelihood(it, RARE) if own else Leading(it) for it in conditions if it not in set(own))]

    def _only(self, matching: Statement, column: Column, orders: Sequence[Order] = ()) -> Statement:
        """Without the joins, if nothing needs them. A scope that narrows would name `dag`."""
        condition = matching.whereclause
        if self.table is None or condition is None or _tables(condition, *(it.column for it in orders)) - {self.table}:
            return matching.with_only_columns(column)  # the databases drop an unused outer join on a unique key
        return select(column).select_from(self.table).where(condition)

    def _count(self, tx: Transaction, matching: Statement, most: int | None) -> int:
        hinted = matching if self.count_hint is None else matching.where(self.count_hint)
        found = self._only(hinted, literal_column("1", Integer))
        total: int = tx.execute(select(func.count()).select_from(found.limit(most).subquery())).scalar_one()
        return total

    def _with_defaults(self, query: Query) -> Mapping[str, Any]:
        defaults = {name: known.default for name, known in self.filters.items() if known.default is not None}
        return {**defaults, **query.filters}

    def _where(self, tx: Transaction, filters: Mapping[str, Any]) -> Statement:
        return self.source(tx).where(*self._conditions(tx, filters))

    def _conditions(self, tx: Transaction, filters: Mapping[str, Any]) -> list[Condition]:
        asked = Asked(tx, {name: value for name, value in filters.items() if value not in (None, [])})
        return [
            (self.filters.get(name) or self.lookups[name]).where(value, asked) for name, value in asked.filters.items()
        ]

    def _orders(self, names: Sequence[str]) -> list[Order]:
        orders: dict[Column, Order] = {}
        for name in names or self.default_order:
            if (column := self.orders.get(name.removeprefix("-"))) is None:
                raise Invalid(f"Cannot order by {name!r}: choose from {', '.join(self.orders)}")
            orders.setdefault(column, Order(column, name.startswith("-")))
        descending = any(order.descending for order in list(orders.values())[:1])  # so that one index serves both ways
        return [*orders.values(), *(Order(column, descending) for column in self.key if column not in orders)]


def named(*columns: Any) -> dict[str, Column]:
    return {column.name: column for column in columns}


def record(kind: type[S], row: AnyRow, /, **given: Any) -> S:
    """The fields that are not given are the row's columns of the same names."""
    fields = kind.__struct_fields__
    return kind(**{name: value for name, value in zip(row._fields, row, strict=True) if name in fields} | given)


def each(kind: type[S]) -> Callable[[Transaction, Rows], list[S]]:
    return lambda tx, rows: [record(kind, row) for row in rows]


def grouped(tx: Transaction, query: Statement, key: Column, wanted: Iterable[Any]) -> dict[Any, list[AnyRow]]:
    """The rows that belong to each of a page's keys."""
    groups: dict[Any, list[AnyRow]] = {value: [] for value in wanted}
    for part in in_parts(groups):
        for row in tx.execute(query.where(key.in_(part))):
            groups[row._mapping[key]].append(row)
    return groups


def team_name(team: Column) -> Column:
    """Outside the store, GLOBAL is null."""
    return func.nullif(team, literal_column("''"), type_=team.type).label("team_name")


def _tables(*clauses: Column | None) -> set[object]:
    found = (table for it in clauses if it is not None for table in find_tables(it, check_columns=True))
    return {table for table in found if table is not None}  # a literal column has none


def _slice(tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query) -> Rows:
    ordered = matching.order_by(*(order.clause(query.nulls_last) for order in orders))
    return tx.execute(ordered.limit(query.limit).offset(query.offset or None)).all()


def _valued_first(tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query) -> Rows:
    """Read backwards, an index may begin with its nulls. A page that ends before them can do without."""
    if query.nulls_last and [order for order in orders if order.is_nullable] == orders[:1] and orders[0].descending:
        rows = _slice(tx, matching.where(orders[0].column.is_not(None)), orders, replace(query, nulls_last=False))
        if len(rows) == query.limit:
            return rows
    return _slice(tx, matching, orders, query)


def _from_cursor(
    tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query
) -> tuple[Rows, str | None, str | None]:
    """The rows, and the cursors of the next page and the previous one."""
    place, backwards = from_cursor(query.cursor, orders) if query.cursor else (None, False)
    if backwards:
        orders = [order.reversed() for order in orders]
    if place:
        matching = matching.where(after(orders, place))
    placed = matching.add_columns(*(order.column.label(None) for order in orders))
    found = _slice(tx, placed, orders, Query(limit=None if query.limit is None else query.limit + 1))
    rows = found[: query.limit]
    onward = to_cursor(rows[-1][-len(orders) :], backwards) if rows and len(found) > len(rows) else None
    back = to_cursor(rows[0][-len(orders) :], not backwards) if rows and place else None
    return (rows[::-1], back, onward) if backwards else (rows, onward, back)

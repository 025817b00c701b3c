"""What every resource declares, and the ways to ask for its records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct
from sqlalchemy import func, literal_column

from airlane.model.errors import Invalid, NotFound
from airlane.store.listing.filters import Asked, Column, Condition, Filter
from airlane.store.listing.ordering import Order
from airlane.store.listing.paging import AnyRow as AnyRow
from airlane.store.listing.paging import Query as Query
from airlane.store.listing.paging import Rows as Rows
from airlane.store.listing.paging import by_offset
from airlane.store.listing.plans import Layout, Search
from airlane.store.transaction import Statement as Statement
from airlane.store.transaction import Transaction, in_parts

T = TypeVar("T")
S = TypeVar("S", bound=Struct)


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
class Listing(Layout, Generic[T]):
    noun: str
    present: Callable[[Transaction, Rows], list[T]]  # for a whole page, so that it never needs a query per row
    orders: Mapping[str, Column] = field(default_factory=dict)
    default_order: Sequence[str] = ()
    filters: Mapping[str, Filter] = field(default_factory=dict)  # those that a user may ask for
    lookups: Mapping[str, Filter] = field(default_factory=dict)  # those that say which resource is meant

    def find(self, tx: Transaction, **filters: Any) -> list[T]:
        """Every match, with no filter's default applied."""
        return self.present(tx, by_offset(tx, self._where(tx, filters), self._orders(()), Query()))

    def one(self, tx: Transaction, **filters: Any) -> T:
        if not (rows := tx.execute(self._where(tx, filters).limit(1)).all()):
            wanted = ", ".join(f"{name} {value!r}" for name, value in filters.items() if value is not None)
            raise NotFound(f"There is no {self.noun} with {wanted}")
        return self.present(tx, rows)[0]

    def page(self, tx: Transaction, query: Query) -> Page[T]:
        matching = self._where(tx, self._with_defaults(query))
        rows = by_offset(tx, matching, self._orders(query.order_by), query)
        is_last = (query.limit is None or len(rows) < query.limit) and bool(rows or not query.offset)
        return Page(self.present(tx, rows), query.offset + len(rows) if is_last else self.count(tx, matching, None))

    def window(self, tx: Transaction, query: Query) -> Window[T]:
        conditions, orders = self._conditions(tx, self._with_defaults(query)), self._orders(query.order_by)
        is_filtered = not self.filters.keys().isdisjoint(query.filters)
        search = Search(tx, self, conditions, orders, query, is_filtered=is_filtered)
        rows, onward, back = search.read()
        total_limit = search.most if query.cursor is not None or search.total == search.most else None
        return Window(self.present(tx, rows), search.total, total_limit, onward, back)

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

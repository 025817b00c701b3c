"""Reading one page of a statement's rows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Row

from airlane.store.listing.ordering import Order, after, from_cursor, to_cursor
from airlane.store.transaction import Statement, Transaction

AnyRow = Row[*tuple[Any, ...]]
Rows = Sequence[AnyRow]


class Query(Struct, frozen=True, kw_only=True):
    filters: Mapping[str, Any] = {}  # None and the empty list do not filter
    order_by: Sequence[str] = ()  # "-" before a name reverses it
    nulls_last: bool = False  # in either direction; not with a cursor
    limit: int | None = None
    offset: int = 0
    cursor: str | None = None  # the empty one is the start

    def where(self, **filters: Any) -> Self:
        return replace(self, filters={**self.filters, **filters})


class Found(NamedTuple):
    rows: Rows
    next_cursor: str | None = None
    previous_cursor: str | None = None


def by_offset(tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query) -> Rows:
    ordered = matching.order_by(*(order.clause(query.nulls_last) for order in orders))
    return tx.execute(ordered.limit(query.limit).offset(query.offset or None)).all()


def valued_first(tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query) -> Rows:
    """Read backwards, an index may begin with its nulls. A page that ends before them can do without."""
    if query.nulls_last and [order for order in orders if order.is_nullable] == orders[:1] and orders[0].descending:
        rows = by_offset(tx, matching.where(orders[0].column.is_not(None)), orders, replace(query, nulls_last=False))
        if len(rows) == query.limit:
            return rows
    return by_offset(tx, matching, orders, query)


def by_cursor(tx: Transaction, matching: Statement, orders: Sequence[Order], query: Query) -> Found:
    place, backwards = from_cursor(query.cursor, orders) if query.cursor else (None, False)
    if backwards:
        orders = [order.reversed() for order in orders]
    if place:
        matching = matching.where(after(orders, place))
    placed = matching.add_columns(*(order.column.label(None) for order in orders))
    found = by_offset(tx, placed, orders, Query(limit=None if query.limit is None else query.limit + 1))
    rows = found[: query.limit]
    onward = to_cursor(rows[-1][-len(orders) :], backwards) if rows and len(found) > len(rows) else None
    back = to_cursor(rows[0][-len(orders) :], not backwards) if rows and place else None
    return Found(rows[::-1], back, onward) if backwards else Found(rows, onward, back)

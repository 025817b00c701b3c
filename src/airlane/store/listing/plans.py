"""Choosing how to find a page of a list that may be very long. Every plan gives the same rows."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Integer, Table, and_, case, func, literal_column, select, text, true
from sqlalchemy.sql.util import ClauseAdapter, find_tables

from airlane.store.backends.base import PLAN_ANEW
from airlane.store.listing.filters import Column, Condition
from airlane.store.listing.functions import RARE, Leading, Likelihood
from airlane.store.listing.ordering import Order
from airlane.store.listing.paging import Found, Query, Rows, by_cursor, by_offset, valued_first
from airlane.store.transaction import MAX_VALUES, Statement, Transaction

COUNT_AHEAD = 50_000  # counting a table that grows without end would cost more than any page of it
FAR = 1000  # rows to skip
HEADS = (5000, 15_000)  # rows of an order's index in which to look for a page, before sorting the matches
SORTABLE = 100_000  # matches that cost less to sort than a long way along an index
_ANEW = text(f"{PLAN_ANEW} 1 = 1")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a plan needs to know of a listing."""

    source: Callable[[Transaction], Statement]  # it starts from `tx.select`, which applies the scope
    key: Sequence[Column]  # unique together: they break ties
    table: Table | None = None  # if the source has one row for each of this table's, it can be counted alone
    indexed: Set[Column] = frozenset()  # the orders that an index of `table` gives, with few ties
    hints: Mapping[Column, Condition] = field(default_factory=dict)  # always true, they lead a plan to an order's index
    count_hint: Condition | None = None  # always true as well

    def only(self, matching: Statement, column: Column, orders: Sequence[Order] = ()) -> Statement:
        """Without the joins, if nothing needs them. A scope that narrows would name `dag`."""
        condition = matching.whereclause
        if self.table is None or condition is None or _tables(condition, *(it.column for it in orders)) - {self.table}:
            return matching.with_only_columns(column)  # the databases drop an unused outer join on a unique key
        return select(column).select_from(self.table).where(condition)

    def count(self, tx: Transaction, matching: Statement, most: int | None) -> int:
        hinted = matching if self.count_hint is None else matching.where(self.count_hint)
        found = self.only(hinted, literal_column("1", Integer))
        total: int = tx.execute(select(func.count()).select_from(found.limit(most).subquery())).scalar_one()
        return total


class _Plan(NamedTuple):
    matching: Statement
    orders: Sequence[Order]
    passed_over: int  # rows that are sorted or skipped on the way to the page
    read: Callable[[Transaction, Statement, Sequence[Order], Query], Rows] = by_offset


class Search:
    """For one page. It counts the matches first, since their number decides the plan."""

    def __init__(
        self,
        tx: Transaction,
        layout: Layout,
        conditions: Sequence[Condition],
        orders: Sequence[Order],
        query: Query,
        *,
        is_filtered: bool,
    ) -> None:
        self.tx, self.layout, self.conditions, self.orders, self.query = tx, layout, conditions, orders, query
        self.is_filtered = is_filtered
        self.source = layout.source(tx).where(_ANEW) if is_filtered else layout.source(tx)
        self.matching = self.source.where(*conditions)
        self.most = COUNT_AHEAD + (query.offset if query.cursor is None else 0)
        self.total = layout.count(tx, self.matching, self.most)
        self.is_long = self.total >= COUNT_AHEAD

    def read(self) -> Found:
        # Databases expect matches to be spread along an order's index, but the recent rows are all at its far end.
        if self._has_head():
            wanted = self.query.offset + (self.query.limit or 0) + 1  # the one more tells a cursor of a next page
            if len(keys := self._in_head(wanted)) == wanted:
                found = self._follow(_Plan(self._of_keys(keys), self.orders, 0))
                if len(found.rows) == self.query.limit and (self.query.cursor is None or found.next_cursor):
                    return found
            is_far = len(keys) < wanted / 4  # at that rate, the page would end far along the index
            if self.is_long and is_far and self.layout.count(self.tx, self.matching, SORTABLE) < SORTABLE:
                return self._follow(self._sorting())
        if self.is_long:
            return self._follow(self._along_index())
        if self.is_filtered:
            return self._follow(self._sorting())
        return self._follow(_Plan(self.matching, self.orders, self.query.offset))

    def _has_head(self) -> bool:
        """Whether this is an early page of many rows, but not all, in an order that an index begins with."""
        first, query = self.orders[0], self.query
        if first.is_nullable and first.descending and not query.nulls_last:
            return False  # no index of MySQL's has its nulls at that end
        are_many = self.is_long or (self.is_filtered and self.total > sum(HEADS))
        is_early = not query.cursor and query.limit is not None and query.offset + query.limit < FAR
        is_indexed = first.column in self.layout.indexed and {it.column for it in self.orders[1:]} <= {*self.layout.key}
        return are_many and is_early and is_indexed and bool(_tables(self.matching.whereclause))

    def _in_head(self, wanted: int) -> Sequence[Any]:
        """The keys of the first matches, as far as they are near the start of the order's index."""
        assert self.layout.table is not None
        plainly = [order.column.desc() if order.descending else order.column for order in self.orders]
        index = select(self.layout.table).where(self.orders[0].column.is_not(None)).order_by(*plainly)
        first = self.matching.with_only_columns(*self.layout.key).order_by(*plainly).limit(wanted)
        for reach in HEADS:
            keys = self.tx.execute(ClauseAdapter(index.limit(reach).subquery()).traverse(first)).scalars().all()
            if len(keys) in (0, wanted):
                break
        return keys

    def _sorting(self) -> _Plan:
        """With few matches, it pays to start from a condition on the smaller table that this one is joined to."""
        own = [it for it in self.conditions if self.layout.table is None or self.layout.table in _tables(it)]
        joined = [Likelihood(it, RARE) if own else Leading(it) for it in self.conditions if it not in set(own)]
        return _Plan(
            self.source.where(*own, *joined), [it._replace(uses_index=False) for it in self.orders], self.total
        )

    def _along_index(self) -> _Plan:
        layout, first = self.layout, self.orders[0].column
        matching = self.matching.where(layout.hints[first]) if first in layout.hints else self.matching
        has_none = layout.indexed and first not in layout.indexed
        return _Plan(matching, self.orders, self.total if has_none else self.query.offset, valued_first)

    def _follow(self, plan: _Plan) -> Found:
        tx, layout, query = self.tx, self.layout, self.query
        if query.cursor is not None:
            return by_cursor(tx, plan.matching, plan.orders, query)
        if plan.passed_over > FAR and len(layout.key) == 1 and (query.limit or self.total) <= MAX_VALUES:
            # So that the rows which are passed over are sorted without their other columns.
            narrow = layout.only(plan.matching, layout.key[0], plan.orders)
            keys = [key for (key,) in plan.read(tx, narrow, plan.orders, query)]
            rows = by_offset(tx, self._of_keys(keys), plan.orders, Query(nulls_last=query.nulls_last))
            if len(rows) == len(keys):
                return Found(rows)
        return Found(plan.read(tx, plan.matching, plan.orders, query) if self.total else [])

    def _of_keys(self, keys: Sequence[Any]) -> Statement:
        """Those that still match: a row may have changed since its key was read. A page that lacks one is read anew."""
        key = self.layout.key[0]
        still = case((and_(true(), *self.conditions), key))  # in this form no plan can start from the conditions
        return self.layout.source(self.tx).where(key.in_(keys), still.is_not(None))


def _tables(*clauses: Column | None) -> set[object]:
    found = (table for it in clauses if it is not None for table in find_tables(it, check_columns=True))
    return {table for table in found if table is not None}  # a literal column has none

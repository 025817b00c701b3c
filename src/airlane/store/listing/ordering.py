"""Orders, and cursors: a cursor is a row's place in an order, so paging by it skips nothing while rows come and go."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta
from sqlalchemy import and_, false, func, literal, or_, tuple_

from airlane.model.errors import Invalid
from airlane.model.values import Moment, Text
from airlane.store.listing.filters import Column, Condition, Number, Serial

_BOUNDED: dict[type, Any] = {str: Text, datetime: Moment, float: Annotated[float, Meta(ge=-1e18, le=1e18)]}


class Order(NamedTuple):
    """On every database, null is the greatest value."""

    column: Column
    descending: bool = False
    uses_index: bool = True

    @property
    def is_nullable(self) -> bool:
        return bool(getattr(self.column, "nullable", True))

    def reversed(self) -> "Order":
        return self._replace(descending=not self.descending)

    def clause(self, nulls_last: bool = False) -> Column:
        value = self.column if self.uses_index else func.coalesce(self.column, self.column)
        ordered = value.desc() if self.descending else value.asc()
        if not self.is_nullable:
            return ordered
        return ordered.nulls_first() if self.descending and not nulls_last else ordered.nulls_last()

    def beyond(self, value: Any) -> Condition:
        if value is None:
            return self.column.is_not(None) if self.descending else false()
        if self.descending:
            return self.column < literal(value, self.column.type)
        return or_(self.column > value, self.column.is_(None)) if self.is_nullable else self.column > value


def after(orders: Sequence[Order], place: Sequence[Any]) -> Condition:
    if not any(order.is_nullable or order.descending != orders[0].descending for order in orders):
        columns, values = tuple_(*(it.column for it in orders)), tuple(place)  # an index can seek to this form
        return columns < values if orders[0].descending else columns > values
    same = [order.column == value for order, value in zip(orders, place, strict=True)]
    return or_(*(and_(*same[:i], order.beyond(place[i])) for i, order in enumerate(orders)))


def to_cursor(place: Sequence[Any], backwards: bool) -> str:
    return urlsafe_b64encode(msgspec.json.encode([backwards, *place])).decode().rstrip("=")


def from_cursor(cursor: str, orders: Sequence[Order]) -> tuple[list[Any], bool]:
    try:
        backwards, *values = msgspec.json.decode(
            urlsafe_b64decode(f"{cursor}=="), type=list[str | float | int | bool | None]
        )
        kinds = [_kind(order.column) for order in orders]
        return [msgspec.convert(v, kind | None) for v, kind in zip(values, kinds, strict=True)], bool(backwards)
    except (ValueError, msgspec.DecodeError):
        raise Invalid("That cursor is not from this list in this order") from None


def _kind(column: Column) -> Any:
    kind = getattr(column.type, "impl_instance", column.type).python_type
    if kind is int:
        return Number if str(column.type) == "INTEGER" else Serial
    return _BOUNDED.get(kind, kind)

"""Column types that behave alike on every database, and the root of ownership.

A table with a `team` column is owned by that team. Otherwise, one with a `dag_id` column belongs to that DAG's team.
Any other table is shared. `Transaction` narrows every statement by this rule.
"""

from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import msgspec
from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Dialect,
    Enum,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    }
)

Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys
# Until it has statistics, PostgreSQL takes a VARCHAR(250) for 500 bytes, and so a large table for a tiny one.
Name = String(250).with_variant(Text, "postgresql")
Uuid = String(36)
# For the migrations, which must ask SQLite for that. SQLAlchemy's own argument would load its dialect everywhere.
FRESH_IDS = {"never_reuses_ids": True}
Json = LargeBinary  # a user's value as it was encoded: databases' own JSON types refuse NUL and round big integers


class Moment(TypeDecorator[datetime]):
    """An instant. It comes back in UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], datetime | None] | None:
        """PostgreSQL's sessions are in UTC already."""
        return None if dialect.name == "postgresql" else super().result_processor(dialect, coltype)


class Typed(TypeDecorator[Any]):
    """One of Airlane's own types, as JSON text."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind
        self._decode: Callable[[str], Any] = msgspec.json.Decoder(kind).decode

    @staticmethod
    def encode(value: Any) -> str:
        return msgspec.json.encode(value).decode()

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else self.encode(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else self._decode(value)


def one_of(kind: type[StrEnum]) -> Enum:
    return Enum(kind, native_enum=False, length=32, values_callable=lambda members: [m.value for m in members])


def owner() -> Column[str]:
    return Column("team", String(50), ForeignKey("team.name"), nullable=False, index=True)


team = Table("team", metadata, Column("name", String(50), primary_key=True))  # GLOBAL has a row too

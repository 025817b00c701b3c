"""The questions that tasks put to people."""

from sqlalchemy import Boolean, Column, Index, Integer, Table, Text

from airlane.store.schema.base import Json, Moment, Typed, Uuid, metadata
from airlane.store.schema.runs import of_instance

hitl_detail = Table(
    "hitl_detail",
    metadata,
    Column("try_id", Uuid, primary_key=True),  # so an earlier try keeps its question
    Column("launch", Integer, nullable=False),  # which of the try's processes asked
    *of_instance(),
    Column("subject", Text, nullable=False),
    Column("body", Text),
    Column("options", Typed(tuple[str, ...]), nullable=False),
    Column("defaults", Typed(tuple[str, ...])),
    Column("multiple", Boolean, nullable=False),
    Column("params", Json, nullable=False),
    Column("assigned_users", Typed(tuple[dict[str, str], ...]), nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("responded_at", Moment),
    Column("responded_by_user", Typed(dict[str, str])),
    Column("chosen_options", Typed(tuple[str, ...])),
    Column("params_input", Json, nullable=False),
    Index(None, "dag_run_id"),
    Index(None, "created_at", "try_id"),
)

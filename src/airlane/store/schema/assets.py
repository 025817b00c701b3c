"""Assets and aliases are shared by all teams. What refers to them, and their events, have owners."""

from typing import Any

from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, String, Table, Text

from airlane.model.assets import AssetAccess, Origin
from airlane.store.schema.base import FRESH_IDS, Json, Moment, Name, Serial, Typed, metadata
from airlane.store.schema.coordination import trigger
from airlane.store.schema.dags import of_dag
from airlane.store.schema.runs import dag_run

Digest = String(64)  # of a key, which can be too long for an index

asset = Table(
    "asset",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("digest", Digest, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("uri", Text, nullable=False),
    Column("group", Text, nullable=False),
    Column("extra", Typed(dict[str, Any]), nullable=False),
    Column("described_by", Name),  # the DAG that gave its group and extra, which no other may overwrite
    Column("created_at", Moment, nullable=False),
    Column("updated_at", Moment, nullable=False),
)

asset_alias = Table(
    "asset_alias",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("digest", Digest, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("group", Text, nullable=False),
)


def _to(table: Table, name: str, **options: Any) -> Column[int]:
    return Column(name, Serial, ForeignKey(table.c.id, ondelete="CASCADE"), **options)


asset_reference = Table(  # from the latest version of a DAG
    "asset_reference",
    metadata,
    Column("id", Serial, primary_key=True),
    of_dag(),
    Column("role", String(16), nullable=False),  # schedule, inlet or outlet
    Column("task_id", Name),  # null for a schedule
    Column("digest", Digest, nullable=False, index=True),
    _to(asset, "asset_id", index=True),  # both are null for a reference by name or URI
    _to(asset_alias, "alias_id", index=True),
    Column("access", Typed(AssetAccess), nullable=False),
    Column("created_at", Moment, nullable=False),
    Index(None, "dag_id"),
)

asset_watcher = Table(
    "asset_watcher",
    metadata,
    of_dag(primary_key=True),
    Column("digest", Digest, primary_key=True, index=True),  # a team's DAGs share the trigger of equal watchers
    Column("name", Name, nullable=False),
    _to(asset, "asset_id", nullable=False, index=True),
    _to(trigger, "trigger_id", nullable=False, index=True),
    Column("access", Typed(AssetAccess), nullable=False),
    Column("created_at", Moment, nullable=False),
)

asset_event = Table(  # read it through `store.asset_events.select_events`: other teams than its producer's may see it
    "asset_event",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("team", String(50), ForeignKey("team.name", ondelete="CASCADE"), nullable=False),
    _to(asset, "asset_id", nullable=False),
    Column("origin", Typed(Origin), nullable=False),
    Column("is_public", Boolean, nullable=False),  # made by no team, and kept from none
    Column("extra", Json, nullable=False),
    Column("timestamp", Moment, nullable=False),
    Column("aliases", Typed(tuple[str, ...]), nullable=False),
    Column("source_dag_id", Name),
    Column("source_run_id", Name),
    Column("source_task_id", Name),
    Column("source_map_index", Integer, nullable=False),
    Index(None, "asset_id", "timestamp"),
    info=FRESH_IDS,
)

asset_alias_asset_event = Table(
    "asset_alias_asset_event",
    metadata,
    _to(asset_alias, "alias_id", primary_key=True),
    _to(asset_event, "event_id", primary_key=True, index=True),
)

# One row for each event and consumer, so that no event can start two of a DAG's runs.
asset_delivery = Table(
    "asset_delivery",
    metadata,
    _to(asset_event, "event_id", primary_key=True),
    of_dag(primary_key=True),
    _to(dag_run, "dag_run_id", index=True),  # null while it waits
    Column("created_at", Moment, nullable=False),
    Index(None, "dag_id", "dag_run_id", "event_id"),
)

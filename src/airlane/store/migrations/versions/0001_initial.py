"""The first format. It never changes: a change to `store.schema` needs a migration of its own."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy import CheckConstraint as Check
from sqlalchemy import PrimaryKeyConstraint as Key
from sqlalchemy import String
from sqlalchemy import UniqueConstraint as Unique

revision = "0001"
down_revision = None

metadata = sa.MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    }
)
SERIAL, MOMENT = sa.BigInteger().with_variant(sa.Integer, "sqlite"), sa.DateTime(timezone=True)
BOOL, INT, FLOAT, TEXT, BYTES = sa.Boolean(), sa.Integer(), sa.Float(), sa.Text(), sa.LargeBinary()
NAME, UUID = String(250).with_variant(sa.Text, "postgresql"), String(36)


def upgrade() -> None:
    connection = op.get_bind()
    begun = set(sa.inspect(connection).get_table_names())  # MySQL keeps what an interrupted migration made
    for each in metadata.sorted_tables:
        if each.name not in begun:
            each.create(connection)
        else:
            for its_index in each.indexes:
                its_index.create(connection, checkfirst=True)


def table(name: str, /, *rules: Any, reuses_ids: bool = True, **kinds: Any) -> None:
    """A column is a type, or a type and options. Unless they say otherwise, it cannot be null."""
    columns = []
    for column, given in kinds.items():
        kind, options = given if isinstance(given, tuple) else (given, {"nullable": False})
        columns.append(sa.Column(column, kind, **options))
    sa.Table(name, metadata, *columns, *rules, sqlite_autoincrement=not reuses_ids)


def maybe(kind: Any) -> tuple[Any, dict[str, bool]]:
    return kind, {"nullable": True}


def index(*columns: str) -> sa.Index:
    return sa.Index(None, *columns)


def index_unless(column: str, usual: str) -> sa.Index:
    """PostgreSQL adds to every index whenever a row changes, and has no use for one to find the usual value."""
    return sa.Index(None, column, postgresql_where=sa.text(f"{column} <> '{usual}'"))


def refers(column: str, to: str, on_delete: str | None = None) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [to], ondelete=on_delete)


# fmt: off
table(
    "asset", Key("id"), Unique("digest"),
    id=SERIAL, digest=String(64), name=TEXT, uri=TEXT, group=TEXT, extra=TEXT, described_by=maybe(NAME),
    created_at=MOMENT, updated_at=MOMENT,
)
table("asset_alias", Key("id"), Unique("digest"), id=SERIAL, digest=String(64), name=TEXT, group=TEXT)
table("bell", Key("topic"), topic=String(32), rings=SERIAL)
table("dag_priority_parsing_request", Key("id"), id=SERIAL, bundle_name=NAME, relative_fileloc=maybe(TEXT))
table("import_mark", Key("kind", "name"), kind=String(16), name=NAME, seen=String(64))
table("inbox", Key("id"), id=SERIAL, shard=INT, letter=BYTES)
table(
    "job", Key("id"), index("state", "job_type"), reuses_ids=False,
    id=SERIAL, job_type=String(32), state=String(16), hostname=TEXT, unixname=TEXT, presence=UUID, teams=maybe(TEXT),
    queues=maybe(TEXT), is_draining=BOOL, start_date=MOMENT, end_date=maybe(MOMENT), latest_heartbeat=MOMENT,
)
table(
    "log", Key("id"), index("dag_id"), index("dttm"), index("event"),
    id=SERIAL, team=String(50), dttm=MOMENT, event=String(60), owner=maybe(TEXT), dag_id=maybe(NAME),
    run_id=maybe(NAME), task_id=maybe(NAME), map_index=maybe(INT), try_number=maybe(INT), logical_date=maybe(MOMENT),
    extra=maybe(TEXT),
)
table(
    "offer", Key("try_id"),
    try_id=UUID, launch=INT, dag_id=NAME, dag_run_id=SERIAL, task_id=NAME, map_index=INT, executor=TEXT,
    assignment=TEXT, offered_at=MOMENT, heard_at=maybe(MOMENT), claimer=maybe(TEXT), stop_reason=maybe(TEXT),
)
table("receipt", Key("id"), index("created_at"), id=UUID, run_id=maybe(NAME), created_at=MOMENT)
table("revoked_token", Key("jti"), jti=UUID, exp=MOMENT)
table("shard", Key("id"), index("job_id"), id=(INT, {"autoincrement": False}), job_id=maybe(SERIAL), epoch=INT)
table("team", Key("name"), name=String(50))
table(
    "asset_event", Key("id"), index("asset_id", "timestamp"), refers("asset_id", "asset.id", "CASCADE"),
    refers("team", "team.name", "CASCADE"), reuses_ids=False,
    id=SERIAL, team=String(50), asset_id=SERIAL, origin=TEXT, is_public=BOOL, extra=BYTES, timestamp=MOMENT,
    aliases=TEXT, source_dag_id=maybe(NAME), source_run_id=maybe(NAME), source_task_id=maybe(NAME),
    source_map_index=INT,
)
table(
    "connection", Key("id"), Unique("conn_id"), index("team"), refers("team", "team.name"),
    id=SERIAL, team=String(50), conn_id=NAME, conn_type=TEXT, description=maybe(TEXT), host=maybe(TEXT),
    schema=maybe(TEXT), login=maybe(TEXT), port=maybe(INT), password=maybe(BYTES), extra=maybe(BYTES),
)
table(
    "dag", Key("dag_id"), index("bundle_name"), index("team"), refers("team", "team.name"),
    dag_id=NAME, team=String(50), shard=INT, bundle_name=NAME, fileloc=TEXT, relative_fileloc=TEXT, version_id=UUID,
    bundle_version=maybe(NAME), pins_runs=maybe(BOOL), is_paused=BOOL, is_stale=BOOL, has_import_errors=BOOL,
    last_parsed_time=maybe(MOMENT), last_parse_duration=maybe(FLOAT), dag_display_name=maybe(TEXT),
    description=maybe(TEXT), owners=TEXT, timetable_summary=maybe(TEXT), timetable_description=maybe(TEXT),
    timetable_type=maybe(TEXT), timetable_periodic=maybe(BOOL), max_active_runs=maybe(INT), max_active_tasks=maybe(INT),
    max_consecutive_failed_dag_runs=maybe(INT), has_task_concurrency_limits=maybe(BOOL), allowed_run_types=maybe(TEXT),
    is_scheduled=BOOL, next_dagrun_data_interval_start=maybe(MOMENT), next_dagrun_data_interval_end=maybe(MOMENT),
    next_dagrun_run_after=maybe(MOMENT),
)
table(
    "dag_bundle_team", Key("dag_bundle_name"), index("team"), refers("team", "team.name"),
    dag_bundle_name=NAME, team=String(50), url_template=maybe(TEXT),
)
table(
    "import_error", Key("id"), index("bundle_name"), index("team"), refers("team", "team.name"),
    id=SERIAL, team=String(50), bundle_name=NAME, filename=TEXT, stacktrace=TEXT, timestamp=MOMENT,
)
table(
    "slot_pool", Key("id"), Check("slots >= -1", "slots"), Unique("pool"), index("team"), refers("team", "team.name"),
    id=SERIAL, team=String(50), pool=NAME, slots=INT, description=maybe(TEXT), include_deferred=BOOL,
)
table(
    "variable", Key("id"), Unique("key"), index("team"), refers("team", "team.name"),
    id=SERIAL, team=String(50), key=NAME, val=BYTES, description=maybe(TEXT),
)
table(
    "asset_alias_asset_event", Key("alias_id", "event_id"), index("event_id"),
    refers("alias_id", "asset_alias.id", "CASCADE"), refers("event_id", "asset_event.id", "CASCADE"),
    alias_id=SERIAL, event_id=SERIAL,
)
table(
    "asset_reference", Key("id"), index("alias_id"), index("asset_id"), index("dag_id"), index("digest"),
    refers("alias_id", "asset_alias.id", "CASCADE"), refers("asset_id", "asset.id", "CASCADE"),
    refers("dag_id", "dag.dag_id", "CASCADE"),
    id=SERIAL, dag_id=NAME, role=String(16), task_id=maybe(NAME), digest=String(64), asset_id=maybe(SERIAL),
    alias_id=maybe(SERIAL), access=TEXT, created_at=MOMENT,
)
table(
    "backfill", Key("id"), refers("dag_id", "dag.dag_id", "CASCADE"),
    id=SERIAL, dag_id=NAME, from_date=MOMENT, to_date=MOMENT, dag_run_conf=BYTES, reprocess_behavior=String(32),
    max_active_runs=INT, run_backwards=BOOL, is_paused=BOOL, triggering_user_name=maybe(TEXT), created_at=MOMENT,
    updated_at=MOMENT, completed_at=maybe(MOMENT),
)
table(
    "bundle_blob", Key("bundle_name", "digest"), refers("bundle_name", "dag_bundle_team.dag_bundle_name", "CASCADE"),
    bundle_name=NAME, digest=String(40), first_number=INT, last_number=maybe(INT), content=BYTES,
)
table(
    "bundle_version", Key("bundle_name", "version"),
    refers("bundle_name", "dag_bundle_team.dag_bundle_name", "CASCADE"),
    bundle_name=NAME, version=NAME, number=INT, manifest=BYTES, created_at=MOMENT,
)
table("dag_favorite", Key("dag_id", "user_id"), refers("dag_id", "dag.dag_id", "CASCADE"), dag_id=NAME, user_id=NAME)
table(
    "dag_tag", Key("dag_id", "name"), index("name"), refers("dag_id", "dag.dag_id", "CASCADE"),
    dag_id=NAME, name=NAME,
)
table(
    "dag_version", Key("id"), Unique("dag_id", "version_number"), refers("dag_id", "dag.dag_id", "CASCADE"),
    id=UUID, dag_id=NAME, version_number=INT, bundle_name=NAME, bundle_version=maybe(NAME), created_at=MOMENT,
)
table(
    "dag_warning", Key("dag_id", "warning_type"), refers("dag_id", "dag.dag_id", "CASCADE"),
    dag_id=NAME, warning_type=String(50), message=TEXT, timestamp=MOMENT,
)
table(
    "dag_code", Key("version_id"), refers("version_id", "dag_version.id", "CASCADE"),
    version_id=UUID, dag_id=NAME, source_code=TEXT,
)
table(
    "dag_run", Key("id"), Unique("dag_id", "logical_date"), Unique("dag_id", "run_id"), index("backfill_id"),
    index("dag_id", "run_after"), index("logical_date"), index("run_after"), index("state", "dag_id"),
    index("version_id"), refers("backfill_id", "backfill.id", "SET NULL"), refers("dag_id", "dag.dag_id", "CASCADE"),
    refers("version_id", "dag_version.id"), reuses_ids=False,
    id=SERIAL, dag_id=NAME, run_id=NAME, run_type=String(32), state=String(32), version_id=UUID,
    bundle_version=maybe(NAME), bundle_file=maybe(TEXT), run_after=MOMENT, logical_date=maybe(MOMENT),
    data_interval_start=maybe(MOMENT), data_interval_end=maybe(MOMENT), conf=BYTES, triggered_by=String(32),
    triggering_user_name=maybe(TEXT), backfill_id=maybe(SERIAL), clear_number=INT, queued_at=maybe(MOMENT),
    start_date=maybe(MOMENT), end_date=maybe(MOMENT), note=maybe(TEXT), updated_at=MOMENT,
)
table(
    "serialized_dag", Key("version_id"), refers("version_id", "dag_version.id", "CASCADE"),
    version_id=UUID, dag_id=NAME, dag_hash=String(64), data=TEXT,
)
table(
    "task_name", Key("version_id", "task_id"), refers("version_id", "dag_version.id", "CASCADE"),
    version_id=UUID, task_id=NAME, dag_id=NAME, name=TEXT,
)
table(
    "asset_delivery", Key("event_id", "dag_id"), index("dag_id", "dag_run_id", "event_id"), index("dag_run_id"),
    refers("dag_id", "dag.dag_id", "CASCADE"), refers("dag_run_id", "dag_run.id", "CASCADE"),
    refers("event_id", "asset_event.id", "CASCADE"),
    event_id=SERIAL, dag_id=NAME, dag_run_id=maybe(SERIAL), created_at=MOMENT,
)
table(
    "backfill_dag_run", Key("id"), Unique("backfill_id", "sort_ordinal"), index("dag_run_id"),
    refers("backfill_id", "backfill.id", "CASCADE"), refers("dag_run_id", "dag_run.id", "SET NULL"),
    id=SERIAL, backfill_id=SERIAL, dag_id=NAME, dag_run_id=maybe(SERIAL), logical_date=MOMENT, sort_ordinal=INT,
    exception_reason=maybe(String(32)),
)
table(
    "callback", Key("id"), index("dag_run_id"), refers("dag_run_id", "dag_run.id", "CASCADE"),
    id=UUID, dag_run_id=SERIAL, dag_id=NAME, job=TEXT,
)
table(
    "deadline", Key("dag_run_id", "position"), refers("dag_run_id", "dag_run.id", "CASCADE"),
    dag_run_id=SERIAL, dag_id=NAME, position=INT, deadline_time=MOMENT,
)
table(
    "hitl_detail", Key("try_id"), index("dag_run_id"), index("created_at", "try_id"),
    refers("dag_run_id", "dag_run.id", "CASCADE"),
    try_id=UUID, launch=INT, dag_run_id=SERIAL, dag_id=NAME, run_id=NAME, task_id=NAME, map_index=INT, subject=TEXT,
    body=maybe(TEXT), options=TEXT, defaults=maybe(TEXT), multiple=BOOL, params=BYTES, assigned_users=TEXT,
    created_at=MOMENT, responded_at=maybe(MOMENT), responded_by_user=maybe(TEXT), chosen_options=maybe(TEXT),
    params_input=BYTES,
)
table(
    "pod_log", Key("try_id", "launch"), index("dag_run_id"), refers("dag_run_id", "dag_run.id", "CASCADE"),
    try_id=UUID, launch=INT, dag_run_id=SERIAL, dag_id=NAME, written=SERIAL, size=INT, packed=BYTES,
)
table(
    "task_instance", Key("dag_run_id", "task_id", "map_index"), Unique("id"), index("duration"), index("end_date"),
    index("map_index", "id"), index_unless("pool", "default_pool"), index_unless("queue", "default"),
    index("start_date"), index("state"), index("task_id"), refers("dag_run_id", "dag_run.id", "CASCADE"),
    id=UUID, dag_run_id=SERIAL, dag_id=NAME, run_id=NAME, task_id=NAME, map_index=INT, version_id=UUID,
    state=maybe(String(32)), try_number=INT, max_tries=INT, launches=INT, reschedule_count=INT, operator=NAME,
    operator_name=maybe(TEXT), display_name=maybe(TEXT), pool=NAME, pool_slots=INT, queue=NAME, priority_weight=INT,
    executor=maybe(NAME), scheduled_at=maybe(MOMENT), queued_at=maybe(MOMENT), start_date=maybe(MOMENT),
    end_date=maybe(MOMENT), wake_at=maybe(MOMENT), job_id=maybe(SERIAL), hostname=maybe(TEXT), pid=maybe(INT),
    resume=maybe(TEXT), output_length=maybe(INT), skips=maybe(TEXT), rendered_map_index=maybe(TEXT), reason=maybe(TEXT),
    updated_at=MOMENT, rendered_fields=maybe(BYTES), note=maybe(TEXT), duration=maybe(FLOAT),
)
table(
    "task_instance_history", Key("dag_run_id", "task_id", "map_index", "try_number"), Unique("id"),
    refers("dag_run_id", "dag_run.id", "CASCADE"),
    id=UUID, dag_run_id=SERIAL, dag_id=NAME, run_id=NAME, task_id=NAME, map_index=INT, version_id=UUID,
    state=maybe(String(32)), try_number=INT, max_tries=INT, launches=INT, reschedule_count=INT, operator=NAME,
    operator_name=maybe(TEXT), display_name=maybe(TEXT), pool=NAME, pool_slots=INT, queue=NAME, priority_weight=INT,
    executor=maybe(NAME), scheduled_at=maybe(MOMENT), queued_at=maybe(MOMENT), start_date=maybe(MOMENT),
    end_date=maybe(MOMENT), wake_at=maybe(MOMENT), job_id=maybe(SERIAL), hostname=maybe(TEXT), pid=maybe(INT),
    resume=maybe(TEXT), output_length=maybe(INT), skips=maybe(TEXT), rendered_map_index=maybe(TEXT), reason=maybe(TEXT),
    updated_at=MOMENT,
)
table(
    "trigger", Key("id"), index("dag_run_id"), index("team"), index("triggerer_id"), index("try_id"),
    refers("dag_run_id", "dag_run.id", "CASCADE"), refers("team", "team.name"), reuses_ids=False,
    id=SERIAL, team=String(50), classpath=TEXT, kwargs=BYTES, queue=maybe(NAME), created_date=MOMENT,
    triggerer_id=maybe(SERIAL), dag_run_id=maybe(SERIAL), try_id=maybe(UUID),
)
table(
    "xcom", Key("dag_run_id", "task_id", "key", "map_index"), index("dag_id", "task_id", "run_id", "map_index"),
    refers("dag_run_id", "dag_run.id", "CASCADE"),
    dag_run_id=SERIAL, dag_id=NAME, run_id=NAME, task_id=NAME, map_index=INT, key=String(512), timestamp=MOMENT,
    value=BYTES,
)
table(
    "asset_watcher", Key("dag_id", "digest"), index("asset_id"), index("digest"), index("trigger_id"),
    refers("asset_id", "asset.id", "CASCADE"), refers("dag_id", "dag.dag_id", "CASCADE"),
    refers("trigger_id", "trigger.id", "CASCADE"),
    dag_id=NAME, digest=String(64), name=NAME, asset_id=SERIAL, trigger_id=SERIAL, access=TEXT, created_at=MOMENT,
)
# fmt: on

import importlib
import pkgutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, inspect

from airlane.config import Settings
from airlane.model.errors import Invalid
from airlane.model.scope import SYSTEM
from airlane.store import scheduling, schema
from airlane.store.database import VERSION_TABLE, Store
from airlane.store.migrate import migrate
from airlane.store.reset import drop_tables
from airlane.store.schema.base import FRESH_IDS, metadata
from tests.site import Site

for module in pkgutil.iter_modules(schema.__path__):
    importlib.import_module(f"{schema.__name__}.{module.name}")


def test_migrations_produce_the_schema(store):
    with store.backend.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
        keys = {
            name: key["constrained_columns"] for (_, name), key in inspect(connection).get_multi_pk_constraint().items()
        }
    del keys[VERSION_TABLE]
    assert keys == {name: table.primary_key.columns.keys() for name, table in metadata.tables.items()}


def test_sqlite_is_asked_for_fresh_ids(settings):
    migrate(store := Store(settings))
    with store.backend.reading() as connection:
        asking = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
        assert set(asking.scalars()) == {name for name, it in metadata.tables.items() if it.info == FRESH_IDS} != set()
    store.close()


def test_interrupted_migration_can_be_run_again(store):
    def interrupt(_connection, _cursor, statement, *_):
        if "CREATE INDEX dag_run_run_after_idx" in statement:
            raise InterruptedError

    drop_tables(store)
    assert inspect(store.backend.engine).get_table_names() == []
    event.listen(store.backend.engine, "before_cursor_execute", interrupt)
    with pytest.raises(InterruptedError):
        migrate(store)
    event.remove(store.backend.engine, "before_cursor_execute", interrupt)
    assert store.revision() is None
    migrate(store)
    test_migrations_produce_the_schema(store)


def test_migrations_at_the_same_time_are_safe(tmp_path, database):
    site = Site(tmp_path, database)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: site.cli("db", "migrate"), range(3)))
    store = Store.open(Settings.load(site.env))
    with store.reading(SYSTEM) as tx:
        assert list(scheduling.pools(tx)) == ["default_pool"]
    store.close()


def test_every_table_has_an_owner_or_is_known_to_be_shared():
    shared = {name for name, table in metadata.tables.items() if "team" not in table.c and "dag_id" not in table.c}
    assert shared == {
        "team",
        "job",
        "shard",
        "inbox",
        "bell",
        "bundle_blob",  # `store.bundles` narrows these two by their bundle's owner
        "bundle_version",
        "dag_priority_parsing_request",
        "revoked_token",
        "receipt",
        "import_mark",
        "asset",
        "asset_alias",
        "asset_alias_asset_event",
    }


def test_database_from_a_newer_release_is_refused(store):
    with store.backend.writing(()) as connection:
        connection.exec_driver_sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    for action in (lambda: Store.open(store.settings), lambda: migrate(store)):
        with pytest.raises(Invalid, match="newer Airlane"):
            action()


def test_airflows_database_is_refused_and_left_alone(store):
    with store.backend.writing(()) as connection:
        connection.exec_driver_sql(f"ALTER TABLE {VERSION_TABLE} RENAME TO alembic_version")
    with pytest.raises(Invalid, match="Apache Airflow's database"):
        migrate(store)
    assert not inspect(store.backend.engine).has_table(VERSION_TABLE)

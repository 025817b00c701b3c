"""A database that cannot be used says why."""

import os
import tempfile
from pathlib import Path

import psycopg
import pytest

from airlane.config import Settings
from airlane.model.errors import Invalid, Unavailable
from airlane.model.scope import SYSTEM
from airlane.store import resources
from airlane.store.database import Store
from airlane.store.migrate import migrate
from tests.postgres import free_port
from tests.site import environment


def store_at(home, url):
    return Store(Settings.load(environment(home, {"database.sql_alchemy_conn": url})))


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_unreachable_server(tmp_path, scheme):
    with pytest.raises(Unavailable, match=r"(?s)127\.0\.0\.1.*Connection refused") as caught:
        store_at(tmp_path, f"{scheme}://me:hunter2@127.0.0.1:{free_port()}/db").revision()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://me@127.0.0.1:{port}", "must name a database"),
        ("mysql://me@127.0.0.1:{port}/db?colour=red", "colour"),
        ("postgresql://me@127.0.0.1:{port}/db?colour=red", "colour"),
        ("mariadb://me@127.0.0.1:{port}/db", "mariadb is not supported"),
        ("sqlite://", "must name a file"),
    ],
)
def test_bad_url(tmp_path, url, cause):
    with pytest.raises(Invalid, match=cause):
        store_at(tmp_path, url.format(port=free_port())).revision()


@pytest.mark.parametrize(
    ("name", "encoding", "advice"),
    [("bytes", "SQL_ASCII", "createdb -E UTF8"), ("unowned", "UTF8", "schema public. Make Airlane's user the owner")],
)
def test_postgres_database_that_was_made_wrongly(tmp_path, postgres, name, encoding, advice):
    server = f"127.0.0.1:{postgres.port}"
    with psycopg.connect(f"postgresql://postgres@{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE USER {name}")
        admin.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    with psycopg.connect(f"postgresql://postgres@{server}/{name}", autocommit=True) as admin:
        admin.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # the default since PostgreSQL 15
    with pytest.raises(Invalid, match=advice):
        migrate(store_at(tmp_path, f"postgresql://{name}@{server}/{name}"))


def test_file_that_is_no_database(tmp_path):
    (path := tmp_path / "notes.txt").write_text(text := "not tables\n" * 100)
    with pytest.raises(Unavailable, match=r"notes\.txt.*not a database"):
        migrate(store_at(tmp_path, f"sqlite:///{path}"))
    assert path.read_text() == text


@pytest.mark.parametrize("exists", [False, True])
def test_read_only_folder(tmp_path, exists):
    with tempfile.TemporaryDirectory() as folder:
        store, me = store_at(tmp_path, f"sqlite:///{folder}/airlane.db"), os.geteuid()
        if exists:
            migrate(store)
            store.close()
        Path(folder).chmod(0o555)
        os.seteuid(me or 65534)  # root may write anywhere
        try:
            with pytest.raises(Unavailable, match=f"{folder}/airlane.db cannot be opened for writing.*AIRFLOW_HOME"):
                store.revision()
        finally:
            os.seteuid(me)


def test_read_only_file(settings):
    migrate(store := Store(settings))
    with store.backend.reading() as connection:
        connection.exec_driver_sql("PRAGMA query_only = 1")  # it fails as such a file does
    with pytest.raises(Unavailable, match="Check the permissions"), store.writing(SYSTEM):
        pass
    store.close()


def test_full_disk_loses_nothing(settings):
    migrate(store := Store(settings))
    with store.backend.reading() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count = 1")  # it fails as a full disk does
    with pytest.raises(Unavailable, match=r"disk is full\. Check the free space"), store.writing(SYSTEM) as tx:
        resources.add(tx, resources.Variable(key="large", value="x" * 2**20))
    with store.writing(SYSTEM) as tx:
        assert resources.add(tx, resources.Variable(key="small", value="x"))
        assert list(resources.owners(tx, resources.Variable)) == ["small"]
    store.close()

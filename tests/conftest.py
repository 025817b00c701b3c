import os

import pytest

from airlane.config import Settings
from airlane.store.database import Store
from airlane.store.migrate import migrate
from tests.mysql import Mysql, find_mysqld
from tests.pgbouncer import PgBouncer, find_pgbouncer
from tests.postgres import Postgres, find_programs
from tests.site import Site, environment

# Any of sqlite, postgres, pgbouncer and mysql. POSTGRES_BIN, PGBOUNCER_BIN and MYSQL_BIN name their programs' folders.
DATABASES = os.environ.get("TEST_DATABASES", "sqlite,postgres").split(",")


def pytest_addoption(parser):
    parser.addoption("--databases-only", action="store_true", help="run only the tests that use the `database` fixture")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a deployment."""
    return len(os.sched_getaffinity(0)) + 1


def pytest_collection_modifyitems(config, items):
    if config.getoption("databases_only"):
        items[:] = [item for item in items if hasattr(item, "callspec") and "database" in item.callspec.params]


@pytest.fixture(scope="session")
def postgres():
    if not find_programs():
        pytest.skip("PostgreSQL's programs are not installed")
    with Postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def pgbouncer(postgres):
    assert find_pgbouncer(), "TEST_DATABASES names PgBouncer, which is not installed"
    with PgBouncer.running(postgres) as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    assert find_mysqld(), "TEST_DATABASES names MySQL, which is not installed"
    with Mysql.running() as server:
        yield server


@pytest.fixture
def config():
    """Override it to change `settings`: it maps "section.key" to a value."""
    return {}


@pytest.fixture
def settings(tmp_path, config):
    return Settings.load(environment(tmp_path / "home", config))


@pytest.fixture(params=DATABASES)
def database(request):
    """The settings that name an empty database."""
    if request.param == "sqlite":
        return {}
    return {"database.sql_alchemy_conn": request.getfixturevalue(request.param).new_database()}


@pytest.fixture
def store(tmp_path, config, database):
    store = Store(Settings.load(environment(tmp_path / "home", config | database)))
    migrate(store)
    yield store
    store.close()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """One deployment without teams for all tests, so give each DAG an id of its own and leave the components alone."""
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site.start()

"""Every REST list, with a million task instances stored."""

import statistics
import time

import psycopg
from sqlalchemy import text
from sqlalchemy.schema import CreateIndex, DropIndex

from airlane.model.scope import SYSTEM
from airlane.store.schema.coordination import log
from airlane.store.schema.runs import dag_run, task_instance, xcom
from benchmarks.harness import Figure, deployment, scaled, world_of
from tests.graphs import node
from tests.postgres import Postgres
from tests.world import day

TEAMS = ("small", "large")
DAGS, TASKS, RUNS = 100, 50, 200
GOAL_MS = 100
LAST_DAY = "2024-03-09T00:00:00Z"
RUN = "/dags/dag_7/dagRuns/r9"
BY_DATE = ["order_by=-start_date", "order_by=-run_after", "order_by=-logical_date", "order_by=-duration"]
OF_RUNS = [*BY_DATE, "state=failed", "state=success", f"start_date_gte={LAST_DAY}", f"logical_date_gte={LAST_DAY}"]
OF_TASKS = [*OF_RUNS, "cursor=", "offset=20000", "order_by=-id", "order_by=-end_date", "state=running", "task_id=t7"]
OF_TASKS += ["pool=default_pool", "pool=gpu", "queue=gpu", "duration_gte=600", "task_display_name_pattern=zz"]
OF_TASKS += ["task_display_name_pattern=T7", "queue=unused", "pool=default_pool&state=running"]
# Each is also asked for with no arguments.
LISTS = {
    "/dags/~/dagRuns/~/taskInstances": OF_TASKS,
    "/dags/dag_7/dagRuns/~/taskInstances": OF_TASKS,
    f"{RUN}/taskInstances": ["state=success", "state=failed"],
    "/dags/~/dagRuns": [*OF_RUNS, "run_id_pattern=r9"],
    "/dags/~/dagRuns/~/taskInstances/~/xcomEntries": ["xcom_key=return_value"],
    "/eventLogs": ["order_by=-when", "dag_id=dag_7", "event=trigger_dag_run", f"after={LAST_DAY}"],
    "/dags": ["order_by=last_run_state", "last_dag_run_state=failed", "dag_id_pattern=7"],
}
PLAIN = f"""
/dags/dag_7/dagRuns /dags/dag_7/dagRuns/~/taskInstances/~/xcomEntries /dags/~/dagRuns/~/hitlDetails /dags/~/dagVersions
{RUN}/taskInstances/t7/tries {RUN}/taskInstances/~/xcomEntries {RUN}/upstreamAssetEvents
/dags/dag_7/tasks /dagStats /dagTags /dagWarnings /importErrors /assets /assets/aliases /assets/events
/backfills?dag_id=dag_7 /pools /variables /connections /jobs /monitor/teams
""".split()


def copy(table, source, **changed):
    """A statement that inserts the rows of `s` again. A column that is changed to None gets its default."""
    values = {it.name: changed.get(it.name, f"s.{it.name}") for it in table.c}
    values = {name: value for name, value in values.items() if value}
    return f"INSERT INTO {table.name} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {source}"


def history(is_sqlite, runs):
    """Statements that repeat each DAG's one run hourly, with an XCom and an event for each task."""

    def later(moment, seconds):
        if is_sqlite:
            return f"datetime({moment}, ({seconds}) || ' seconds') || '.000000'"
        return f"{moment} + ({seconds}) * interval '1 second'"

    dates = ("logical_date", "run_after", "start_date", "end_date", "updated_at")
    hourly = dict.fromkeys(dates, later("s.logical_date", "n * 3600 + s.id"))
    yield f"WITH RECURSIVE hours(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM hours WHERE n < {runs - 1}) " + copy(
        dag_run, "hours, dag_run s ORDER BY n, s.id", id=None, run_id="'r' || n", **hourly
    )
    yield copy(
        task_instance,
        "dag_run r JOIN task_instance s ON s.dag_id = r.dag_id WHERE r.run_id <> 'r' ORDER BY r.id",
        id="(10000000 + r.id) || substr(s.id, 9)",
        dag_run_id="r.id",
        run_id="r.run_id",
        state="CASE WHEN r.id % 97 = 0 THEN 'failed' ELSE 'success' END",
        try_number="1",
        **{name: f"CASE WHEN r.id % 89 = 0 THEN 'gpu' ELSE s.{name} END" for name in ("pool", "queue")},
        end_date=later("r.start_date", "r.id % 601"),
        duration="r.id % 601",
        **dict.fromkeys(("scheduled_at", "queued_at", "start_date", "updated_at"), "r.start_date"),
    )
    task = "dag_id, run_id, task_id, map_index"
    one = "x'31'" if is_sqlite else "'1'"
    yield f"""INSERT INTO xcom (dag_run_id, {task}, key, value, timestamp)
        SELECT dag_run_id, {task}, 'return_value', {one}, updated_at FROM task_instance"""
    yield f"""INSERT INTO log (team, dttm, event, {task}, try_number)
        SELECT (SELECT team FROM dag WHERE dag_id = s.dag_id), updated_at, 'success', {task}, 1 FROM task_instance s"""


def fill(site, millions):
    with world_of(site) as world:
        store, tasks = world.store, [node(f"t{number}") for number in range(TASKS)]
        is_sqlite = store.backend.is_local
        for number in range(DAGS):
            world.add_dag(f"dag_{number}", *tasks, team="small" if number < DAGS // 10 else "large")
            world.add_run(f"dag_{number}", "r", "success", logical_date=day(1))
        with store.writing(SYSTEM) as tx:
            # A large cache, or no checks of foreign keys, only to fill it sooner.
            tx.execute(text("PRAGMA cache_size = -500000" if is_sqlite else "SET session_replication_role = replica"))
            indexes = [*task_instance.indexes, *xcom.indexes, *log.indexes]  # sooner built than kept up
            filling = map(text, history(is_sqlite, max(scaled(RUNS, millions), 10)))
            for statement in (*map(DropIndex, indexes), *filling, *map(CreateIndex, indexes)):
                tx.execute(statement)
        if not is_sqlite:
            with psycopg.connect(store.settings.get("database", "sql_alchemy_conn"), autocommit=True) as connection:
                connection.execute("VACUUM ANALYZE")  # as autovacuum would have
        return world.count("task_instance")


def milliseconds(client, path):
    """The median of three pages of 100."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        client.get(f"{path}{'&' if '?' in path else '?'}limit=100").raise_for_status()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def on_postgres(size, server=Postgres):
    """Each is asked by an administrator, and by a member of the team that has a tenth. The slower counts."""
    paths = [f"{path}?{query}".rstrip("?") for path, queries in LISTS.items() for query in ("", *queries)] + PLAIN
    with deployment(TEAMS, {"member": "op:small"}, server) as site:
        yield Figure("Stored", fill(site, size), "instances")
        site.start("api-server")
        for path in paths:
            yield Figure(path, max(milliseconds(site.api(user), path) for user in ("admin", "member")), "ms", GOAL_MS)


def on_sqlite(size):
    return on_postgres(size, None)

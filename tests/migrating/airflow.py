"""Have a real Airflow make some history, and keep what its own REST API says of it."""

import json
import os
import subprocess
from pathlib import Path

from cryptography.fernet import Fernet

from tests.site import Site, wait_for

AIRFLOW = os.environ.get("AIRFLOW_BIN")  # the `airflow` program of an installation of Airflow 3
KEY = Fernet.generate_key().decode()

DAGS = """
from decimal import Decimal
from datetime import UTC, date
from airflow.sdk import AssetAlias, Metadata

ORDERS, STOCK = Asset("orders", "file:///orders", group="sales", extra={"a": 1}), Asset("stock")
VALUES = {
    "text": "é \\" 雪", "digits": "12", "json": '{"a": 1}', "number": 2**60, "float": 0.1, "flag": False,
    "nested": {"a": [1, None, {"b": 2.0}]}, "tuple": (1, 2), "set": {3}, "decimal": Decimal("1.10"),
    "moment": datetime(2026, 1, 2, 3, tzinfo=UTC), "day": date(2026, 1, 2), "span": timedelta(hours=1),
}

with DAG("daily", schedule="@daily", start_date=datetime(2026, 1, 1), end_date=datetime(2026, 1, LAST), catchup=True):
    EmptyOperator(task_id="nothing")

with DAG("rich"):
    @task
    def numbers(ti):
        for key, value in VALUES.items():
            ti.xcom_push(key, value)
        return [1, 2]

    @task(map_index_template="n{{ task.op_kwargs.n }}")
    def double(n):
        return 2 * n

    @task(retries=1, retry_delay=timedelta(0), pool="narrow", task_display_name="Flaky")
    def flaky(ti):
        print(f"this is try {ti.try_number}")
        assert ti.try_number > 1

    @task.branch
    def choose():
        return "taken"

    @task(inlets=[Asset("report")], outlets=[ORDERS, AssetAlias("latest")])
    def publish():
        yield Metadata(ORDERS, {"rows": 3})
        yield Metadata(Asset("report"), {"pages": 2}, alias=AssetAlias("latest"))

    double.expand(n=numbers())
    flaky(), publish()
    choose() >> [BashOperator(task_id="taken", bash_command="echo {{ run_id }}"), EmptyOperator(task_id="passed")]

with DAG("eager", schedule=[ORDERS]):
    EmptyOperator(task_id="nothing")

with DAG("patient", schedule=ORDERS & STOCK):
    EmptyOperator(task_id="nothing")

with DAG("restock", is_paused_upon_creation=False):
    BashOperator(task_id="fill", bash_command="true", outlets=[STOCK])

with DAG("resting", schedule="@daily", start_date=datetime(2026, 1, 1), is_paused_upon_creation=True):
    EmptyOperator(task_id="nothing")

with DAG("unfinished"):
    @task
    def letters():
        return ["a", "b", "c"]

    @task
    def gate(ti):
        while IN_AIRFLOW:
            time.sleep(1)
        for key, value in VALUES.items():
            found = ti.xcom_pull(dag_id="rich", run_id="first", task_ids="numbers", key=key)
            assert found == value and isinstance(found, type(value)), (key, found)

    @task(retries=1, retry_delay=timedelta(days=IN_AIRFLOW))
    def stumble():
        assert not IN_AIRFLOW

    @task
    def upper(letter):
        return letter.upper()

    listed = letters()
    listed >> gate() >> upper.expand(letter=listed)
    stumble()
"""
DAG_IDS = ("daily", "rich", "eager", "patient", "restock", "resting", "unfinished")


def write_dags(site, in_airflow):
    """Airlane's copy has two more days to catch up on."""
    name = "red/dags.py" if site.teams else "dags.py"
    site.write(name, f"IN_AIRFLOW, LAST = {in_airflow}, {3 if in_airflow else 5}\n{DAGS}")


def make_history(home, url):
    """Return the site, stopped as if its host were lost, and its answers."""
    has_teams = subprocess.run(
        [AIRFLOW, "teams", "--help"], env=Site(home, executable=AIRFLOW).env, capture_output=True
    )
    config = {"core.fernet_key": KEY, "core.load_examples": False, "core.parallelism": 3, "api.host": "127.0.0.1"}
    config |= {"api.workers": 1, "api_auth.jwt_secret": KEY * 2, "database.sql_alchemy_conn": url}
    site = Site(home, config, teams=() if has_teams.returncode else ("red",), executable=AIRFLOW)
    site.env["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = f"{site.url}/execution/"
    site.env["PATH"] = f"{Path(AIRFLOW).parent}{os.pathsep}{site.env['PATH']}"
    with site:
        write_dags(site, in_airflow=True)
        site.cli("dags", "reserialize")
        site.spawn("api-server")
        wait_for("answer from Airflow", site._is_up, timeout=300)
        _work(site)
        site.kill("scheduler")
        return site, answers(site)


def _work(site):
    def send(method, path, **body):
        answer = site.api().request(method, path, json=body)
        assert answer.is_success, answer.text

    def start_scheduler():
        site.spawn("scheduler", "scheduler", "--skip-serve-logs")

    team = {"team_name": "red"} if site.teams else {}
    send("POST", "/pools", name="narrow", slots=2, description="Few", include_deferred=True, **team)
    send("PATCH", "/pools/default_pool?update_mask=slots", slots=77, include_deferred=False)
    send("POST", "/variables", key="greeting", value="grüß dich", description="Said first", **team)
    send("POST", "/variables", key="empty", value="")
    extra = json.dumps({"region": "north"})
    send("POST", "/connections", connection_id="shop", conn_type="http", port=81, password="s3", extra=extra, **team)
    site.trigger("rich", dag_run_id="first", logical_date="2026-02-01T00:00:00Z", conf={"a": [1]}, note="By hand")
    start_scheduler()

    def ended(dag_id, count):
        states = [run["state"] for run in site.get(f"/dags/{dag_id}/dagRuns")["dag_runs"]]
        assert "failed" not in states, dag_id
        return states == ["success"] * count

    wait_for("runs", lambda: ended("daily", 3) and ended("rich", 1) and ended("eager", 1), 180, interval=1)
    # On SQLite, a backfill that meets the scheduler's lock is left half made, and later answers can be stale.
    site.kill("scheduler")
    dates = {"from_date": "2026-01-01T00:00:00Z", "to_date": "2026-01-02T00:00:00Z"}
    send("POST", "/backfills", dag_id="daily", reprocess_behavior="completed", **dates)
    site.trigger("unfinished", dag_run_id="open")
    start_scheduler()
    wanted = {"letters": "success", "gate": "running", "stumble": "up_for_retry", "upper": None}
    wait_for("open run", lambda: site.states("unfinished", "open") == wanted and ended("daily", 3), 180, interval=1)
    send("PATCH", "/dags/rich/dagRuns/first/taskInstances/flaky", note="Known")


def answers(site):
    """Lists of records, by path."""
    lists = {"/variables": "variables", "/connections": "connections", "/pools": "pools", "/dags": "dags"}
    lists |= {"/assets": "assets", "/assets/events": "asset_events", "/backfills?dag_id=daily": "backfills"}
    lists["/dags/patient/assets/queuedEvents"] = "queued_events"
    found = {path: site.api().get(path).raise_for_status().json()[key] for path, key in lists.items()}

    def ask(path, key, **params):
        return found.setdefault(f"{path}{params or ''}", site.get(path, **params)[key])

    for dag_id in ("daily", "rich", "eager"):
        for run in ask(f"/dags/{dag_id}/dagRuns", "dag_runs"):
            path = site.run_path(dag_id, run["dag_run_id"])
            ask(f"{path}/upstreamAssetEvents", "asset_events")
            for it in ask(f"{path}/taskInstances", "task_instances"):
                task, index = f"{path}/taskInstances/{it['task_id']}", it["map_index"]
                ask(f"{task}/tries", "task_instances", map_index=index)
                for entry in ask(f"{task}/xcomEntries", "xcom_entries", map_index=index):
                    entry["value"] = site.get(f"{task}/xcomEntries/{entry['key']}", map_index=index)["value"]
    return found

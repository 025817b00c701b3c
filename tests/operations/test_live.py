"""Clearing, marking, backfilling and cleaning, on a live deployment."""

import textwrap
from datetime import datetime, timedelta

import psutil

from airlane.model.values import utcnow
from tests.site import Site, wait_for

# `step` fails while the variable ID says "fail", and waits while it says "wait".
STEP = """
@task
def step(x=None):
    while (order := Variable.get(ID, "")) == "wait":
        time.sleep(0.02)
    assert order != "fail"
    return x

def plain(name, **options):
    return task(lambda x=None: x, task_id=name, **options)
"""


def send(site, method, path, **body):
    answer = site.api().request(method, path, json=body)
    assert answer.is_success, answer.text
    return answer.json()


def order(site, dag_id, value):
    site.cli("variables", "set", dag_id, value)


def clear(site, dag_id, **body):
    send(site, "POST", f"/dags/{dag_id}/clearTaskInstances", **{"dry_run": False, "only_failed": False} | body)


def tries(site, dag_id, run_id):
    return [(ti["task_id"], ti["map_index"], ti["try_number"]) for ti in site.instances(dag_id, run_id)]


def runs(site, dag_id, **filters):
    return site.get_all(f"/dags/{dag_id}/dagRuns", "dag_runs", order_by="logical_date", **filters)


def backfill(site, dag_id, first, last, **body):
    dates = {"from_date": f"2024-03-{first:02}T00:00:00Z", "to_date": f"2024-03-{last:02}T00:00:00Z"}
    return send(site, "POST", "/backfills", dag_id=dag_id, **dates, **body)["id"]


def wait_for_backfill(site, backfill_id):
    wait_for("end of the backfill", lambda: site.get(f"/backfills/{backfill_id}")["completed_at"])


def process_of(site, dag_id, run_id, try_number):
    """The step has pushed its process's id under its try number."""
    path = f"{site.run_path(dag_id, run_id)}/taskInstances/step/xcomEntries/pid_{try_number}"
    return wait_for("start of the step", lambda: site.api().get(path).json().get("value"))


ANNOUNCING = """
@task
def step(ti=None):
    ti.xcom_push(f"pid_{ti.try_number}", os.getpid())
    time.sleep(600)

with DAG(ID):
    step() >> task(lambda: 1, task_id="next")()
"""


def test_failed_run_goes_on_once_cleared_and_keeps_its_first_try(site):
    dag_id = site.add_dag("live_retry", STEP + "with DAG(ID):\n    plain('last')(step(plain('first')(7)))")
    order(site, dag_id, "fail")
    run_id = site.run(dag_id)
    assert site.states(dag_id, run_id)["last"] == "upstream_failed"
    order(site, dag_id, "go")
    clear(site, dag_id, dag_run_id=run_id, only_failed=True)
    assert site.wait_for_run(dag_id, run_id) == "success"
    assert sorted(tries(site, dag_id, run_id)) == [("first", -1, 1), ("last", -1, 1), ("step", -1, 2)]
    assert site.xcom(dag_id, run_id, "last") == 7
    history = site.get(f"{site.run_path(dag_id, run_id)}/taskInstances/step/tries")["task_instances"]
    assert [it["state"] for it in history] == ["failed", "success"]


def test_running_task_is_stopped_by_a_clear_and_then_by_a_mark(site):
    run_id = site.trigger(dag_id := site.add_dag("live_interrupt", ANNOUNCING))
    first = process_of(site, dag_id, run_id, 1)
    clear(site, dag_id, dag_run_id=run_id, only_running=True)
    second = process_of(site, dag_id, run_id, 2)
    assert not psutil.pid_exists(first)
    send(site, "PATCH", f"{site.run_path(dag_id, run_id)}/taskInstances/step", new_state="success")
    assert site.wait_for_run(dag_id, run_id) == "success"
    wait_for("end of the second try", lambda: not psutil.pid_exists(second))
    assert site.states(dag_id, run_id) == {"step": "success", "next": "success"}


def test_marking_a_run_stops_its_task_and_makes_room_for_the_next(site):
    dag_id = site.add_dag("live_mark_run", ANNOUNCING.replace("DAG(ID)", "DAG(ID, max_active_runs=1)"))
    first, second = site.trigger(dag_id), site.trigger(dag_id)
    for run_id in (first, second):
        pid = process_of(site, dag_id, run_id, 1)
        send(site, "PATCH", site.run_path(dag_id, run_id), state="failed")
        wait_for("end of the task", lambda pid=pid: not psutil.pid_exists(pid))
        assert site.states(dag_id, run_id) == {"step": "failed", "next": "skipped"}


def test_marking_a_failed_task_lets_the_rest_run_with_an_xcom_given_by_hand(site):
    dag_id = site.add_dag("live_mark", STEP + "with DAG(ID):\n    plain('last')(step())")
    order(site, dag_id, "fail")
    path = f"{site.run_path(dag_id, run_id := site.run(dag_id))}/taskInstances/step"
    send(site, "POST", f"{path}/xcomEntries", key="return_value", value={"by": "hand"})
    send(site, "PATCH", path, new_state="success")
    assert site.wait_for_run(dag_id, run_id) == "success"
    assert site.xcom(dag_id, run_id, "last") == {"by": "hand"}


def test_mapped_group_runs_and_clears_by_index(site):
    source = """
        @task_group
        def group(x):
            plain("first")(x) >> plain("join", trigger_rule="none_failed_min_one_success")(x)

        with DAG(ID):
            group.expand(x=plain("source")([1, 2, 3]))
        """
    dag_id = site.add_dag("live_group", STEP + textwrap.dedent(source))
    run_id = site.run(dag_id)
    clear(site, dag_id, dag_run_id=run_id, task_ids=[["group.first", 1]], include_downstream=True)
    assert site.wait_for_run(dag_id, run_id) == "success"
    assert sorted(tries(site, dag_id, run_id)) == [
        *((f"group.{name}", index, 2 if index == 1 else 1) for name in ("first", "join") for index in range(3)),
        ("source", -1, 1),
    ]


def test_mapped_task_follows_the_length_of_its_new_input(site):
    source = """
        with DAG(ID):
            items = task(lambda: list(range(int(Variable.get(ID)))), task_id="items")()
            task(lambda found: list(found), task_id="total")(plain("each").expand(x=items))
        """
    dag_id = site.add_dag("live_resize", STEP + textwrap.dedent(source))
    order(site, dag_id, "3")
    run_id = site.run(dag_id)
    for length in (1, 4):
        order(site, dag_id, str(length))
        send(site, "POST", f"{site.run_path(dag_id, run_id)}/clear", dry_run=False)
        assert site.wait_for_run(dag_id, run_id) == "success"
        assert site.xcom(dag_id, run_id, "total") == list(range(length))


def test_clearing_follows_a_marker_into_another_dag(site):
    source = """
        from airflow.providers.standard.sensors.external_task import ExternalTaskMarker

        with DAG(ID):
            ExternalTaskMarker(
                task_id="marker",
                external_dag_id="live_follower",
                external_task_id="a",
                logical_date="{{ logical_date.add(days=1).isoformat() }}",
            )
        """
    leader = site.add_dag("live_leader", source)
    follower = site.add_dag("live_follower", STEP + "with DAG(ID):\n    plain('b')(plain('a')(1))")
    led = site.run(follower, logical_date="2024-03-02T00:00:00Z")
    clear(site, leader, dag_run_id=site.run(leader, logical_date="2024-03-01T00:00:00Z"), include_downstream=True)
    site.wait_for_run(follower, led)
    assert sorted(tries(site, follower, led)) == [("a", -1, 2), ("b", -1, 2)]


def test_backfill_before_the_start_date_does_not_drag_the_schedule_back(site):
    dates = "start_date=datetime(2024, 3, 10), end_date=datetime(2024, 3, 11)"
    source = f"with DAG(ID, schedule='@daily', catchup=True, is_paused_upon_creation=True, {dates}):\n    step()"
    backfill_id = backfill(site, dag_id := site.add_dag("live_early", STEP + source), 1, 2)
    send(site, "PATCH", f"/dags/{dag_id}", is_paused=False)
    wait_for_backfill(site, backfill_id)
    wait_for("end of the schedule", lambda: not site.get(f"/dags/{dag_id}")["next_dagrun_run_after"])
    wait_for("end of the runs", lambda: len(runs(site, dag_id, state="success")) == 4)
    assert [(run["logical_date"][8:10], run["run_type"]) for run in runs(site, dag_id)] == [
        ("01", "backfill"),
        ("02", "backfill"),
        ("10", "scheduled"),
        ("11", "scheduled"),
    ]


def test_series_that_began_as_a_backfill_runs_again_in_order(site):
    dates = "start_date=datetime(2024, 3, 1), end_date=datetime(2024, 3, 5)"
    source = f"""
        with DAG(ID, schedule="@daily", catchup=True, is_paused_upon_creation=True, {dates}):
            plain("a", depends_on_past=True)()
        """
    dag_id = site.add_dag("live_series", STEP + textwrap.dedent(source))
    backfill(site, dag_id, 1, 3, reprocess_behavior="completed")
    send(site, "PATCH", f"/dags/{dag_id}", is_paused=False)
    for try_number in (1, 2):
        wait_for("end of the runs", lambda: len(runs(site, dag_id, state="success")) == 5)
        found = [site.instances(dag_id, run["dag_run_id"])[0] for run in runs(site, dag_id)]
        assert {ti["try_number"] for ti in found} == {try_number}
        moments = [datetime.fromisoformat(ti[edge]) for ti in found for edge in ("start_date", "end_date")]
        assert moments == sorted(moments)
        clear(site, dag_id)


def test_backfill_keeps_its_order_and_limit_and_can_be_paused(site):
    source = "with DAG(ID, schedule='@daily', start_date=datetime(2100, 1, 1)):\n    step()"
    order(site, dag_id := site.add_dag("live_backwards", STEP + source), "wait")
    backfill_id = backfill(site, dag_id, 1, 3, run_backwards=True, max_active_runs=1)
    wait_for("first run", lambda: runs(site, dag_id, state="running"))
    send(site, "PUT", f"/backfills/{backfill_id}/pause")
    order(site, dag_id, "go")
    wait_for("its end", lambda: runs(site, dag_id, state="success"))
    assert [run["state"] for run in runs(site, dag_id)] == ["queued", "queued", "success"]
    assert "which is paused" in site.cli("why", dag_id, runs(site, dag_id)[0]["dag_run_id"], check=False).stdout
    send(site, "PUT", f"/backfills/{backfill_id}/unpause")
    wait_for_backfill(site, backfill_id)
    starts = [datetime.fromisoformat(run["start_date"]) for run in runs(site, dag_id)]
    assert starts == sorted(starts, reverse=True)


def test_schedule_goes_on_after_a_change_of_its_kind_and_a_cleaning(tmp_path):
    source = """
        dates = {"start_date": datetime(2024, 3, 1), "end_date": datetime(2024, 3, %d)}
        with DAG(ID, schedule="0 0 * * *", catchup=True, **dates):
            EmptyOperator(task_id="a")
        """

    def days(site):
        return [int(run["logical_date"][8:10]) for run in runs(site, "d", state="success")]

    with Site(tmp_path, {"scheduler.create_cron_data_intervals": False}) as site:
        site.start("api-server", "dag-processor", "scheduler").add_dag("d", source % 2)
        wait_for("two runs", lambda: days(site) == [1, 2])
        site.kill("dag-processor")
        site.kill("scheduler")
        site.env["AIRFLOW__SCHEDULER__CREATE_CRON_DATA_INTERVALS"] = "True"
        site.add_dag("d", source % 5)
        site.start("dag-processor", "scheduler")
        wait_for("more runs", lambda: days(site)[-1] == 5)

        site.add_dag("d", (source % 5).replace('"a"', '"b"'))
        wait_for("new version", lambda: site.api().get("/dags/d/tasks/b").is_success)
        site.cli("db", "clean", "--yes", "--clean-before-timestamp", (utcnow() + timedelta(days=1)).isoformat())
        assert days(site) == [5]
        assert [it["version_number"] for it in site.get("/dags/d/dagVersions")["dag_versions"]] == [2, 3]
        site.add_dag("d", source % 6)
        wait_for("next run", lambda: days(site) == [5, 6])


def test_answer_that_comes_before_the_task_has_suspended_is_not_lost(site):
    source = """
        from airflow.providers.standard.operators.hitl import HITLOperator

        def linger(context):
            while Variable.get(ID, "wait") == "wait":
                time.sleep(0.02)

        with DAG(ID):
            HITLOperator(task_id="ask", subject="Ship?", options=["yes", "no"], notifiers=[linger])
        """
    run_id = site.trigger(dag_id := site.add_dag("live_early_answer", source))
    path = f"{site.run_path(dag_id, run_id)}/taskInstances/ask/-1/hitlDetails"
    wait_for("the question", lambda: site.api().get(path).is_success)
    send(site, "PATCH", path, chosen_options=["no"])
    assert site.states(dag_id, run_id) == {"ask": "running"}
    order(site, dag_id, "go")
    assert site.wait_for_run(dag_id, run_id) == "success"
    assert site.xcom(dag_id, run_id, "ask")["chosen_options"] == ["no"]


def test_custom_timetable_answers_for_triggers_and_backfills(tmp_path):
    plugin = """
        from airflow.plugins_manager import AirflowPlugin
        from airflow.timetables.base import DagRunInfo, DataInterval, Timetable

        class EveryOtherDay(Timetable):
            def infer_manual_data_interval(self, *, run_after):
                assert run_after.year > 2000, "too long ago"
                return DataInterval(run_after.subtract(days=2), run_after)

            def next_dagrun_info(self, *, last_automated_data_interval, restriction):
                start = last_automated_data_interval.end if last_automated_data_interval else restriction.earliest
                if start and restriction.latest and start <= restriction.latest:
                    assert start.day != 13, "an unlucky day"
                    return DagRunInfo.interval(start, start.add(days=2))

        class Plugin(AirflowPlugin):
            name = "days"
            timetables = [EveryOtherDay]
        """
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "days.py").write_text(textwrap.dedent(plugin))
    with Site(tmp_path) as site:
        site.start("api-server", "dag-processor")
        site.add_dag("d", "import days\nwith DAG(ID, schedule=days.EveryOtherDay()):\n    EmptyOperator(task_id='a')")
        site.trigger("d", logical_date="2024-03-20T00:00:00Z")
        dates = {"from_date": "2024-03-09T00:00:00Z", "to_date": "2024-03-16T00:00:00Z"}
        refusal = site.api().post("/backfills", json={"dag_id": "d", **dates})
        assert refusal.status_code == 422 and "an unlucky day" in refusal.text
        backfill(site, "d", 1, 4)
        assert [run["data_interval_start"][8:10] for run in runs(site, "d")] == ["01", "03", "18"]
        refusal = site.api().post("/dags/d/dagRuns", json={"logical_date": "1999-01-01T00:00:00Z"})
        assert refusal.status_code == 400 and "too long ago" in refusal.text

"""A whole deployment on Celery: a global worker on one broker, and a team's on another."""

import signal
from functools import partial
from pathlib import Path

import fsspec
import pytest

from tests.brokers import S3, Redis
from tests.postgres import free_port
from tests.remote.cluster import Cluster
from tests.site import PRELUDE, wait_for

WAITS = """
with DAG(ID):
    @task(queue={queue!r}, retries={retries}, retry_delay=timedelta(0))
    def work(ti=None):
        print("Waiting in", os.getpid())
        while ti.try_number == 1 and not Path({gate!r}).exists():
            time.sleep(0.02)
        print("Done")
    work()
"""
WHERE = """
with DAG(ID):
    where = task(lambda: os.environ["AIRFLOW_HOME"], task_id="where", queue={queue!r})()
    task(lambda home, x: [home, x], task_id="each").partial(home=where).expand(x=[1, 2])
"""
DEFERS = """
from airflow.sdk import BaseOperator
from airflow.triggers.base import BaseTrigger, TriggerEvent

class Echo(BaseTrigger):
    def __init__(self, word):
        self.word = word

    def serialize(self):
        return "echo.Echo", {"word": self.word}

    async def run(self):
        self.log.info("Echoing")
        yield TriggerEvent(self.word)

class Defers(BaseOperator):
    def __init__(self, word, **options):
        super().__init__(**options)
        self.word = word

    def execute(self, context):
        print("Deferring")
        self.defer(trigger=Echo(self.word), method_name="resume")

    def resume(self, context, event):
        print("Resumed")
        return [event, Path(os.environ["AIRFLOW_HOME"]).name]
"""


def add_echo(site):
    """A module beside the DAGs, which the triggerer finds among the plugins."""
    site.write(f"{'global/' * bool(site.teams)}echo.py", DEFERS)
    (site.home / "plugins").mkdir(exist_ok=True)
    (site.home / "plugins/echo.py").write_text(PRELUDE + DEFERS)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, redis):
    with Redis() as own:
        config = {
            "core.executor": "CeleryExecutor,LocalExecutor;red=CeleryExecutor",
            "red___celery.broker_url": own.url,
            "workers.min_heartbeat_interval": 0.2,
            "logging.worker_log_server_port": free_port(),  # the first worker gets it
        }
        with Cluster(tmp_path_factory.mktemp("celery") / "site", redis.url, config, teams=("red", "blue")) as site:
            site.add_worker("all", "-q", "default,other")
            wait_for("the first worker", lambda: "Taking tasks" in site.output("all"))
            site.add_worker("red", "--team-name", "red")
            site.own_broker = own
            add_echo(site)
            site.spawn("triggerer", "triggerer")
            yield site.start("api-server", "dag-processor", "scheduler")


def start_waiting(site, dag_id, gate, queue="default", retries=0):
    run_id = site.trigger(site.add_dag(dag_id, WAITS.format(gate=str(gate), queue=queue, retries=retries)))
    site.wait_for_state(dag_id, run_id, "work", "running")
    wait_for("its log, from its worker", lambda: "Waiting in" in site.log(dag_id, run_id, "work"))
    return run_id


@pytest.mark.parametrize(
    ("team", "queue", "worker"), [(None, "other", "all"), ("blue", "default", "all"), ("red", "default", "red")]
)
def test_task_runs_on_its_executors_worker(cluster, team, queue, worker):
    run_id = cluster.run(dag_id := cluster.add_dag(f"where_{team}", WHERE.format(queue=queue), team))
    home, index = cluster.xcom(dag_id, run_id, "each", map_index=1)
    assert (Path(home).name, index) == (f"site-{worker}", 2)


def test_finished_log_comes_from_the_worker_that_ran_it(cluster):
    run_id = cluster.run(cluster.add_dag("ended", WHERE.format(queue="other")))
    assert "site-all" in cluster.log("ended", run_id, "where")


def test_rescheduled_sensor_is_launched_again(cluster, tmp_path):
    source = f"""
    from airflow.sdk import PokeReturnValue
    with DAG(ID):
        @task.sensor(mode="reschedule", poke_interval=0.1)
        def work():
            with open("{tmp_path}/pokes", "a") as pokes:
                pokes.write("x")
                return PokeReturnValue(pokes.tell() == 3, pokes.tell())
        work()
    """
    run_id = cluster.run(cluster.add_dag("poking", source))
    assert (cluster.xcom("poking", run_id, "work"), cluster.instances("poking", run_id)[0]["try_number"]) == (3, 1)


def test_mapped_tasks_defer_and_resume(cluster):
    source = "from echo import Defers\nwith DAG(ID):\n    Defers.partial(task_id='work').expand(word=['a', 'b'])"
    run_id = cluster.run(cluster.add_dag("deferring", source))
    results = [cluster.xcom("deferring", run_id, "work", map_index=index) for index in (0, 1)]
    assert results == [["a", "site-all"], ["b", "site-all"]]


def test_each_callback_runs_once_even_for_a_task_that_dies(cluster, tmp_path):
    source = f"""
    def note(kind):
        def callback(context):
            Variable.set(f"{{ID}}_{{kind}}", "set")
            with open("{tmp_path}/calls", "a") as calls:
                print(kind, file=calls)
        return callback

    callbacks = {{f"on_{{kind}}_callback": note(kind) for kind in ("success", "retry", "failure")}}
    with DAG(ID, default_args=callbacks, on_failure_callback=note("run")):
        task(lambda ti=None: 1 / (ti.try_number - 1), task_id="retried", retries=1, retry_delay=timedelta(0))()
        task(lambda: os._exit(1), task_id="dies")()
    """
    (calls := tmp_path / "calls").touch()
    cluster.run(cluster.add_dag("calling", source))
    wait_for("the callbacks", lambda: calls.read_text().count("\n") >= 4)
    assert sorted(calls.read_text().split()) == ["failure", "retry", "run", "success"]


def test_message_that_the_broker_lost_is_sent_again(cluster):
    run_id = cluster.trigger(cluster.add_dag("lost", WHERE.format(queue="later"), "red"))
    wait_for("the message", lambda: cluster.own_broker.length("airlane.red.later"))
    assert cluster.states("lost", run_id)["where"] == "queued"
    cluster.own_broker.crash()
    cluster.own_broker.start()
    cluster.add_worker("later", "--team-name", "red", "-q", "later")
    assert cluster.wait_for_run("lost", run_id) == "success"


def test_stop_lets_running_tasks_finish(cluster, tmp_path):
    cluster.add_worker("warm", "-q", "warm", "--pid", str(tmp_path / "pid"))
    run_id = start_waiting(cluster, "warm", tmp_path / "go", "warm")
    cluster.cli("celery", "stop", "--pid", str(tmp_path / "pid"))
    wait_for("shutdown", lambda: "waiting for 1 to end" in cluster.output("warm"))
    (tmp_path / "go").touch()
    assert (cluster.wait_for_run("warm", run_id), cluster.processes.pop("warm").wait(60)) == ("success", 0)
    assert "No process holds" in cluster.cli("celery", "stop", "--pid", str(tmp_path / "pid"), check=False).stderr


def test_cold_shutdown_stops_them(cluster, tmp_path):
    cluster.add_worker("cold", "-q", "cold")
    run_id = start_waiting(cluster, "cold", tmp_path / "go", "cold")
    cluster.processes["cold"].send_signal(signal.SIGQUIT)
    assert (cluster.wait_for_run("cold", run_id), cluster.processes.pop("cold").wait(60)) == ("failed", 0)
    assert "Its worker was shut down" in cluster.instances("cold", run_id)[0]["state_reason"]


def test_task_of_a_killed_worker_is_retried(cluster, tmp_path):
    cluster.add_worker("doomed", "-q", "doomed", home=cluster.home)
    run_id = start_waiting(cluster, "doomed", tmp_path / "go", "doomed", retries=1)
    cluster.kill("doomed")
    cluster.add_worker("heir", "-q", "doomed")
    assert cluster.wait_for_run("doomed", run_id) == "success"
    assert cluster.instances("doomed", run_id)[0]["try_number"] == 2


def test_task_outlives_its_scheduler_and_the_api_server(cluster, tmp_path):
    run_id = start_waiting(cluster, "adopted", tmp_path / "go")
    cluster.kill("scheduler")
    cluster.kill("api-server")
    (tmp_path / "go").touch()
    cluster.start("api-server", "scheduler")
    assert cluster.wait_for_run("adopted", run_id) == "success"


def test_finished_log_comes_from_object_storage(tmp_path, redis, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with S3() as s3:
        files = fsspec.filesystem("s3", **s3.options)
        config = s3.log_settings()
        with Cluster(tmp_path / "site", redis.url.replace("/0", "/1"), config) as site:
            add_echo(site)
            site.add_worker("worker")
            run_id = start_waiting(site.start(), "kept", tmp_path / "go")
            (tmp_path / "go").touch()
            assert site.wait_for_run("kept", run_id) == "success"
            wait_for("the upload", lambda: not [*(tmp_path / "site-worker/logs").rglob("*.log")])
            site.kill("worker")
            assert "Done" in site.log("kept", run_id, "work")
            assert files.find("logs") == [f"logs/airlane/dag_id=kept/run_id={run_id}/task_id=work/attempt=1.log"]

            site.add_worker("worker")
            run_id = site.run(site.add_dag("parts", "import echo\nwith DAG(ID): echo.Defers(task_id='t', word='')"))
            words = ("Deferring", "Echoing", "Resumed")
            log = partial(site.api().get, f"{site.run_path('parts', run_id)}/taskInstances/t/logs/1")
            wait_for("every part, once", lambda: [*map(log().text.split('"').count, words)] == [1, 1, 1])

"""Listeners, links, strategies and apps in a live deployment. The order and the arguments are Airflow's."""

import json

import httpx
import pytest

from tests.sdk.stand_in import write
from tests.site import Site, wait_for

EARS = """
    import json, os
    from airflow.listeners import hookimpl
    from airflow.plugins_manager import AirflowPlugin
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import BaseOperatorLink
    from airflow.task.priority_strategy import PriorityWeightStrategy

    def note(*words):
        with open(os.path.join(os.environ["AIRFLOW_HOME"], "data", "heard"), "a") as file:
            file.write(json.dumps([os.environ["AIRLANE_TEAM"], os.getpid(), *words]) + "\\n")

    def of_task(event, before, ti, *more):
        note(ti.dag_id, ti.task_id, event, before and before.value, ti.state.value, *more)

    class Ears:
        @hookimpl
        def on_starting(self, component): note("starting", type(component).__name__)
        @hookimpl
        def before_stopping(self): note("stopping")
        @hookimpl
        def on_task_instance_running(self, previous_state, task_instance):
            of_task("running", previous_state, task_instance)
        @hookimpl
        def on_task_instance_success(self, previous_state, task_instance):
            of_task("success", previous_state, task_instance)
        @hookimpl
        def on_task_instance_skipped(self, previous_state, task_instance):
            of_task("skipped", previous_state, task_instance)
        @hookimpl
        def on_task_instance_failed(self, previous_state, task_instance, error):
            of_task("failed", previous_state, task_instance, type(error).__name__)
        @hookimpl
        def on_dag_run_running(self, dag_run, msg):
            note("run", dag_run.dag_id, dag_run.state, msg, dag_run.version_number)
        @hookimpl
        def on_dag_run_success(self, dag_run, msg):
            note("run", dag_run.dag_id, isinstance(dag_run.duration, float) and dag_run.get_state(), msg)
        @hookimpl
        def on_dag_run_failed(self, dag_run, msg):
            failed = sorted(it.task_id for it in dag_run.get_task_instances(state="failed"))
            note("run", dag_run.dag_id, dag_run.state, msg, sorted(dag_run.dag.tags), failed)
        @hookimpl
        def on_asset_created(self, asset): note("asset", asset.name, "created")
        @hookimpl
        def on_asset_alias_created(self, asset_alias): note("alias", asset_alias.name)
        @hookimpl
        def on_asset_changed(self, asset): note("asset", asset.name, "changed")
        @hookimpl
        def on_asset_event_emitted(self, asset_event):
            note("asset", asset_event.asset.name, asset_event.source_task_id, asset_event.extra.get("rows"))
        @hookimpl
        def on_new_dag_import_error(self, filename, stacktrace):
            note("import", os.path.basename(filename), "new", stacktrace.split()[-1])
        @hookimpl
        def on_existing_dag_import_error(self, filename, stacktrace):
            note("import", os.path.basename(filename), "again", stacktrace.split()[-1])

    class Clumsy:
        @hookimpl
        def on_task_instance_running(self): raise SystemExit("clumsy")
        @hookimpl
        def on_dag_run_running(self): raise ValueError("clumsy")

    class Falling(PriorityWeightStrategy):
        def get_weight(self, ti): return 50 - ti.try_number

    class Wiki(BaseOperatorLink):
        name = "Wiki"
        def get_link(self, operator, *, ti_key): return f"https://wiki.example/{ti_key.task_id}"

    class Shell(Wiki):
        name, operators = "Shell", [BashOperator]

    class Plugin(AirflowPlugin):
        name = "ears"
        listeners, priority_weight_strategies = [Ears(), Clumsy()], [Falling]
        global_operator_extra_links, operator_extra_links = [Wiki()], [Shell()]
"""
# Starlette alone, since every task imports it.
WEB = """
    import contextlib
    from airflow.plugins_manager import AirflowPlugin
    from starlette.responses import PlainTextResponse
    from starlette.routing import Route
    from starlette.applications import Starlette

    @contextlib.asynccontextmanager
    async def lifespan(app):
        yield {"greeting": "hello"}

    def stamp(app, value):
        async def stamped(scope, receive, send):
            async def add(message):
                message.get("headers", []).append((b"x-stamp", value.encode()))
                await send(message)
            await app(scope, receive, add)
        return stamped

    def jam(app):
        raise ValueError("jammed")

    jammed = Starlette(lifespan=jam)
    app = Starlette(routes=[Route("/", lambda request: PlainTextResponse(request.state.greeting))], lifespan=lifespan)

    class Plugin(AirflowPlugin):
        name = "web"
        fastapi_apps = [{"app": app, "url_prefix": "/web", "name": "Greeter"}, {"app": jammed, "url_prefix": "/jam"}]
        fastapi_root_middlewares = [{"middleware": stamp, "kwargs": {"value": "s3cret"}}]
"""
RED = """
    import sys
    from airflow.listeners import hookimpl
    from airflow.plugins_manager import AirflowPlugin
    from ears import note

    note("red is imported")

    @hookimpl
    def on_dag_run_success(dag_run):
        note("red hears", dag_run.dag_id)

    class Plugin(AirflowPlugin):
        name, listeners = "red", [sys.modules[__name__]]
        fastapi_apps = [{"app": print, "url_prefix": "/red"}]
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("listeners")
    write(home / "plugins/ears.py", EARS)
    write(home / "plugins/web.py", WEB)
    write(home / "red_plugins/own.py", RED)
    write(home / "data/heard", "")
    config = {"red___core.plugins_folder": home / "red_plugins", "core.allow_unconfined_teams": True}
    with Site(home, config, teams=["red", "blue"], users={"rita": "op:red"}) as site:
        yield site.start("api-server", "dag-processor", "scheduler")


def notes(site):
    return [json.loads(line) for line in (site.home / "data/heard").read_text().split("\n")[:-1]]


def heard(site, *subject, count=1):
    def found():
        matching = [words[len(subject) :] for _, _, *words in notes(site) if tuple(words[: len(subject)]) == subject]
        return len(matching) >= count and matching

    return wait_for(f"{count} of {subject}", found)


def test_a_successful_run_is_heard_by_global_and_own_listeners(site):
    source = """
        from airflow.exceptions import AirflowSkipException
        from airflow.sdk import AssetAlias
        from ears import note
        with DAG(ID):
            @task(outlets=[Asset(ID), AssetAlias(ID)], on_success_callback=lambda _: note("callback"))
            def load(outlet_events):
                outlet_events[Asset(ID)].extra["rows"] = 3
            @task
            def skip():
                raise AirflowSkipException
            load() >> BashOperator(task_id="bash", bash_command="true") >> skip()
    """
    run = site.run(site.add_dag("good", source, "red"))
    assert heard(site, "run", "good", count=2) == [["running", "started", 1], ["success", "success"]]
    assert heard(site, "good", "skip", count=2)[1] == ["skipped", "running", "skipped"]
    assert sorted(heard(site, "asset", "good", count=3)) == [["changed"], ["created"], ["load", 3]]
    assert heard(site, "alias") == [["good"]]

    pid = next(pid for _, pid, *words in notes(site) if words[:2] == ["good", "load"])
    wait_for("the end of the task's process", lambda: ["red", pid, "stopping"] in notes(site))
    assert [words for _, it, *words in notes(site) if it == pid and words != ["red is imported"]] == [
        ["starting", "TaskRunnerMarker"],
        ["good", "load", "running", "queued", "running"],
        ["callback"],
        ["good", "load", "success", "running", "success"],
        ["stopping"],
    ]
    assert "SystemExit: clumsy" in site.log("good", run, "load")

    tasks = f"{site.run_path('good', run)}/taskInstances"
    assert site.get(f"{tasks}/load/links")["extra_links"] == {"Wiki": "https://wiki.example/load"}
    assert site.get(f"{tasks}/bash/links")["extra_links"] == dict.fromkeys(
        ["Shell", "Wiki"], "https://wiki.example/bash"
    )

    site.api().patch(f"{tasks}/bash", json={"new_state": "failed"}).raise_for_status()
    assert ["failed", None, "failed", "str"] in heard(site, "good", "bash", count=3)
    asset = site.get("/assets", name_pattern="good")["assets"][0]["id"]
    site.api().post("/assets/events", json={"asset_id": asset, "extra": {"rows": 9}}).raise_for_status()
    assert heard(site, "asset", "good", count=5)[3:] == [["changed"], [None, 9]]
    assert heard(site, "red hears") == [["good"]]


def test_failures_are_heard_and_a_strategy_weighs_each_try(site):
    source = """
        from ears import Falling
        with DAG(ID, tags=["tag"]):
            task(lambda: 1 / 0, task_id="raises", retries=1, retry_delay=0, weight_rule=Falling())()
            task(lambda: os._exit(1), task_id="dies", weight_rule="ears.Falling")()
    """
    run = site.run(site.add_dag("bad", source, "blue"))
    assert heard(site, "run", "bad", count=2)[1] == ["failed", "task_failure", ["tag"], ["dies", "raises"]]
    assert sorted(heard(site, "bad", "raises", "failed", count=2)) == [
        ["running", "failed", "ZeroDivisionError"],
        ["running", "up_for_retry", "ZeroDivisionError"],
    ]
    assert heard(site, "bad", "dies", "failed") == [["running", "failed", "AirflowException"]]
    assert {it["task_id"]: it["priority_weight"] for it in site.instances("bad", run)} == {"raises": 48, "dies": 50}

    site.api().patch(site.run_path("bad", run), json={"state": "success"}).raise_for_status()
    assert heard(site, "run", "bad", count=3)[2] == ["success", "admin manually set it to success"]
    assert {team for team, _, word, *_ in notes(site) if word.startswith("red")} <= {"red"}


def test_import_errors_are_heard(site):
    site.write("blue/broken.py", "raise ValueError('first')")
    assert heard(site, "import", "broken.py")[0] == ["new", "first"]
    site.write("blue/broken.py", "raise ValueError('second')")
    wait_for("the second error", lambda: ["again", "second"] in heard(site, "import", "broken.py"))


def test_only_global_plugins_reach_the_api_server(site):
    answer = httpx.get(f"{site.url}/web/", trust_env=False)
    assert (answer.text, answer.headers["x-stamp"]) == ("hello", "s3cret")
    listed = site.api("rita").get("/plugins")
    plugins = {it["name"]: it for it in listed.json()["plugins"]}
    assert {name: it["team_name"] for name, it in plugins.items()} == {"ears": None, "web": None, "red": "red"}
    assert (plugins["red"]["listeners"], plugins["red"]["fastapi_apps"]) == (["own"], [])
    assert plugins["web"]["fastapi_apps"][0]["url_prefix"] == "/web"
    assert "s3cret" not in listed.text
    errors = {it["source"]: it["error"] for it in site.api("rita").get("/plugins/importErrors").json()["import_errors"]}
    assert "only a plugin of no team" in errors.pop("$TEAM_PLUGINS_FOLDER/own.py")
    assert "jammed" in errors.pop("$PLUGINS_FOLDER/web.py")
    assert errors == {}
    assert [site.get("/plugins", **query)["total_entries"] for query in ({}, {"team_name": "red"})] == [2, 3]
    assert site.api("rita").get("/plugins", params={"team_name": "blue"}).status_code == 403

from datetime import timedelta

import pytest
from msgspec.structs import replace

from airlane.model.assets import AllOf, AssetSpec, AssetUpdate, TriggerSpec
from airlane.model.graph import Output
from airlane.model.jobs import DagFile, TaskJob
from airlane.model.offers import Assignment, Claimer, Offer
from airlane.model.requests import AskHuman
from airlane.model.runs import Attempt
from airlane.model.scope import SYSTEM, Scope
from airlane.model.states import TriggerRule
from airlane.model.values import new_id, utcnow
from airlane.operations import assets, backfilling, dag_edits, health, human_input, resources
from airlane.operations.why import explain
from airlane.store import jobs, offers, parsing, triggers
from airlane.store.resources import Pool
from tests.graphs import node
from tests.world import MIDNIGHTS, NEVER, day

ANN = Scope.of_member("ann", ["red"])


@pytest.fixture
def config():
    return {"core.multi_team": True, "core.parallelism": 4, "green___core.max_slots": 1}


def start(world, job_type, **fields):
    now = utcnow()
    who = {"hostname": "elsewhere", "unixname": "me", "presence": new_id()}
    world.do(jobs.add, job := jobs.Job(job_type=job_type, start_date=now, latest_heartbeat=now, **who, **fields))
    return job


@pytest.fixture(autouse=True)
def scheduler(world):
    start(world, "SchedulerJob")


def why(world, *target, scope=ANN):
    with world.store.reading(scope) as tx:
        return "\n".join(f"{it.code}: {it.message}" for it in explain(tx, *target))


def test_what_stops_the_whole_dag_comes_first(world):
    world.add_dag("d", node("a"), team="red")
    assert why(world, "d") == "not_scheduled: The DAG has no schedule, so it runs only when it is triggered"
    world.do(dag_edits.set_paused, "d", True)
    world.do(parsing.mark_broken, ["d"])
    world.do(parsing.set_errors, [], {("bundle", "d.py"): parsing.Failure("red", "Traceback\nKeyError: 'x'\n")})
    world.update("job", {}, latest_heartbeat=day(1))
    assert why(world, "d").splitlines()[:3] == [
        "import_error: The file d.py cannot be imported: KeyError: 'x'",
        "paused: The DAG is paused, so none of its runs or tasks start",
        "no_scheduler: No scheduler is running",
    ]


def test_a_broken_file_holds_up_a_pinned_run_only_until_it_starts(world):
    world.add_dag("d", node("a"), team="red")
    world.add_run("d", "started", "running")
    world.add_run("d", "waiting")
    world.do(parsing.mark_broken, ["d"])
    assert "import_error" in why(world, "d", "started")
    world.update("dag", {}, pins_runs=True)
    assert ["import_error" in why(world, "d", run) for run in ("started", "waiting")] == [False, True]


def test_missing_asset_and_the_rule_that_blocked_its_event(world):
    clicks, orders = AssetSpec("clicks", "clicks"), AssetSpec("orders", "orders")
    world.add_dag("d", node("a"), team="red", schedule=replace(NEVER, assets=AllOf((clicks, orders))))
    world.add_dag("blue_dag", node("a"), team="blue")
    for dag_id, team, asset in [("d", "red", clicks), ("blue_dag", "blue", orders)]:
        world.add_run(dag_id, "r", "success")
        world.do(assets.emit, team, world.instances(dag_id, "r")["a"], [AssetUpdate(asset)])
    assert why(world, "d").splitlines() == [
        "waiting_for_asset: The next run waits for an event of 'orders'",
        "event_blocked: An event of 'orders' did not reach this DAG: "
        "the consumer's producer_teams does not list the producer's team",
    ]


def test_queued_run(world):
    world.add_dag("d", node("a"), team="red", schedule=MIDNIGHTS, max_active_runs=1)
    world.add_run("d", "future", logical_date=utcnow() + timedelta(days=1))
    world.add_run("d", "second")
    assert why(world, "d", "future").startswith("not_due")
    assert why(world, "d", "second").startswith("starting")
    world.add_run("d", "first", "running")
    assert why(world, "d", "second", "a") == (
        "max_active_runs: Run second is queued. The DAG is at its max_active_runs of 1, with first"
    )
    backfill = backfilling.create(world.store, SYSTEM, backfilling.BackfillOrder("d", day(1), day(1)))
    assert why(world, "d", its_run := "backfill__2024-03-02T00:00:00+00:00").startswith("starting")
    world.do(backfilling.set_paused, backfill.id, True)
    assert why(world, "d", its_run).startswith("backfill_paused")


def test_task_that_is_not_scheduled_yet(world):
    mapped = node("mapped", "a", "done", length=Output("a"), trigger_rule=TriggerRule.ONE_SUCCESS)
    tasks = node("a"), node("done"), node("b", "a", "done"), node("series", depends_on_past=True), mapped
    world.add_dag("d", *tasks, team="red")
    world.add_run("d", "earlier", "failed", {"series": "failed"}, logical_date=day(1))
    world.add_run("d", "r", "running", {"a": "up_for_retry", "done": "success"}, logical_date=day(2))
    world.update("task_instance", {"task_id": "a"}, wake_at=day(3))
    first, *others = why(world, "d", "r").splitlines()
    assert first == "retry: Task a failed on try 1, and is retried at 2024-03-03T00:00:00+00:00"
    assert sorted(others) == [
        "depends_on_past: Task series waits: it depends on its past, and series is failed in run earlier",
        "upstream: Task b waits for a: its upstream tasks are success, unfinished, under the rule all_success",
        "upstream: Task mapped waits for a, whose result it maps over",
    ]
    assert why(world, "d", "earlier").splitlines()[1] == "ended: Task series has ended as failed"


def test_full_pool_names_only_the_holders_that_the_asker_may_see(world):
    world.add_dag("d", node("a", pool="gpu"), node("b", pool="gpu"), team="red")
    world.add_dag("blue_dag", node("blue_task", pool="gpu"), team="blue")
    world.add_run("d", "r", "running", {"a": "running", "b": "scheduled"})
    world.add_run("blue_dag", "blue_run", "running", {"blue_task": "running"})
    assert why(world, "d", "r", "b") == "pool: Task b waits for the pool 'gpu', which does not exist"
    world.do(resources.create, Pool(name="gpu", slots=2))
    assert why(world, "d", "r", "b") == (
        "pool: Task b waits for the pool 'gpu', whose 2 slots are held by d.a (r) and 1 of other teams' tasks"
    )
    assert "blue_dag.blue_task" in why(world, "d", "r", "b", scope=SYSTEM)
    world.do(resources.update, Pool, "gpu", slots=3)
    assert why(world, "d", "r", "b").startswith("starting")


@pytest.mark.parametrize(
    ("team", "of_dag", "of_task", "code"),
    [
        ("red", {"max_active_tasks": 1}, {}, "max_active_tasks"),
        ("red", {}, {"max_active_tis_per_dag": 1}, "max_active_tis_per_dag"),
        ("red", {}, {"max_active_tis_per_dagrun": 1}, "max_active_tis_per_dagrun"),
        ("green", {}, {}, "max_slots"),
    ],
)
def test_limit_and_its_holder(world, team, of_dag, of_task, code):
    world.add_dag("d", node("m", length=2, **of_task), team=team, **of_dag)
    world.add_run("d", "r", "running", {"m[0]": "running", "m[1]": "scheduled"})
    answer = why(world, "d", "r", "m", 1, scope=SYSTEM)
    assert answer.startswith(f"{code}: Task m[1] waits") and answer.endswith("held by d.m[0] (r)")


def test_full_executor_and_whose_turn_it_is(world):
    world.add_dag("d", node("m", length=5), team="red")
    world.add_run("d", "r", "running", {f"m[{index}]": "running" if index else "scheduled" for index in range(5)})
    assert why(world, "d", "r", "m", 0).startswith("executor_full: Task m[0] waits for LocalExecutor, whose 4 slots")
    world.add_dag("blue_dag", node("a"), team="blue")
    world.add_run("blue_dag", "r", "running", {"a": "scheduled"})
    assert (answer := why(world, "d", "r", "m", 0)).startswith("fair_share") and "blue" not in answer
    assert why(world, "blue_dag", "r", scope=Scope.of_member("bob", ["blue"])) == (
        "executor_full: Task a waits for LocalExecutor, whose 4 slots are held by 4 of other teams' tasks"
    )


@pytest.mark.parametrize(
    "config",
    [{"core.multi_team": True, "core.executor": "LocalExecutor;red=LocalExecutor,CeleryExecutor,KubernetesExecutor"}],
)
@pytest.mark.parametrize(
    ("executor", "words"),
    [
        (None, "no other scheduler has claimed it"),
        ("KubernetesExecutor", "its pod has not started"),
        (
            "CeleryExecutor",
            "no worker has claimed it on the queue 'gpu': "
            "start `airlane celery worker --team-name red --queues gpu`, or wait for one",
        ),
    ],
)
def test_queued_try_says_who_has_yet_to_claim_it(world, executor, words):
    world.add_dag("d", node("a", queue="gpu", executor=executor), team="red")
    run = world.add_run("d", "r", "running", {"a": "queued"})
    world.update("task_instance", {}, queued_at=day(1))
    try_id = world.instances("d", "r")["a"].id
    attempt = Attempt(id=try_id, task_id="a", map_index=-1, try_number=1, max_tries=0, start_date=day(1))
    work = Assignment(job=TaskJob(file=DagFile("bundle", "/dags", "d.py"), run=run, attempt=attempt), team="red")
    about = {"dag_id": "d", "dag_run_id": run.id, "task_id": "a", "map_index": -1, "offered_at": day(1)}
    world.do(offers.add, [offer := Offer(try_id=try_id, launch=1, executor="any", assignment=work, **about)])
    assert why(world, "d", "r") == f"no_worker: Task a has been queued since 2024-03-01T00:00:00+00:00, and {words}"
    world.do(offers.claim_all, [offer.ticket], Claimer(new_id(), "worker-1"))
    assert why(world, "d", "r") == "starting: Task a is starting on worker-1"


def test_suspended_tasks_and_the_health_of_their_team(world):
    world.add_dag("d", node("waits"), node("asks"), team="red")
    world.add_dag("blue_dag", node("a"), team="blue")
    world.add_run("d", "r", "running", {"waits": "deferred", "asks": "awaiting_input"})
    found = world.instances("d", "r")
    world.do(human_input.ask, found["asks"], AskHuman(subject="Ship?", options=("yes",)))
    world.do(triggers.add, [("red", found["waits"], TriggerSpec("some.Trigger", b"{}"))])
    assert why(world, "d", "r", "asks") == "awaiting_input: Task asks waits for a person's answer to 'Ship?'"
    assert health.check(world.store).triggerer.detailed_status == "down"

    start(world, "TriggererJob", teams=("", "blue"))
    assert why(world, "d", "r", "waits").endswith("start `airlane triggerer --team-name red`")
    assert health.check(world.store).triggerer.detailed_status == "degraded"
    teams = world.do(health.of_teams, scope=ANN)
    assert [(it.team, it.has_triggerer, it.dags) for it in teams] == [("", True, 0), ("red", False, 1)]

    job = start(world, "TriggererJob", teams=("red",))
    world.do(triggers.claim, job.id, "red", None, 1)
    assert why(world, "d", "r", "waits") == "deferred: Task waits waits for its trigger, some.Trigger"
    assert health.check(world.store).triggerer.detailed_status == "healthy"


def test_of_a_huge_mapping_it_tells_of_those_furthest_along_and_then_of_the_first(world):
    world.add_dag("d", node("m", length=200), team="red")
    states = {f"m[{index}]": "success" for index in range(60)} | {"m[199]": "running", "m[150]": "running"}
    world.add_run("d", "r", "running", states)
    with world.store.reading(ANN) as tx:
        for task_id in (None, "m"):
            assert [it.map_index for it in explain(tx, "d", "r", task_id)] == [150, 199, *range(60, 108)]

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from airlane.model.assets import AliasSpec, AllOf, AssetAccess, AssetRef, AssetSpec, AssetUpdate, TriggerSpec, Watcher
from airlane.model.errors import NotFound
from airlane.model.graph import TaskNode
from airlane.model.requests import Caller, GetAssetEvents
from airlane.model.runs import Run
from airlane.model.scope import GLOBAL, SYSTEM, Scope
from airlane.model.states import RunType
from airlane.model.values import new_id, utcnow
from airlane.operations import assets, new_runs
from airlane.store import asset_events, dags, instances, triggers
from airlane.store.schema.assets import asset, asset_event
from airlane.store.schema.coordination import trigger
from airlane.store.schema.runs import dag_run
from tests.processor.graphs import add_teams, graph, rows, save


def orders(**access):
    return AssetSpec("orders", "s3://orders", access=AssetAccess(**access))


REFUNDS = AssetSpec("refunds", "s3://refunds")


@pytest.fixture
def config():
    return {"core.multi_team": True}


@pytest.fixture(autouse=True)
def teams(store):
    add_teams(store, "red", "blue", "green")


def consumer(store, dag_id, condition, team="red", **fields):
    save(store, f"{dag_id}.py", graph(dag_id, assets=condition, **fields), team=team)


def new_run(tx, dag_id):
    version_id = dags.get(tx, dag_id).version_id
    run = Run(dag_id=dag_id, run_id=new_id(), run_type=RunType.MANUAL, version_id=version_id, run_after=utcnow())
    new_runs.add(tx, run)
    return run, instances.of_runs(tx, [run.id])


def producer(store, outlet, team="red"):
    """A function that makes the DAG's task succeed."""
    dag_id = f"producer_{new_id()}"
    save(store, f"{dag_id}.py", graph(dag_id, TaskNode(task_id="work", outlets=(outlet,))), team=team)

    def succeed(extra=0, named=outlet, aliases=()):
        with store.writing(SYSTEM) as tx:
            update = AssetUpdate(named, json.dumps({"n": extra}).encode(), aliases)
            assets.emit(tx, team, new_run(tx, dag_id)[1][0], [update])

    return succeed


def numbers(events):
    return [json.loads(event.extra)["n"] for event in events]


def start_runs(store, dag_id):
    """As the scheduler does. Return the events of each new run."""
    found = []
    with store.writing(SYSTEM) as tx:
        schedule = dags.topology(tx, dags.get(tx, dag_id).version_id).graph.schedule
        while ready := assets.ready_events(tx, dag_id, schedule):
            assets.consume(tx, run := new_run(tx, dag_id)[0], ready)
            found.append(numbers(asset_events.consumed_by(tx, run.id)))
    return found


def test_a_run_for_each_event_unless_they_are_batched_or_several_are_needed(store):
    consumer(store, "each", orders())
    consumer(store, "batched", orders(), batch=True)
    consumer(store, "both", AllOf((orders(), REFUNDS)))
    order = producer(store, orders())
    order(1), order(2)
    assert [start_runs(store, name) for name in ("each", "batched", "both")] == [[[1], [2]], [[1, 2]], []]
    producer(store, REFUNDS)(3)
    assert [start_runs(store, name) for name in ("each", "batched", "both")] == [[], [], [[1, 2, 3]]]


def test_events_made_at_the_same_moment_are_each_consumed_once(store):
    consumer(store, "reader", orders(), batch=True)
    order, consumed = producer(store, orders()), []
    with ThreadPoolExecutor(4) as pool:
        pending = [pool.submit(order, number) for number in range(40)]
        for future in pending:
            future.result()
            consumed += start_runs(store, "reader")
    assert sorted(number for run in consumed for number in run) == list(range(40))


def test_references_and_aliases_get_an_event_once(store):
    ways = {"name": AssetRef(name="orders"), "uri": AssetRef(uri="s3://orders"), "alias": AliasSpec("exports")}
    for name, way in {**ways, "all": AllOf(tuple(ways.values()))}.items():
        consumer(store, name, way)
    producer(store, AliasSpec("exports"))(1, named=orders(), aliases=("exports",))
    producer(store, AssetRef(name="orders"))(2)
    assert [start_runs(store, name) for name in (*ways, "all")] == [[[1], [2]], [[1], [2]], [[1]], [[1, 2]]]


def test_paused_consumer_misses_events_and_a_changed_schedule_forgets_others(store):
    consumer(store, "paused", orders(), is_paused_upon_creation=True)
    consumer(store, "changed", orders())
    producer(store, orders())(1)
    consumer(store, "changed", REFUNDS)
    producer(store, REFUNDS)(2)
    assert (start_runs(store, "paused"), start_runs(store, "changed")) == ([], [[2]])


def test_a_blocked_event_is_seen_nowhere(store):
    for team in ("blue", "green", GLOBAL):
        consumer(store, team or "global", orders(producer_teams=("red",)), team=team)
    producer(store, orders(consumer_teams=("blue",)))(1, named=orders())
    producer(store, orders())(2)
    producer(store, orders(consumer_teams=("blue",)), team=GLOBAL)(3)
    producer(store, orders(), team=GLOBAL)(4)

    for team, expected in {"blue": [1, 2, 3, 4], "green": [2, 4]}.items():
        assert start_runs(store, team) == [[number] for number in expected]
        with store.reading(Scope.of_code(team)) as tx:
            assert numbers(assets.history(tx, Caller(team, team), GetAssetEvents(of=orders()))) == expected
            assert numbers(assets.history(tx, Caller(team, "undeclared"), GetAssetEvents(of=orders())))[-1:] == [4]
        with store.reading(Scope.of_member("user", [team])) as tx:
            assert numbers(tx.execute(asset_events.select_events(tx).order_by(asset_event.c.id))) == expected

    assert start_runs(store, "global") == [[1], [2], [3], [4]]
    with store.reading(SYSTEM) as tx:
        (run_id,) = tx.execute(tx.select(dag_run, dag_run.c.run_id).filter_by(dag_id="global").limit(1)).one()
        assert assets.triggering_events(tx, Caller("green"), "global", run_id) == []
        assert assets.triggering_events(tx, Caller(GLOBAL), "global", run_id) != []


def test_a_persons_event_and_deleting_it_from_a_queue(store):
    for team in ("red", "blue"):
        consumer(store, team, orders(producer_teams=("red",)), team=team)
    ((asset_id,),) = rows(store, asset, "id")
    with store.writing(Scope.of_member("ann", ["red"])) as tx:
        assets.create_event(tx, asset_id, b'{"n": 1}', ["red"])
        assets.create_event(tx, asset_id, b'{"n": 2}', ["red"], AssetAccess(consumer_teams=()))
        assets.delete_queued(tx, asset_id=asset_id)
        with pytest.raises(NotFound):
            assets.delete_queued(tx, dag_id="blue")
    with store.writing(Scope.of_member("guest", [])) as tx:
        assets.create_event(tx, asset_id, b'{"n": 3}', [])
    assert (start_runs(store, "red"), start_runs(store, "blue")) == ([], [[1]])


@pytest.mark.parametrize("config", [{}])
def test_nothing_is_filtered_without_teams(store):
    consumer(store, "reader", orders(allow_global=False), team=GLOBAL)
    producer(store, orders(allow_global=False), team=GLOBAL)(1)
    assert start_runs(store, "reader") == [[1]]


def test_only_the_dag_that_described_an_asset_changes_it(store):
    consumer(store, "plain", orders(), team="blue")
    consumer(store, "owner", AssetSpec("orders", "s3://orders", extra={"v": 1}))
    consumer(store, "rival", AssetSpec("orders", "s3://orders", extra={"v": "other"}), team="blue")
    assert rows(store, asset, "extra") == [({"v": 1},)]
    consumer(store, "owner", AssetSpec("orders", "s3://orders", extra={"v": 2}))
    assert rows(store, asset, "extra") == [({"v": 2},)]


def test_a_teams_equal_watchers_share_a_trigger_for_as_long_as_one_is_needed(store):
    watched = AssetSpec("orders", "s3://orders", watchers=(Watcher("queue", TriggerSpec("my.Queue", b'"secret"')),))
    for dag_id, team in (("one", "red"), ("two", "red"), ("three", "blue")):
        consumer(store, dag_id, watched, team=team)
    before = rows(store, trigger, "id", "team", "kwargs")
    assert [(team, b"secret" in kwargs) for _, team, kwargs in before] == [("red", False), ("blue", False)]
    consumer(store, "one", watched, description="a new version")
    consumer(store, "three", orders(), team="blue")
    assert rows(store, trigger, "id") == [before[0][:1]]
    with store.writing(SYSTEM) as tx:
        assert [it.spec.kwargs for it in triggers.claim(tx, 1, "red", None, 10)] == [b'"secret"']
        for dag_id, expected in (("one", 1), ("two", 0)):
            dags.set_paused(tx, dag_id, paused=True)
            triggers.release_idle_watchers(tx, 1)
            assert triggers.count_held(tx, 1) == expected
        assert triggers.teams_with_free(tx, None) == []

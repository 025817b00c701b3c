import pytest

from airlane.model.assets import TriggerSpec
from airlane.model.errors import Conflict, Invalid, NotFound
from airlane.model.graph import GroupNode
from airlane.model.inbox import RunChanged
from airlane.model.scope import Scope
from airlane.model.states import RunState, TaskState
from airlane.operations.clearing import ClearOptions, add_new_tasks, clear_instances, clear_run
from airlane.operations.marking import mark_instances, mark_run
from airlane.operations.selection import Selection
from airlane.store import dags, triggers
from tests.graphs import node
from tests.world import day, names

CHAIN = (node("a"), node("b", "a", retries=2), node("c", "b"))
BROKEN = {"a": "success", "b": "failed", "c": "upstream_failed"}
DRY = ClearOptions(dry_run=True)


@pytest.fixture
def broken(world):
    world.add_dag("d", *CHAIN)
    return world.add_run("d", "r", "failed", BROKEN, logical_date=day(2))


def test_clearing_queues_the_run_keeps_the_try_and_renews_the_retries(world, broken):
    assert names(world.do(clear_run, "d", "r", ClearOptions(only_failed=True))) == ["b", "c"]
    run, b = world.run("d", "r"), world.instances("d", "r")["b"]
    assert world.states("d", "r") == {"a": "success", "b": None, "c": None}
    assert (run.state, run.clear_number, run.start_date, run.end_date) == ("queued", 1, None, None)
    assert (b.try_number, b.max_tries, world.count("task_instance_history")) == (1, 3, 1)
    assert [(type(it), it.dag_run_id) for it in world.letters()] == [(RunChanged, run.id)]
    assert world.last_audit()[0] == "clear_dag_run"


def test_dry_run_and_empty_selection_change_nothing(world, broken):
    before = world.dump()
    assert names(world.do(clear_run, "d", "r", DRY)) == ["a", "b", "c"]
    assert names(world.do(mark_instances, Selection("d", "r"), TaskState.SUCCESS, dry_run=True)) == ["b", "c"]
    assert world.do(clear_run, "d", "r", ClearOptions(only_running=True)) == []
    assert world.dump() == before


def test_run_can_be_left_as_it_ended(world, broken):
    world.do(clear_run, "d", "r", ClearOptions(reset_runs=False))
    assert (world.run("d", "r").state, set(world.states("d", "r").values())) == ("failed", {None})


def test_runs_are_chosen_by_logical_date(world, broken):
    for run_id, date in [("early", day(1)), ("late", day(3)), ("undated", None)]:
        world.add_run("d", run_id, logical_date=date)

    def chosen(*args, **options):
        return [it.run_id for it in world.do(clear_instances, Selection("d", *args, tasks=["a"], **options), DRY)]

    assert chosen("r", past=True) == ["early", "r"]
    assert chosen("r", future=True) == chosen(start_date=day(2), end_date=day(3)) == ["r", "late"]
    assert chosen() == ["undated", "early", "r", "late"]
    with pytest.raises(Invalid, match="no logical date"):
        chosen("undated", past=True)


def test_group_takes_in_the_groups_inside_it(world):
    groups = (GroupNode(group_id="outer"), GroupNode(group_id="inner", parent="outer", length=2))
    world.add_dag("d", node("a", group="outer"), node("b", group="inner"), node("c"), groups=groups)
    world.add_run("d", "r")
    assert names(world.do(clear_instances, Selection("d", "r", group_id="outer"), DRY)) == ["a", "b[0]", "b[1]"]
    with pytest.raises(NotFound, match="no task group"):
        world.do(clear_instances, Selection("d", "r", group_id="other"), DRY)


def test_running_task_restarts_and_deferred_one_loses_its_trigger(world):
    world.add_dag("d", node("busy"), node("waits"))
    world.add_run("d", "r", "running", {"busy": "running", "waits": "deferred"})
    world.do(triggers.add, [("", world.instances("d", "r")["waits"], TriggerSpec("some.Trigger", b"{}"))])
    with pytest.raises(Conflict, match="'busy' is running"):
        world.do(clear_run, "d", "r", ClearOptions(prevent_running=True))
    world.do(clear_run, "d", "r", ClearOptions())
    assert world.states("d", "r") == {"busy": "restarting", "waits": None}
    assert (world.run("d", "r").state, world.count("trigger")) == ("running", 0)


def test_clearing_onto_the_latest_version(world, broken):
    world.add_dag("d", node("a"), node("b", "a", pool="other"), node("new"))
    world.do(clear_run, "d", "r", ClearOptions(only_failed=True, latest_version=True))
    found, latest = world.instances("d", "r"), world.do(dags.get, "d").version_id
    assert world.states("d", "r") == {"a": "success", "b": None, "c": "removed", "new": None}
    assert (world.run("d", "r").version_id, found["b"].pool) == (latest, "other")
    assert found["a"].version_id == broken.version_id


def test_only_new_tasks_are_added(world, broken):
    world.add_dag("d", *CHAIN, node("new"))
    assert [task.task_id for task in world.do(add_new_tasks, "d", "r")] == ["new"]
    assert (world.states("d", "r"), world.run("d", "r").state) == (BROKEN | {"new": None}, "queued")


def marker(dag_id, *upstream, **fields):
    fields = {"external_dag_id": dag_id, "external_task_id": "x", **fields}
    return node(f"to_{dag_id}", *upstream, operator="ExternalTaskMarker", template_fields=fields)


def test_markers_lead_downstream_into_dags_of_the_same_owner_and_may_form_a_ring(world):
    world.add_dag("first", node("x"), marker("second", "x"), marker("foreign", "x"), team="red")
    world.add_dag("second", node("w"), node("x", "w"), marker("first", "x"), team="red")
    world.add_dag("foreign", node("x"), team="blue")
    for dag_id in ("first", "second", "foreign"):
        world.add_run(dag_id, "r", logical_date=day(1))
    world.add_run("second", "other", logical_date=day(2))

    def cleared(**options):
        selection = Selection("first", "r", tasks=["x"], **options)
        found = world.do(clear_instances, selection, ClearOptions(), scope=Scope.of_member("ann", ["red"]))
        return " ".join(f"{it.dag_id}.{it.task_id}" for it in found)

    assert cleared() == "first.x"
    assert cleared(downstream=True) == "first.to_foreign first.to_second first.x second.to_first second.x"


def test_markers_stop_at_their_recursion_depth(world):
    world.add_dag("first", marker("second", recursion_depth=1))
    world.add_dag("second", node("x"), marker("first", "x", logical_date="2024-03-02T00:00:00+00:00"))
    for dag_id in ("first", "second"):
        world.add_run(dag_id, "r", logical_date=day(1))
    with pytest.raises(Invalid, match="recursion_depth"):
        world.do(clear_instances, Selection("first", "r", downstream=True), DRY)


def test_marking_a_task_lets_what_it_blocked_go_on(world, broken):
    assert names(world.do(mark_instances, Selection("d", "r", tasks=["b"]), TaskState.SUCCESS)) == ["b"]
    assert world.states("d", "r") == {"a": "success", "b": "success", "c": None}
    assert world.run("d", "r").state == "queued"


def test_tasks_marked_downstream_keep_the_mark(world, broken):
    world.do(mark_instances, Selection("d", "r", tasks=["a"], downstream=True), TaskState.FAILED)
    assert (set(world.states("d", "r").values()), world.run("d", "r").state) == ({"failed"}, "failed")
    with pytest.raises(NotFound):
        world.do(mark_instances, Selection("d", "r", tasks=[("a", 3)]), TaskState.FAILED)


@pytest.mark.parametrize("state", [RunState.SUCCESS, RunState.FAILED])
def test_marking_a_run_ends_what_has_begun_and_skips_the_rest(world, state):
    world.add_dag("d", *CHAIN)
    world.add_run("d", "r", "running", {"a": "failed", "b": "running"})
    assert world.do(mark_run, "d", "r", state).state == world.run("d", "r").state == state
    assert world.states("d", "r") == {"a": "failed", "b": state, "c": "skipped"}


def test_marked_run_stays_open_for_its_teardown(world):
    world.add_dag("d", node("s", is_setup=True), node("work", "s"), node("t", "s", "work", is_teardown=True))
    world.add_run("d", "r", "running", {"s": "success", "work": "running"})
    assert world.do(mark_run, "d", "r", RunState.FAILED).state == "running"
    assert world.states("d", "r") == {"s": "success", "work": "failed", "t": None}

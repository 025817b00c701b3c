"""Orders of events that a live deployment meets only by chance."""

from datetime import timedelta

import pytest

from airlane import timetables
from airlane.model.graph import Deadline
from airlane.model.states import RunState, TaskState
from airlane.model.values import utcnow
from airlane.operations import dag_edits
from airlane.operations.clearing import ClearOptions, clear_run
from airlane.operations.marking import mark_run
from airlane.store import instances, parsing, scheduling
from tests.graphs import node
from tests.scheduler.rig import suspension, wake
from tests.world import MIDNIGHTS, day

HANDED_OVER = "a"  # a DAG in a shard that goes to the second scheduler


@pytest.fixture(autouse=True)
def no_turn_fails(caplog):
    yield
    assert not [record for record in caplog.get_records("call") if record.exc_info]


def defer(rig, run_id, task, timeout_at=None):
    rig.end(run_id, task, "deferred", suspension=suspension(timeout_at))


def spy(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args[1:]) or real(*args))
    return calls


def test_timeout_of_a_wait_ends_with_the_task_that_its_trigger_ended(world, rig, skip_ahead):
    world.add_dag("d", node("a"))
    world.trigger("d", "r")
    rig.work()
    defer(rig, "r", "a", utcnow() + timedelta(minutes=1))
    wake(world, world.instances("d", "r")["a"], end_state=TaskState.SUCCESS)
    rig.work()
    assert rig.desk.timers.next() is None
    skip_ahead(120)
    rig.work()
    assert world.states("d", "r") == {"a": "success"}


def test_run_times_out_once(world, rig, skip_ahead):
    world.add_dag("d", node("a"), dagrun_timeout=60, has_failure_callback=True)
    world.trigger("d", "r")
    rig.work()
    skip_ahead(120)
    rig.work()
    ended = world.run("d", "r")
    rig.end("r", "a", None)
    assert rig.callbacks == ["dag_failure"]
    assert world.run("d", "r") == ended


def test_late_report_does_not_start_a_queued_run(world, rig):
    world.add_dag("d", node("a"), max_active_runs=1)
    world.trigger("d", "first")
    world.trigger("d", "second")
    rig.work()
    world.do(mark_run, "d", "first", RunState.FAILED)
    rig.work()
    world.do(clear_run, "d", "first", ClearOptions())
    rig.end("first", "a", None)
    assert list(rig.live) == [("second", "a")]
    assert world.run("d", "first").state == "queued"
    rig.end("second", "a")
    assert list(rig.live) == [("first", "a")]


@pytest.fixture
def handed_over(world, new_rig):
    """The first scheduler runs a task whose DAG is now the second's."""
    world.add_dag(HANDED_OVER, node("a"))
    world.trigger(HANDED_OVER, "r")
    (first := new_rig()).work()
    (second := new_rig()).work()
    first.work()
    second.work()
    assert (list(first.live), list(second.desk.dags)) == ([("r", "a")], [HANDED_OVER])
    return first, second


def test_result_counts_when_its_shard_comes_back_with_it_unread(world, handed_over):
    first, second = handed_over
    first.end("r", "a")
    second.close()
    first.work()
    assert (world.states(HANDED_OVER, "r"), len(first.started)) == ({"a": "success"}, 1)


def test_clear_stops_a_process_of_the_dags_last_scheduler(world, handed_over):
    first, second = handed_over
    world.do(clear_run, HANDED_OVER, "r", ClearOptions())
    second.work()
    first.work()
    assert first.live["r", "a"].stopped_for
    assert not second.live
    first.end("r", "a", None)
    second.work()
    assert second.live["r", "a"].job.attempt.try_number == 2


@pytest.mark.parametrize("holder", [0, 1])
def test_launch_that_was_stored_but_never_started_is_started(world, handed_over, holder):
    first, second = handed_over
    first.end("r", "a")
    world.add_run(HANDED_OVER, "next", "running", {"a": "running"})
    launcher = handed_over[holder]._process
    world.update("task_instance", {"run_id": "next"}, job_id=launcher._dispatcher.job_id)
    launcher._start_afresh()
    first.work()
    second.work()
    assert second.live["next", "a"].job.attempt.try_number == 1


@pytest.mark.parametrize("breaks", [parsing.mark_broken, parsing.retire])
def test_no_run_is_created_or_started_while_its_file_is_broken_or_gone(world, rig, breaks):
    fields = {"schedule": MIDNIGHTS, "catchup": True, "start_date": day(1), "end_date": day(2)}
    world.add_dag("d", node("a"), **fields)
    world.trigger("d", "r")
    world.do(breaks, ["d"])
    rig.work()
    assert (world.count("dag_run"), rig.live) == (1, {})
    world.add_dag("d", node("a"), **fields)
    rig.work()
    assert len(rig.live) == 3


def test_continuous_dag_with_nothing_to_do_gets_a_run_a_second(world, rig):
    schedule = timetables.to_spec(timetables.ContinuousTimetable())
    world.add_dag("d", node("a", is_noop=True), schedule=schedule, start_date=day(1))
    began = utcnow()
    rig.work()
    assert 1 <= world.count("dag_run") <= 1 + (utcnow() - began).total_seconds()
    assert rig.desk.timers.next() is not None


def test_tasks_resume_in_a_pool_that_they_overfill(world, rig):
    world.add_dag("d", node("a", length=3))
    world.trigger("d", "r")
    rig.work()
    for index in range(3):
        defer(rig, "r", f"a[{index}]")
    world.update("slot_pool", {}, slots=2, include_deferred=True)
    for instance in world.instances("d", "r").values():
        wake(world, instance)
    rig.work()
    assert len(rig.live) == 3


def test_retry_that_follows_a_new_version_waits_for_its_new_pool(world, rig):
    world.add_dag("d", node("a", retries=1, retry_delay=0))
    world.trigger("d", "r")
    rig.work()
    world.add_dag("d", node("a", retries=1, retry_delay=0, pool="missing"))
    world.do(dag_edits.set_paused, "d", True)
    rig.work()
    rig.end("r", "a", "up_for_retry")
    world.do(dag_edits.set_paused, "d", False)
    rig.work()
    it = world.instances("d", "r")["a"]
    assert (it.state, it.pool, rig.live) == ("scheduled", "missing", {})


@pytest.mark.parametrize(("delay", "state"), [(0, "running"), (7200, "up_for_retry")])
def test_waiting_retry_takes_the_delay_of_a_new_version(world, rig, delay, state):
    world.add_dag("d", node("a", retries=1, retry_delay=3600))
    world.trigger("d", "r")
    rig.work()
    rig.end("r", "a", "up_for_retry")
    rig.work()
    world.add_dag("d", node("a", retries=1, retry_delay=delay))
    rig.work()
    it = world.instances("d", "r")["a"]
    assert (it.state, it.wake_at) == (state, it.end_date and it.end_date + timedelta(seconds=delay))


def test_pool_change_reads_only_the_runs_that_it_bears_on(world, rig, monkeypatch):
    world.add_dag("d", node("a", length=2))
    world.update("slot_pool", {}, slots=1)
    world.trigger("d", "r")
    rig.work()
    loads = spy(monkeypatch, instances, "of_runs")
    world.update("slot_pool", {}, slots=2)
    rig.work()
    assert (len(rig.live), loads) == (2, [])


def test_past_is_read_again_only_when_all_of_a_task_has_ended(world, rig, monkeypatch):
    world.add_dag("d", node("a", length=5, depends_on_past=True))
    world.trigger("d", "first", logical_date=day(1))
    world.trigger("d", "second", logical_date=day(2))
    rig.work()
    reads = spy(monkeypatch, scheduling, "previous_run")
    for index in range(5):
        assert {run_id for run_id, _ in rig.live} == {"first"}
        rig.end("first", f"a[{index}]")
    assert sorted(rig.live) == [("second", f"a[{index}]") for index in range(5)]
    assert len(reads) == 1


def test_run_remembers_only_its_latest_results(world, rig):
    world.add_dag("d", node("t0"), *(node(f"t{n + 1}", f"t{n}") for n in range(70)))
    run = world.trigger("d", "r")
    rig.work()
    for n in range(70):
        rig.end("r", f"t{n}", xcoms={"return_value": b"1" * 16_000})
    assert list(rig.live["r", "t70"].job.known_results) == ["t69"]
    assert sum(map(len, rig.desk.runs[run.id].results.values())) <= 2**20


def test_deadlines_are_not_worked_out_again_when_a_run_ends(world, rig, monkeypatch, skip_ahead):
    world.add_dag("d", node("a"), max_active_runs=1, deadlines=(Deadline(reference="queued_at", interval=60),))
    rig.work()
    for run_id in "pqr":
        world.trigger("d", run_id)
    rig.work()
    scans = spy(monkeypatch, scheduling, "missed_deadlines")
    rig.end("p", "a")
    assert (scans, rig.callbacks) == ([], [])
    skip_ahead(120)
    rig.work()
    assert rig.callbacks == ["deadline"] * 2


def test_try_waits_for_the_process_of_one_that_another_scheduler_replaced(world, handed_over):
    first, second = handed_over
    world.do(mark_run, HANDED_OVER, "r", RunState.FAILED)
    world.do(clear_run, HANDED_OVER, "r", ClearOptions())
    world.update("slot_pool", {}, slots=0)
    second.work()
    second.close()
    world.update("slot_pool", {}, slots=5)
    first.work()
    assert len(first.started) == 1
    first.end("r", "a", None)
    assert first.live["r", "a"].job.attempt.try_number == 2


def test_retry_goes_to_the_queue_for_retries(world, rig):
    world.add_dag("d", node("a", retries=1, retry_delay=0, retry_queue="again"))
    world.trigger("d", "r")
    rig.work()
    assert world.instances("d", "r")["a"].queue == "default"
    rig.end("r", "a", "up_for_retry")
    assert world.instances("d", "r")["a"].queue == "again"


def test_a_new_scheduler_starts_one_fork_server_ahead_of_any_task(world, rig):
    rig.work()
    assert rig.warmed == []
    for team in ("red", "blue"):
        world.add_dag(team, node("only"), team=team)
        rig.work()
    assert rig.warmed == ["red"]

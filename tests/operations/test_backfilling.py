from datetime import timedelta

import pytest

from airlane.model.errors import Conflict, Invalid
from airlane.model.scope import SYSTEM
from airlane.model.values import utcnow
from airlane.operations import backfilling
from airlane.operations.backfilling import BackfillOrder
from airlane.store import instances, runs
from airlane.store.runs import RunFilter
from airlane.store.transaction import Transaction
from tests.graphs import node
from tests.world import MIDNIGHTS, day


def create(world, start=1, end=4, **options):
    return backfilling.create(world.store, SYSTEM, BackfillOrder("d", day(start), day(end), **options))


def preview(world, *dates, **options):
    return [it.start for it in backfilling.preview(world.store, SYSTEM, BackfillOrder("d", *dates, **options))]


@pytest.fixture(autouse=True)
def daily(world):
    world.add_dag("d", node("a", start_date=day(20)), schedule=MIDNIGHTS)


@pytest.mark.parametrize(("reprocess", "days"), [("none", [4]), ("failed", [2, 4]), ("completed", [1, 2, 4])])
def test_existing_runs_are_done_again_only_as_asked(world, reprocess, days):
    for number, state in enumerate(["success", "failed", "running"], 1):
        world.add_run("d", state, state, logical_date=day(number), conf=b'{"old":1}')
    assert preview(world, day(1), day(4), reprocess=reprocess) == list(map(day, days))
    backfill = create(world, reprocess=reprocess, conf=b'{"new":1}')
    its_runs = world.do(runs.find, RunFilter("d", backfill_id=backfill.id))[::-1]
    assert [run.logical_date.day for run in its_runs] == days
    assert {(run.state, run.run_type, run.conf) for run in its_runs} == {("queued", "backfill", b'{"new":1}')}
    assert all(world.states("d", run.run_id) == {"a": None} for run in its_runs)
    assert its_runs[-1].run_id == "backfill__2024-03-05T00:00:00+00:00"
    assert world.count("backfill_dag_run") == 4


def test_date_that_is_triggered_meanwhile_is_left_to_that_run(world, monkeypatch):
    world.add_run("d", "by_hand", "queued", logical_date=day(2))
    monkeypatch.setattr(backfilling, "_existing", lambda *_: {})
    its_runs = world.do(runs.find, RunFilter("d", backfill_id=create(world, end=3).id))[::-1]
    dates = sorted(world.rows("backfill_dag_run"), key=lambda row: row.sort_ordinal)
    assert [(row.dag_run_id, row.exception_reason) for row in dates] == [
        (its_runs[0].id, None),
        (None, "in flight"),
        (its_runs[1].id, None),
    ]
    assert [world.states("d", run.run_id) for run in its_runs] == [{"a": None}] * 2


def test_instances_of_many_runs_share_statements(world, monkeypatch):
    monkeypatch.setattr(instances, "BATCH", 4)
    sizes, upsert = [], Transaction.upsert
    monkeypatch.setattr(Transaction, "upsert", lambda *args: (sizes.append(len(args[2])), upsert(*args)))
    create(world, end=10)
    assert (sizes, world.count("task_instance")) == ([4, 4, 2], 10)


def test_backwards_and_never_past_the_present(world):
    assert preview(world, day(1), day(3), run_backwards=True) == [day(3), day(2), day(1)]
    now = utcnow()
    assert len(preview(world, now - timedelta(days=3), now + timedelta(days=30))) == 2


def test_cancelling_fails_what_has_not_started_and_makes_way_for_the_next(world):
    backfill = create(world, end=2)
    world.update("dag_run", {"logical_date": day(1)}, state="running")
    assert world.do(backfilling.set_paused, backfill.id, True).is_paused
    with pytest.raises(Conflict, match="under way"):
        create(world, 5, 6)
    assert world.do(backfilling.cancel, backfill.id).completed_at
    assert [run.state for run in world.do(runs.find, RunFilter("d"))] == ["failed", "running"]
    with pytest.raises(Conflict, match="already ended"):
        world.do(backfilling.set_paused, backfill.id, False)
    assert create(world, 5, 6).completed_at is None


def test_backfill_with_nothing_to_do_is_complete(world):
    world.add_run("d", "r", "success", logical_date=day(1))
    assert create(world, 1, 1).completed_at


def test_impossible_backfill_is_refused_with_its_cause(world, monkeypatch):
    monkeypatch.setattr(backfilling, "MAX_RUNS", 10)
    for options, cause in [
        ({"start": 5}, "must not be after"),
        ({"max_active_runs": 0}, "at least 1"),
        ({"end": 11}, "up to 10"),
    ]:
        with pytest.raises(Invalid, match=cause):
            create(world, **options)
    monkeypatch.setattr(backfilling, "MAX_INSTANCES", 15)
    world.add_dag("d", node("a", length=4), node("b"), schedule=MIDNIGHTS)
    with pytest.raises(Invalid, match="up to 3 runs"):
        create(world)
    world.add_dag("d", node("a", depends_on_past=True), schedule=MIDNIGHTS)
    for options, cause in [({}, "reprocess"), ({"reprocess": "failed", "run_backwards": True}, "backwards")]:
        with pytest.raises(Invalid, match=cause):
            create(world, **options)
    world.add_dag("d", node("a"))
    with pytest.raises(Invalid, match="no periodic schedule"):
        create(world)
    assert world.count("backfill") == world.count("dag_run") == 0

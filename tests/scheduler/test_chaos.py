"""Random results, edits, outages and changes of scheduler. No turn fails, no try starts twice, and every run ends."""

import contextlib
import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from airlane.model.errors import AirlaneError, Unavailable
from airlane.model.jobs import Lost, Outcome, TaskJob
from airlane.model.states import ACTIVE, RunState, TaskState
from airlane.model.values import utcnow
from airlane.operations import dag_edits, run_edits
from airlane.operations.clearing import ClearOptions, clear_instances, clear_run
from airlane.operations.marking import mark_instances, mark_run
from airlane.operations.selection import Selection
from airlane.scheduler import loading
from airlane.store import scheduling
from tests.engine.test_against_reference import FEATURES, random_topology
from tests.scheduler.rig import suspension, wake
from tests.world import day

SEEDS = 8
DAG = "a"  # its shard goes to a second scheduler


def new_version(rng, world):
    graph = random_topology(rng, FEATURES["mixed"]).graph
    tasks = [
        replace(task, retries=rng.randint(0, 1), retry_delay=0, is_noop=rng.random() < 0.1) for task in graph.tasks
    ]
    fields = {"max_active_runs": rng.randint(1, 3), "max_active_tasks": rng.randint(1, 4)}
    world.add_dag(DAG, *tasks, groups=graph.groups, fail_fast=rng.random() < 0.2, **fields)


def end_one(rng, rig):
    sandbox = rig.live.pop(rng.choice(sorted(rig.live)))
    outcomes = [
        *[Outcome(state=TaskState.SUCCESS, output_length=rng.randint(0, 3), xcoms={"return_value": b"1"})] * 5,
        Outcome(state=TaskState.UP_FOR_RETRY),
        Outcome(state=TaskState.UP_FOR_RESCHEDULE),
        Outcome(state=TaskState.DEFERRED, suspension=suspension(utcnow() + timedelta(hours=rng.randint(0, 1)))),
        Lost("It was killed"),
    ]
    sandbox.on_result(Lost(sandbox.stopped_for) if sandbox.stopped_for else rng.choice(outcomes))


def wake_all(rng, world):
    for run_id in "pqr":
        with contextlib.suppress(AirlaneError):
            for instance in world.instances(DAG, run_id).values():
                if instance.state is TaskState.DEFERRED:
                    wake(world, instance, end_state=rng.choice([None, TaskState.SUCCESS, TaskState.FAILED]))


def meddle(rng, world):
    run_id, task_id = rng.choice("pqr"), f"t{rng.randint(0, 3)}"
    chosen = Selection(DAG, run_id, tasks=[task_id], downstream=rng.random() < 0.5)
    actions = [
        *[lambda: world.trigger(DAG, run_id, logical_date=day(ord(run_id) - 100))] * 3,
        lambda: world.do(clear_run, DAG, run_id, ClearOptions()),
        lambda: world.do(clear_instances, chosen, ClearOptions()),
        lambda: world.do(mark_instances, chosen, rng.choice([TaskState.SUCCESS, TaskState.FAILED])),
        lambda: world.do(mark_run, DAG, run_id, rng.choice([RunState.QUEUED, RunState.SUCCESS, RunState.FAILED])),
        lambda: world.do(run_edits.delete_run, DAG, run_id),
        lambda: world.do(run_edits.delete_instances, DAG, run_id, task_id, None),
        lambda: world.do(dag_edits.set_paused, DAG, rng.random() < 0.2),
        lambda: rng.random() < 0.2 and world.do(dag_edits.delete, DAG),
        lambda: new_version(rng, world),
        lambda: wake_all(rng, world),
    ]
    with contextlib.suppress(AirlaneError):
        rng.choice(actions)()


@contextlib.contextmanager
def outages(rng, store, monkeypatch):
    """Some transactions fail, before their commit or after it."""
    writing = store.writing

    def chance():
        if rng.random() < 0.15:
            raise Unavailable("an outage")

    @contextlib.contextmanager
    def flaky(scope):
        with writing(scope) as tx:
            yield tx
            chance()
        chance()

    with monkeypatch.context() as patch:
        patch.setattr(store, "writing", flaky)
        yield


@pytest.mark.parametrize("seed", range(SEEDS))
def test_scheduler_survives(seed, world, new_rig, monkeypatch, caplog):
    rng, rigs = random.Random(seed), [new_rig()]
    everyone = rigs[:]
    if seed % 2:  # as if its runs were huge
        monkeypatch.setattr(loading, "EFFORT", 1)
    new_version(rng, world)
    for _ in range(150):
        rig, dice = rng.choice(rigs), rng.random()
        if dice < 0.35:
            meddle(rng, world)
        elif dice < 0.6 and rig.live:
            end_one(rng, rig)
        elif dice < 0.95:
            with outages(rng, world.store, monkeypatch):
                rig.work(8)
        elif len(rigs) == 1:
            rigs.append(new_rig())
            everyone.append(rigs[-1])
        else:
            rigs.remove(rig)
            rig.close()

    new_version(rng, world)
    world.do(dag_edits.set_paused, DAG, False)
    for _ in range(300):
        wake_all(rng, world)
        for rig in rigs:
            while rig.live:
                end_one(rng, rig)
            rig.work(8)
        if not world.do(scheduling.latest_runs, DAG, ACTIVE, None):
            break
    else:
        pytest.fail("A run has stalled")
    assert not [record for record in caplog.records if record.exc_info], caplog.text
    jobs = [it.job for rig in everyone for it in rig.started if isinstance(it.job, TaskJob) and not it.job.resume]
    assert len(jobs) == len({(job.attempt.id, job.attempt.reschedule_count) for job in jobs})

"""Many things that are due, or that wait, at the same time."""

import statistics
import time
from datetime import UTC, datetime, timedelta

from benchmarks import large
from benchmarks.harness import (
    Figure,
    cpu_seconds,
    deployment,
    is_resting,
    megabytes,
    scaled,
    timed_run,
    total,
    world_of,
)
from benchmarks.workloads import add, add_pool
from tests.site import wait_for

PARSED_A_SECOND = 40  # at the least, with each file's second parse: the DAGs are due once the processor rests
DUE = """
with DAG("due_{number}", schedule="{at:%M %H * * * %S}", start_date=datetime.fromisoformat("{since}")):
    task(lambda: time.time(), task_id="first")()
"""
DEFERRING = """
from airflow.providers.standard.triggers.temporal import DateTimeTrigger
from airflow.sdk import BaseOperator, timezone

class Wait(BaseOperator):
    def __init__(self, seconds, **options):
        super().__init__(**options)
        self.seconds = seconds

    def execute(self, context):
        moment = timezone.utcnow() + timedelta(seconds=self.seconds)
        self.defer(trigger=DateTimeTrigger(moment), method_name="lateness")

    def lateness(self, context, event):
        return time.time() - event.timestamp()

with DAG(ID):
"""
BLOCKED = 'with DAG(ID):\n    task(lambda x: x, task_id="each", pool="shut").expand(x=list(range({count})))'


def due(size):
    """Each DAG has a file of its own. A task's start is its own first line."""
    with deployment() as site, world_of(site) as world:
        count, since = scaled(2000, size), datetime.now(UTC)
        at = (since + timedelta(seconds=10 + count / PARSED_A_SECOND)).replace(microsecond=0)
        for number in range(count):
            site.write(f"bench/due_{number}.py", DUE.format(number=number, at=at, since=since))
        site.start()
        wait_for("every DAG", lambda: world.count("dag") == count, at.timestamp() - time.time(), 0.5)
        wait_for("rest", lambda: is_resting(site, "dag-processor"), at.timestamp() - time.time())
        time.sleep(max(0, at.timestamp() - time.time()))
        before = total(cpu_seconds, site, "scheduler")
        wait_for("every task", lambda: world.count("xcom") == count, 600, 1)
        last = max(float(row.value) for row in world.rows("xcom"))
        yield Figure(f"From their time to the last of {count:,} first tasks", last - at.timestamp(), "s", at_most=15)
        used = total(cpu_seconds, site, "scheduler") - before
        yield Figure("CPU time for each, in the scheduler and its sandboxes", 1000 * used / count, "ms")


def deferred(size):
    count = scaled(10_000, size)
    with deployment(**{"triggerer.capacity": count + 1}) as site, world_of(site) as world:
        site.spawn("triggerer", "triggerer", "--all-teams")
        site.start("api-server", "dag-processor", "scheduler")
        many = f"{DEFERRING}    Wait.partial(task_id='wait').expand(seconds=[86400] * {count})"
        site.trigger(site.add_dag("many", many, "bench"))
        site.add_dag("one", f"{DEFERRING}    Wait(task_id='wait', seconds=0.5)", "bench")
        wait_for("every trigger", lambda: world.count("trigger") == count, 1800, 1)
        delays = [1000 * site.xcom("one", timed_run(site, "one")[0], "wait") for _ in range(scaled(20, size) + 1)]
        assert all(row.triggerer_id for row in world.rows("trigger"))
        yield Figure("The triggerer's memory, with its sandboxes", total(megabytes, site, "triggerer"), "MB", 400)
        yield Figure("From a trigger's time to its task's code, median", statistics.median(delays), "ms", at_most=100)
        yield Figure("The same, at worst", max(delays), "ms", at_most=100)


def backlog(size):
    """Two deployments take turns, so that a busy machine slows both alike."""
    count = scaled(100_000, size)
    with deployment() as empty, deployment(("bench", *large.TEAMS)) as full, world_of(full) as world:
        stored = large.fill(full, 5 * size, only_history=True)
        add_pool(full.start(), "shut", 0)
        full.trigger(full.add_dag("blocked", BLOCKED.format(count=count), "bench"))
        wait_for("the blocked tasks", lambda: world.count("task_instance", state="scheduled") == count, 600, 1)
        chains = [(site, add(site, "chain", 30)) for site in (empty.start(), full)]
        rounds = [[timed_run(*chain)[1] for chain in chains] for _ in range(scaled(40, size) + 2)]
        usual, behind = map(statistics.median, zip(*rounds, strict=True))
        yield Figure(f"A chain, with {count:,} blocked and {stored:,} stored", behind / usual, "times", at_most=1.3)

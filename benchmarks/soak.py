"""Whether any component's memory or open files grow under steady load. Each round gives every DAG a new version."""

import itertools
import statistics
import time

import psutil

from benchmarks.crowds import DEFERRING
from benchmarks.harness import Figure, deployment, megabytes, total
from benchmarks.workloads import add_pool, source
from tests.site import wait_for

SHAPES = ("chain", "fan_out", "bash", "mapped_groups", "retries", "large_xcoms", "pools")
TRIGGERED = {shape: source(shape, 40) for shape in SHAPES} | {
    "deferring": f"{DEFERRING}    Wait.partial(task_id='wait').expand(seconds=[0.2] * 20)\n"
}
SCHEDULED = """
with DAG(ID, schedule=timedelta(seconds=1), start_date=datetime(2024, 1, 1)):
    task(lambda: 1, task_id="tick")()
"""
READINGS = {"MB": megabytes, "open files": psutil.Process.num_fds}


def measure(size):
    rounds = []
    with deployment() as site:
        site.spawn("triggerer", "triggerer", "--all-teams")
        add_pool(site.start("api-server", "dag-processor", "scheduler"), "narrow", 4)
        end = time.monotonic() + 1800 * size
        for number in itertools.takewhile(lambda n: n < 4 or time.monotonic() < end, itertools.count()):
            _play(site, f"new_{number}")
            rounds.append({(it, what): total(READINGS[what], site, it) for it in site.processes for what in READINGS})
        ticks = site.get("/dags/scheduled/dagRuns", state="success")["total_entries"]
    yield Figure(f"Rounds, beside {ticks:,} scheduled runs", len(rounds), "")
    quarter = len(rounds) // 4  # the first is for caches to fill
    for name, what in rounds[0]:
        early, late = (statistics.median(it[name, what] for it in rounds[at:][:quarter]) for at in (quarter, -quarter))
        change = f"{early:.0f} in the second quarter, {late:.0f} last"
        yield Figure(f"{name}, {what}: {change}", late / early, "times", at_most=1.1)


def _play(site, new_task):
    sources = TRIGGERED | {"scheduled": SCHEDULED}
    for dag_id, text in sources.items():
        site.add_dag(dag_id, f"{text}    EmptyOperator(task_id={new_task!r})", "bench")
    wait_for("new versions", lambda: all(site.api().get(f"/dags/{it}/tasks/{new_task}").is_success for it in sources))
    for dag_id, run_id in [(dag_id, site.trigger(dag_id)) for dag_id in TRIGGERED]:
        assert site.wait_for_run(dag_id, run_id, 600) == "success", dag_id

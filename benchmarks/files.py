"""Many DAG files in one folder: the first parse, the rest that follows, and one edit among them."""

import statistics
import time

import psutil

from benchmarks.harness import REST, Figure, cpu_seconds, deployment, is_resting, megabytes, scaled, total, world_of
from tests.site import wait_for

FILES, EDITS = 10_000, 5
SCAN_SECONDS = 30  # [dag_processor] min_file_process_interval: idle time is measured over a whole period
SOURCE = """
with DAG("dag_{number}", description="{word}", start_date=datetime(2024, 1, 1)):
    @task
    def extract():
        return {number}

    extract() >> BashOperator(task_id="transform", bash_command="true") >> EmptyOperator(task_id="load")
"""


def measure(size):
    count = scaled(FILES, size)
    with deployment() as site, world_of(site) as world:

        def save(number, word):
            site.write(f"bench/dag_{number}.py", SOURCE.format(number=number, word=word))

        def edit(number):
            time.sleep(1)
            began = time.monotonic()
            save(number, "edited")
            wait_for("edit", lambda: site.get(f"/dags/dag_{number}")["description"] == "edited", interval=0.01)
            return time.monotonic() - began

        for number in range(count):
            save(number, "first")
        began = time.monotonic()
        site.spawn("dag-processor")
        wait_for("DAGs", lambda: world.count("dag") == count, timeout=3600, interval=0.25)
        yield Figure(f"{count:,} files are parsed in", time.monotonic() - began, "s", at_most=60)
        wait_for("rest", lambda: is_resting(site), timeout=3600)
        yield Figure("and what each depends on is known after", time.monotonic() - began - REST, "s")
        yield Figure("CPU time for each, in all", 1000 * total(cpu_seconds, site) / count, "ms")

        site.start("api-server", "scheduler", "triggerer")
        wait_for("rest", lambda: is_resting(site))
        busy = sum(psutil.cpu_percent(SCAN_SECONDS, percpu=True))
        yield Figure("The whole machine with every component at rest, of a core", busy, "%", at_most=5)
        yield Figure("Memory of the DAG processor", total(megabytes, site, "dag-processor"), "MB")
        edits = [edit(number) for number in range(0, count, max(1, count // EDITS))]
        yield Figure("An edit shows in REST after, at the median", statistics.median(edits), "s")
        yield Figure("and at the worst", max(edits), "s", at_most=1)

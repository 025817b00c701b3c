"""Many DAG files in one folder: the first parse, the rest that follows, and one edit among them."""

import statistics
import time

from sqlalchemy import func

from airlane.model.scope import SYSTEM
from airlane.store.schema.dags import dag
from benchmarks.harness import Figure, cpu_seconds, deployment, megabytes, scaled, total, world_of
from tests.site import wait_for

FILES, EDITS = 10_000, 5
REST = 2  # seconds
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

        def stored(*conditions):
            with world.store.reading(SYSTEM) as tx:
                return tx.execute(tx.select(dag, func.count()).where(*conditions)).scalar()

        def used():
            return total(cpu_seconds, site, "dag-processor")

        def is_resting():
            before = used()
            time.sleep(REST)
            return used() - before < 0.02 * REST

        def edit(number):
            time.sleep(1)
            began = time.monotonic()
            save(number, "edited")
            is_edited = dag.c.dag_id == f"dag_{number}", dag.c.description == "edited"
            wait_for("edit", lambda: stored(*is_edited), interval=0.01)
            return time.monotonic() - began

        for number in range(count):
            save(number, "first")
        began = time.monotonic()
        site.spawn("dag-processor")
        wait_for("DAGs", lambda: stored() == count, timeout=3600, interval=0.25)
        yield Figure(f"{count:,} files are parsed in", time.monotonic() - began, "s", at_most=60)
        wait_for("rest", is_resting, timeout=3600)
        yield Figure("and what each depends on is known after", time.monotonic() - began - REST, "s")
        yield Figure("CPU time for each, in all", 1000 * used() / count, "ms")

        before = used()
        time.sleep(SCAN_SECONDS)
        yield Figure("At rest after that, of a core", 100 * (used() - before) / SCAN_SECONDS, "%", at_most=5)
        yield Figure("Memory of the DAG processor", total(megabytes, site, "dag-processor"), "MB")
        edits = [edit(number) for number in range(0, count, max(1, count // EDITS))]
        yield Figure("An edit is stored in, at the median", statistics.median(edits), "s")
        yield Figure("and at the worst", max(edits), "s", at_most=1)

"""Store new runs with their task instances. Triggering, backfilling and scheduling all end here."""

from collections.abc import Iterator

from airlane.engine.expansion import first_instances
from airlane.model.runs import Instance, Run
from airlane.model.values import utcnow
from airlane.store import dags, instances, runs
from airlane.store.transaction import Transaction


def add(tx: Transaction, *new: Run) -> list[Run]:
    """Return those whose run id and logical date were free. Any caller but the scheduler also posts `RunQueued`."""
    for run in new:
        run.queued_at = utcnow()
    stored = [run for run in new if runs.add(tx, run)]
    instances.save(tx, _instances(tx, stored))
    return stored


def _instances(tx: Transaction, stored: list[Run]) -> Iterator[Instance]:
    for run in stored:
        topology = dags.topology(tx, run.version_id)
        yield from first_instances(run, topology, topology.graph.tasks)

"""Which instances a run has: one for each task, or for each index of a mapped one."""

import math
from collections.abc import Callable, Iterable, Sequence

from airlane.engine import tries
from airlane.model.graph import Combined, Length, TaskNode
from airlane.model.runs import Instance, Run
from airlane.model.states import RunType
from airlane.model.topology import Topology
from airlane.model.values import UNMAPPED

MAX_INDEXES = 250_000  # of one task, whatever `max_map_length` allows its inputs: they are all kept in memory
MAX_FIRST_INDEXES = 10_000  # created with the run; more are left to the scheduler, which spreads the work
COMBINE: dict[str, Callable[[Iterable[int]], int]] = {"product": math.prod, "sum": sum, "min": min, "max": max}


def measure(length: Length, output_length: Callable[[str], int | None]) -> int | None:
    """None while the length of some task's output is unknown."""
    if isinstance(length, int):
        return length
    if isinstance(length, Combined):
        parts = [size for part in length.parts if (size := measure(part, output_length)) is not None]
        return COMBINE[length.how](parts or [0]) if len(parts) == len(length.parts) else None
    return output_length(length.task_id)


def belongs_in(run: Run, task: TaskNode) -> bool:
    """A task's own dates limit the runs that have it. A backfill is asked for by date, so it ignores them."""
    if run.logical_date is None or run.run_type is RunType.BACKFILL_JOB:
        return True
    return (task.start_date or run.logical_date) <= run.logical_date <= (task.end_date or run.logical_date)


def first_indexes(topology: Topology, task: TaskNode) -> Sequence[int]:
    """A task mapped over literals has its indexes from the start. Any other mapped task has a placeholder."""
    count = measure(topology.lengths.get(task.task_id, 0), lambda _: None) or 0
    return range(count) if 0 < count <= MAX_FIRST_INDEXES else [UNMAPPED]


def first_instances(run: Run, topology: Topology, tasks: Iterable[TaskNode]) -> list[Instance]:
    wanted = (task for task in tasks if belongs_in(run, task))
    return [tries.create(run, topology, task, index) for task in wanted for index in first_indexes(topology, task)]

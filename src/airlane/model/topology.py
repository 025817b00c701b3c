"""What follows from a graph's edges, worked out once for each version."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from airlane.model.errors import Invalid
from airlane.model.graph import Combined, DagGraph, GroupNode, Length, Output, TaskNode
from airlane.model.states import TriggerRule, WeightRule

MAX_PRIORITY = 2**31 - 1
MAX_GROUP_DEPTH = 64
MAX_SCOPE_EDGES = 2_000_000  # summed over the setups, each of which may govern every task
MASK_BITS = 8192  # tasks whose weights are passed on at once: each task holds a mask of that size


class Topology:
    """Raises Invalid for a graph that cannot run, since graphs come from user code."""

    def __init__(self, graph: DagGraph) -> None:
        self.graph = graph
        self.tasks = {task.task_id: task for task in graph.tasks}
        self.groups = {group.group_id: group for group in graph.groups}
        self.upstream = {task.task_id: task.upstream for task in graph.tasks}
        self.downstream: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        self.mapped_group: dict[str, str] = {}
        self.lengths: dict[str, Length] = {}  # of every mapped task, its own or its group's
        if len(self.tasks) < len(graph.tasks):
            raise Invalid(f"DAG {graph.dag_id!r} has the same task id twice")
        try:
            self.order = list(TopologicalSorter(self.upstream).static_order())
            self._check_groups()
            for task in graph.tasks:
                self._index(task)
        except CycleError as error:
            raise Invalid(f"DAG {graph.dag_id!r} has a cycle: {' >> '.join(error.args[1])}") from None
        except KeyError as error:
            raise Invalid(f"DAG {graph.dag_id!r} refers to {error}, which it does not contain") from None
        self.setup_scopes = dict(self._scopes())

    def _check_groups(self) -> None:
        depths: dict[str | None, int] = {}
        for group_id in TopologicalSorter({g.group_id: [g.parent] for g in self.graph.groups}).static_order():
            depths[group_id] = 0 if group_id is None else depths[self.groups[group_id].parent] + 1
            if depths[group_id] > MAX_GROUP_DEPTH:
                raise Invalid(f"DAG {self.graph.dag_id!r} has task groups nested more than {MAX_GROUP_DEPTH} deep")

    def _index(self, task: TaskNode) -> None:
        for parent in task.upstream:
            self.downstream[parent].append(task.task_id)
        length = task.length
        for group in self.groups_of(task):
            if group.length is not None:
                length, self.mapped_group[task.task_id] = group.length, group.group_id
        if length is not None:
            self.lengths[task.task_id] = length
            if unknown := set(sources(length)) - self.tasks.keys():
                raise KeyError(min(unknown))

    def groups_of(self, task: TaskNode) -> Iterator[GroupNode]:
        """From the innermost out."""
        group_id = task.group
        while group_id is not None:
            yield (group := self.groups[group_id])
            group_id = group.parent

    def share_indexes(self, first: str, second: str) -> bool:
        """In one mapped group, an instance relates only to the other task's instance of the same index."""
        return first in self.mapped_group and self.mapped_group[first] == self.mapped_group.get(second)

    @cached_property
    def position(self) -> dict[str, int]:
        return {task_id: position for position, task_id in enumerate(self.order)}

    @cached_property
    def paired(self) -> dict[str, list[str]]:
        """Each task's parents that share its indexes."""
        return {t: [p for p in parents if self.share_indexes(p, t)] for t, parents in self.upstream.items()}

    @cached_property
    def setups(self) -> dict[str, list[str]]:
        """A teardown's own setups. For any other task, those that it needs and its trigger rule does not cover."""
        found = {
            task.task_id: [parent for parent in task.upstream if self.tasks[parent].is_setup]
            for task in self.graph.tasks
            if task.trigger_rule is TriggerRule.ALL_DONE_SETUP_SUCCESS
        }
        for setup, scope in self.setup_scopes.items():
            for task in map(self.tasks.__getitem__, scope - set(self.downstream[setup])):
                if not task.is_teardown and task.trigger_rule is not TriggerRule.ALWAYS:
                    found.setdefault(task.task_id, []).append(setup)
        return found

    @cached_property
    def watchers(self) -> dict[str, list[str]]:
        """The tasks that each one matters to as a setup, or as what they map over."""
        found: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        for task_id in self.tasks:
            for other in (*self.setups.get(task_id, ()), *sources(self.lengths.get(task_id, 0))):
                found[other].append(task_id)
        return found

    @cached_property
    def sets_priorities(self) -> bool:
        return any(task.priority_weight != 1 for task in self.graph.tasks)

    def descendants(self, task_ids: Iterable[str]) -> set[str]:
        return _reach(task_ids, self.downstream)

    def ancestors(self, task_ids: Iterable[str]) -> set[str]:
        return _reach(task_ids, self.upstream)

    @cached_property
    def leaves(self) -> list[str]:
        """The tasks that decide a run's state. A teardown counts only if it asks to."""
        counted = {t.task_id for t in self.graph.tasks if not t.is_teardown or t.on_failure_fail_dagrun}
        found = [
            task_id for task_id in self.order if task_id in counted and counted.isdisjoint(self.downstream[task_id])
        ]
        return found or [task_id for task_id in self.order if not self.downstream[task_id]]

    def _scopes(self) -> Iterator[tuple[str, set[str]]]:
        """For each setup, the tasks that need it: those up to its teardowns, or all after it if it has none."""
        edges = 0
        for setup in (task.task_id for task in self.graph.tasks if task.is_setup):
            after, teardowns = set[str](), set(self.teardowns_of(setup))
            end = max(map(self.position.__getitem__, teardowns), default=len(self.order))
            frontier = [setup]
            while frontier:
                edges += len(children := self.downstream[frontier.pop()])
                frontier += (found := {it for it in children if it not in after and self.position[it] < end})
                after |= found
            if edges > MAX_SCOPE_EDGES:
                raise Invalid(
                    f"The setups of DAG {self.graph.dag_id!r} govern more than {MAX_SCOPE_EDGES:,} dependencies in all"
                )
            yield setup, self._leading_to(teardowns, after) if teardowns else after

    def _leading_to(self, ends: set[str], among: set[str]) -> set[str]:
        found: set[str] = set()
        for task_id in sorted(among, key=self.position.__getitem__, reverse=True):
            if any(child in ends or child in found for child in self.downstream[task_id]):
                found.add(task_id)
        return found

    def teardowns_of(self, setup: str) -> list[str]:
        return [child for child in self.downstream[setup] if self.tasks[child].is_teardown]

    @cached_property
    def priorities(self) -> dict[str, int]:
        """Each task's weight, plus that of all its descendants or ancestors as its weight rule says."""
        rules = {task.weight_rule for task in self.graph.tasks}
        totals = {WeightRule.ABSOLUTE: dict.fromkeys(self.tasks, 0)}
        if WeightRule.DOWNSTREAM in rules:
            totals[WeightRule.DOWNSTREAM] = self._inherited_weights(self.order[::-1], self.downstream)
        if WeightRule.UPSTREAM in rules:
            totals[WeightRule.UPSTREAM] = self._inherited_weights(self.order, self.upstream)
        return {
            task_id: _bounded(task.priority_weight + totals[task.weight_rule][task_id])
            for task_id, task in self.tasks.items()
        }

    def _inherited_weights(self, order: Sequence[str], edges: Mapping[str, Sequence[str]]) -> dict[str, int]:
        # Sets of tasks are bit masks, and weights are split into powers of two, so that thousands take milliseconds.
        totals = dict.fromkeys(order, 0)
        for start in range(0, len(order), MASK_BITS):
            by_part: dict[int, int] = defaultdict(int)
            reached: dict[str, int] = {}
            for position, task_id in enumerate(order[start:]):
                mask = 0
                for other in edges[task_id]:
                    mask |= reached.get(other, 0)
                if mask:
                    totals[task_id] += sum(part * (mask & tasks).bit_count() for part, tasks in by_part.items())
                if position < MASK_BITS:
                    mask |= (bit := 1 << position)
                    weight = _bounded(self.tasks[task_id].priority_weight)
                    for power in range(weight.bit_length()):
                        if part := abs(weight) & (1 << power):
                            by_part[part if weight > 0 else -part] |= bit
                reached[task_id] = mask
        return totals


def _bounded(priority: int) -> int:
    return max(-MAX_PRIORITY, min(priority, MAX_PRIORITY))


def sources(length: Length) -> Iterator[str]:
    """The tasks whose results a length depends on."""
    if isinstance(length, Output):
        yield length.task_id
    elif isinstance(length, Combined):
        for part in length.parts:
            yield from sources(part)


def date_range(graph: DagGraph) -> tuple[datetime | None, datetime | None]:
    """The first and last logical dates that any of its tasks allows."""
    starts = [graph.start_date, *(task.start_date for task in graph.tasks)]
    ends = [task.end_date or graph.end_date for task in graph.tasks] or [graph.end_date]
    return min(filter(None, starts), default=None), max(filter(None, ends)) if all(ends) else None


def _reach(start: Iterable[str], edges: Mapping[str, Sequence[str]]) -> set[str]:
    found: set[str] = set()
    frontier = list(start)
    while frontier:
        for other in edges[frontier.pop()]:
            if other not in found:
                found.add(other)
                frontier.append(other)
    return found

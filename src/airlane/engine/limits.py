"""What a task instance takes up while it is active, and how much of each there is."""

from collections.abc import Callable, Mapping
from math import inf
from typing import Literal

from msgspec import Struct

from airlane.model.graph import DagGraph
from airlane.model.runs import Instance
from airlane.model.scope import GLOBAL
from airlane.model.states import LAUNCHED, SUSPENDED, TaskState
from airlane.model.topology import Topology

Kind = Literal["max_slots", "pool", "max_active_tasks", "max_active_tis_per_dag", "max_active_tis_per_dagrun"]
Limit = tuple[Kind, *tuple[str | int, ...]]  # its kind, then whose it is


class Pool(Struct, frozen=True):
    pool: str
    team: str
    slots: int
    include_deferred: bool


class Demand(Struct, frozen=True, gc=False):
    limit: Limit
    amount: int
    capacity: float
    kept_while_suspended: bool = False


class Limits(Struct):
    pools: Mapping[str, Pool]
    max_slots: Callable[[str], int]  # of a team; 0 for no limit

    def refusal(self, pool: str, team: str) -> str | None:
        """Why a team's task can never run in this pool. One that does not exist yet only makes it wait."""
        if pool in self.pools and self.pools[pool].team not in (GLOBAL, team):
            return f"Pool {pool!r} belongs to another team"
        return None

    def shared(self, team: str, pool: str, pool_slots: int) -> tuple[Demand, Demand]:
        """The demands that reach beyond one DAG."""
        found = self.pools.get(pool)
        slots = 0 if found is None else inf if found.slots < 0 else found.slots
        return (
            Demand(("max_slots", team), 1, self.max_slots(team) or inf),
            Demand(("pool", pool), pool_slots, slots, bool(found and found.include_deferred)),
        )

    def demands(self, instance: Instance, team: str, topology: Topology) -> list[Demand]:
        task, run = topology.tasks[instance.task_id], instance.dag_run_id
        found = [
            *self.shared(team, instance.pool, instance.pool_slots),
            Demand(("max_active_tasks", run), 1, topology.graph.max_active_tasks),
        ]
        if (most := task.max_active_tis_per_dag) is not None:
            found.append(Demand(("max_active_tis_per_dag", instance.dag_id, task.task_id), 1, most, True))
        if (most := task.max_active_tis_per_dagrun) is not None:
            found.append(Demand(("max_active_tis_per_dagrun", run, task.task_id), 1, most, True))
        return found

    def held(self, instance: Instance, team: str, topology: Topology) -> list[Demand]:
        """A task that is about to resume still counts as suspended, or another could take its place."""
        if instance.state in LAUNCHED:
            return self.demands(instance, team, topology)
        if instance.state in SUSPENDED or (instance.state is TaskState.SCHEDULED and instance.resume):
            return [demand for demand in self.demands(instance, team, topology) if demand.kept_while_suspended]
        return []

    def wanted(self, instance: Instance, team: str, topology: Topology) -> list[Demand]:
        """What a scheduled instance lacks."""
        demands = self.demands(instance, team, topology)
        return [demand for demand in demands if not demand.kept_while_suspended] if instance.resume else demands


def run_limit(graph: DagGraph) -> int:
    """How many runs it may have going, besides backfills."""
    return min(graph.max_active_runs, graph.schedule.active_runs_limit or graph.max_active_runs)


def unmet(demands: list[Demand] | tuple[Demand, ...], used: Mapping[Limit, int]) -> Demand | None:
    """The first demand that there is no room for. A task that resumes asks for nothing, even of an overfull pool."""
    for demand in demands:
        if demand.amount and used.get(demand.limit, 0) + demand.amount > demand.capacity:
            return demand
    return None

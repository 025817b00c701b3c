"""Which scheduled instance gets the next free slot.

Slots go round the teams by weight. In a team the highest priority goes first, and DAGs of equal priority take turns.
A DAG that sets no `priority_weight` counts as 1 there, since its tasks' totals say only how large it is.
What cannot run never stands in the way of what can.

A choice costs the same however much is waiting. Instances are ranked in lanes, lanes in pens, pens in their DAG, and
DAGs at a gate, each by its first member. A lane that meets a full limit moves to that limit's pen, which stays out of
the ranking until something gives the limit back.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from itertools import count
from typing import TypeVar

from msgspec import Struct

from airlane.engine.fair_share import FairShare
from airlane.engine.limits import Demand, Limit, Limits, unmet
from airlane.engine.ranking import Ranking
from airlane.model.runs import Instance
from airlane.model.states import TaskState
from airlane.model.topology import Topology

A = TypeVar("A")
K = TypeVar("K", bound=Hashable)
Rank = tuple[float, ...]


class Gate(Struct, frozen=True, cache_hash=True):
    """What many runs' instances have in common. When it is shut, none of them is looked at."""

    team: str
    executor: Hashable
    pool: str
    pool_slots: int


class Pen(Struct, frozen=True, cache_hash=True):
    gate: Gate
    dag_id: str
    lacked: Demand | None  # what last stopped its lanes


class Lane(Ranking[Instance, Rank]):
    """The instances of one run that have the same demands."""

    def __init__(self, gate: Gate, dag_id: str, demands: tuple[Demand, ...]) -> None:
        super().__init__()
        self.pen, self.demands = Pen(gate, dag_id, None), demands


class Admission:
    def __init__(self, limits: Limits, share: FairShare) -> None:
        self.limits = limits
        self.used: Counter[Limit] = Counter()
        self._share = share
        self._paused: set[str] = set()
        self._held: dict[Instance, list[Demand]] = {}
        self._waiting: dict[Instance, Lane] = {}
        self._lanes: dict[tuple[Gate, tuple[Demand, ...]], Lane] = {}
        self._pens: dict[Pen, Ranking[Lane, Rank]] = {}
        self._dags: dict[tuple[Gate, str], Ranking[Pen, Rank]] = {}
        self._gates: dict[Gate, Ranking[str, Rank]] = {}
        self._shut: dict[Limit | str, set[Pen]] = {}  # by what they wait for: a limit, or the id of their paused DAG
        self._last_turn: dict[str, int] = {}  # of DAGs that have more waiting
        self._tickets = count()

    def update(self, instance: Instance, team: str, topology: Topology, executor: Hashable, age: float) -> None:
        """Take note of an instance's state. Between runs of a DAG, the lower `age` goes first."""
        self.forget(instance)
        if held := self.limits.held(instance, team, topology):
            self._held[instance] = held
            for demand in held:
                self.used[demand.limit] = self.used.get(demand.limit, 0) + demand.amount
        if instance.state is TaskState.SCHEDULED:
            wanted = self.limits.wanted(instance, team, topology)
            gate = Gate(team, executor, instance.pool, sum(it.amount for it in wanted if it.limit[0] == "pool"))
            own = tuple(it for it in wanted if it.limit[0] not in ("max_slots", "pool"))
            if (lane := self._lanes.get((gate, own))) is None:
                lane = self._lanes[gate, own] = Lane(gate, instance.dag_id, own)
            self._waiting[instance] = lane
            urgency = -instance.priority_weight
            claim = urgency if topology.sets_priorities else -1
            self._rank(instance, lane, (claim, urgency, age, instance.map_index, next(self._tickets)))

    def forget(self, instance: Instance) -> None:
        if lane := self._waiting.pop(instance, None):
            self._rank(instance, lane, None)
            if not lane.ranks:
                del self._lanes[lane.pen.gate, lane.demands]
        for demand in self._held.pop(instance, ()):
            if left := self.used.pop(limit := demand.limit, 0) - demand.amount:
                self.used[limit] = left
            if limit in self._shut:
                self._reopen(limit)

    def set_paused(self, dag_id: str, paused: bool) -> None:
        (self._paused.add if paused else self._paused.discard)(dag_id)
        self._reopen(dag_id)

    def holders(self) -> list[Instance]:
        """Those that take up anything, as every launched instance does."""
        return list(self._held)

    def has_waiting(self) -> bool:
        """Whether any may lack only a slot of its executor, pool or team."""
        return bool(self._gates)

    def teams_kept_out(self, executor: Hashable) -> set[str]:
        """Those that wait for this executor, and have nothing running."""
        return {it.team for it in self._gates if it.executor == executor and not self.used["max_slots", it.team]}

    def waiting_for(self, executor: Hashable) -> int:
        return sum(len(lane.ranks) for lane in self._lanes.values() if lane.pen.gate.executor == executor)

    def admit(self, free: Mapping[Hashable, int]) -> Iterator[Instance]:
        """Before it takes the next, the caller launches and `update`s it, or `forget`s it, and keeps `free` current."""
        lines: dict[str, list[Gate]] = defaultdict(list)
        for gate in self._gates:
            lines[gate.team].append(gate)
        while lines:
            team = self._share.next(lines, {team: self.used["max_slots", team] for team in lines})
            if (instance := self._next(lines[team], free)) is None:
                del lines[team]
                continue
            self._share.charge(team)
            self._last_turn[instance.dag_id] = next(self._tickets)
            yield instance
            assert instance not in self._waiting
        if not self._waiting:
            self._last_turn.clear()

    def _next(self, gates: list[Gate], free: Mapping[Hashable, int]) -> Instance | None:
        """Takes the gates that it finds shut out of the list."""
        gates[:] = [
            gate
            for gate in gates
            if free[gate.executor] > 0
            and not unmet(self.limits.shared(gate.team, gate.pool, gate.pool_slots), self.used)
        ]
        while ranks := {gate: rank for gate in gates if gate in self._gates and (rank := self._gates[gate].lowest())}:
            gate = min(ranks, key=ranks.__getitem__)
            pen = self._dags[gate, dag_id := self._gates[gate].first()].first()
            lane = self._pens[pen].first()
            if ranks[gate][1] != self._last_turn.get(dag_id, -1):  # it has had a turn since it was ranked
                self._rank_pen(pen, lane.lowest())
            elif dag_id in self._paused:
                self._shut_until(dag_id, pen)
            elif pen.lacked and unmet((pen.lacked,), self.used):
                self._shut_until(pen.lacked.limit, pen)
            elif lacked := unmet(lane.demands, self.used):
                self._rank_lane(lane, None)
                lane.pen = Pen(gate, dag_id, lacked)
                self._rank_lane(lane, lane.lowest())
            else:
                return lane.first()
        return None

    def _shut_until(self, awaited: Limit | str, pen: Pen) -> None:
        self._rank_pen(pen, None)
        self._shut.setdefault(awaited, set()).add(pen)

    def _reopen(self, awaited: Limit | str) -> None:
        for pen in self._shut.pop(awaited, ()):
            self._rank_pen(pen, self._pens[pen].lowest())

    def _rank(self, instance: Instance, lane: Lane, rank: Rank | None) -> None:
        before = lane.lowest()
        lane.set(instance, rank)
        if (after := lane.lowest()) is not before:
            self._rank_lane(lane, after)

    def _rank_lane(self, lane: Lane, rank: Rank | None) -> None:
        pen = lane.pen
        self._rank_pen(pen, lowest := _set(self._pens, pen, lane, rank))
        if lowest is None and self._shut:
            for awaited in self._shut.keys() & {pen.dag_id, pen.lacked and pen.lacked.limit}:
                self._shut[awaited].discard(pen)
                if not self._shut[awaited]:
                    del self._shut[awaited]

    def _rank_pen(self, pen: Pen, rank: Rank | None) -> None:
        gate, dag_id = pen.gate, pen.dag_id
        best = _set(self._dags, (gate, dag_id), pen, rank)
        _set(self._gates, gate, dag_id, best and (best[0], self._last_turn.get(dag_id, -1), *best[1:]))


def _set(rankings: dict[A, Ranking[K, Rank]], at: A, key: K, rank: Rank | None) -> Rank | None:
    """Return the lowest rank there. An empty ranking is not kept."""
    if (ranking := rankings.get(at)) is None:
        ranking = rankings[at] = Ranking()
    ranking.set(key, rank)
    if (lowest := ranking.lowest()) is None:
        del rankings[at]
    return lowest

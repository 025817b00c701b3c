"""Whether each component lives, and whether each team is served."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from airlane.config import Settings
from airlane.config.executors import choose, executor_names
from airlane.model.errors import Unavailable
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.operations.component import is_healthy
from airlane.store import jobs, teams, workload
from airlane.store.database import Store
from airlane.store.jobs import Job, JobType
from airlane.store.transaction import Transaction


class ComponentHealth(Struct, kw_only=True):
    status: Literal["healthy", "unhealthy"] = "unhealthy"
    detailed_status: Literal["healthy", "degraded", "down"] = "down"  # degraded: it lives, but some team lacks one
    latest_heartbeat: datetime | None = None
    instances: list[Job] = []  # those that live


class Health(Struct):
    database: bool
    scheduler: ComponentHealth
    triggerer: ComponentHealth
    dag_processor: ComponentHealth


class TeamHealth(Struct, kw_only=True):
    team: str
    has_triggerer: bool
    dags: int
    import_errors: int
    running_tasks: int
    waiting_tasks: int  # ready, but without a slot
    share: int  # the slots that it is sure of, however much other teams want


def check(store: Store) -> Health:
    try:
        with store.reading(SYSTEM) as tx:
            kinds: tuple[JobType, ...] = ("SchedulerJob", "TriggererJob", "DagProcessorJob")
            return Health(True, *(_component(tx, kind) for kind in kinds))
    except Unavailable:
        return Health(False, ComponentHealth(), ComponentHealth(), ComponentHealth())


def of_teams(tx: Transaction) -> list[TeamHealth]:
    """For each owner in the scope."""
    triggerers, load = live(tx, "TriggererJob"), workload.by_team(tx.within(SYSTEM))
    schedulers = max(1, schedulers_at_work(tx))
    return [
        TeamHealth(
            team=team,
            has_triggerer=is_served(team, triggerers),
            share=_share(tx.settings, team, load["dags"], schedulers),
            **{name: counts.get(team, 0) for name, counts in load.items()},
        )
        for team in (GLOBAL, *teams.names(tx))
    ]


def live(tx: Transaction, job_type: JobType) -> list[Job]:
    return [job for job in jobs.running(tx, job_type) if is_healthy(tx, job)]


def schedulers_at_work(tx: Transaction) -> int:
    """Each brings its executors' slots."""
    return sum(not job.is_draining for job in live(tx, "SchedulerJob"))


def is_served(team: str, by: Iterable[Job]) -> bool:
    return any(job.teams is None or team in job.teams for job in by)


def _share(settings: Settings, team: str, with_dags: Iterable[str], schedulers: int) -> int:
    """Its default executor's slots go by weight to the teams that have the same default."""
    executors = executor_names(settings)
    own = choose(executors, team, None)
    rivals = [it for it in {team, *with_dags} if choose(executors, it, None) == own]
    weights = {it: settings.get_float("core", "weight", it) for it in rivals}
    slots = settings.get_int("core", "parallelism", own.team) * schedulers
    share = math.ceil(slots * weights[team] / sum(weights.values()))
    return min(share, settings.get_int("core", "max_slots", team) or share)


def _component(tx: Transaction, job_type: JobType) -> ComponentHealth:
    latest, alive = jobs.latest(tx, job_type), live(tx, job_type)
    found = ComponentHealth(latest_heartbeat=latest.latest_heartbeat if latest else None, instances=alive)
    if alive:
        serves_all = all(is_served(team, alive) for team in (GLOBAL, *teams.names(tx)))
        found.status, found.detailed_status = "healthy", "healthy" if serves_all else "degraded"
    return found

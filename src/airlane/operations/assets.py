"""Make asset events, pass each to the DAGs that may have it, and turn those that wait into runs' inputs."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime

from airlane import metrics
from airlane.engine.asset_rules import Verdict, holds, judge
from airlane.model.assets import (
    AssetAccess,
    AssetCondition,
    AssetEvent,
    AssetRef,
    AssetSpec,
    AssetUpdate,
    Origin,
    key_of,
    keys_met_by,
    needs_several,
)
from airlane.model.errors import NotFound
from airlane.model.graph import Schedule
from airlane.model.inbox import AssetsQueued
from airlane.model.requests import Caller, GetAssetEvents
from airlane.model.runs import Instance, Run
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.model.values import Json
from airlane.operations import announcing
from airlane.store import asset_events, assets, dags, events, inbox, listening, runs
from airlane.store.transaction import Transaction

log = logging.getLogger(__name__)

UNRESTRICTED = AssetAccess()


# Producing


def emit(tx: Transaction, team: str, instance: Instance, updates: Sequence[AssetUpdate]) -> None:
    """Record the events of a task that has succeeded."""
    if not updates:
        return
    topology = dags.topology(tx, instance.version_id)
    task = topology.tasks.get(instance.task_id)
    declared = {key_of(it): it.access for it in (task.outlets if task else ()) if isinstance(it, AssetSpec)}
    for update in updates:
        spec = assets.find(tx, update.asset) if isinstance(update.asset, AssetRef) else update.asset
        if spec is None:
            log.warning("No event from %s.%s: %s names no asset", instance.dag_id, instance.task_id, update.asset)
            continue
        # Naming the asset again without its rules, as in `Metadata(Asset(...))`, does not lift them.
        access = spec.access if spec.access != UNRESTRICTED else declared.get(key_of(spec), UNRESTRICTED)
        event_id = _publish(tx, spec, _origin([team], access), update.extra, sorted(set(update.aliases)), instance)
        announcing.event_made(tx, team, topology.graph.heard, event_id)


def emit_watched(tx: Transaction, team: str, asset_id: int, access: AssetAccess, payload: Json) -> None:
    """Record the event of a watcher that has fired. It counts as made by the team whose DAG declares the watcher."""
    if spec := assets.by_id(tx, asset_id):
        event_id = _publish(tx, spec, _origin([team], access), b'{"from_trigger":true,"payload":%b}' % payload)
        announcing.event_made(tx, team, listening.heard_by(tx, team), event_id)


def create_event(
    tx: Transaction, asset_id: int, extra: Json, teams: Iterable[str], access: AssetAccess = UNRESTRICTED
) -> int:
    """A person's event, and its id. `teams` are those that the auth manager gives them: none, for most admins."""
    if (spec := assets.by_id(tx, asset_id)) is None:
        raise NotFound(f"Asset {asset_id} was not found")
    origin = _origin(sorted(set(teams) - {GLOBAL}) or [GLOBAL], access, by_person=True)
    events.audit(tx, "create_asset_event", origin.teams[0], asset_id=asset_id)
    event_id, team = _publish(tx, spec, origin, extra), origin.teams[0]
    announcing.event_made(tx, team, listening.heard_by(tx, team), event_id)
    return event_id


def _origin(teams: Iterable[str], access: AssetAccess, by_person: bool = False) -> Origin:
    return Origin(tuple(teams), by_person, access.consumer_teams, access.allow_global)


def _publish(
    tx: Transaction,
    spec: AssetSpec,
    origin: Origin,
    extra: Json,
    aliases: Sequence[str] = (),
    source: Instance | None = None,
) -> int:
    event_id = asset_events.add_event(tx, spec, origin, extra, aliases, source)
    reached = set()
    for dag_id, team, accepts in assets.consumers(tx, keys_met_by(spec, aliases)):
        verdict = judge_event(tx, origin, team, accepts)
        if verdict.allowed:
            reached.add(dag_id)
        else:
            log.info("Event %d of asset %r does not reach %s: %s", event_id, spec.name, dag_id, verdict.reason)
    asset_events.deliver(tx, event_id, reached)
    inbox.post(tx, *map(AssetsQueued, reached))
    metrics.count("asset.updates", origin.teams[0])
    return event_id


def judge_event(tx: Transaction, origin: Origin, consumer: str, accepts: AssetAccess) -> Verdict:
    # The one rule that tells a deployment without teams from GLOBAL's share of one with them.
    return judge(origin, consumer, accepts) if tx.settings.multi_team else Verdict(True, "there are no teams")


# Consuming


def ready_events(tx: Transaction, dag_id: str, schedule: Schedule) -> list[AssetEvent]:
    """The events for the DAG's next run, or none while its condition does not hold. More may be ready after these."""
    if schedule.assets is None:
        return []
    batch = schedule.batch_assets
    if batch is None:
        batch = tx.settings.get_bool("scheduler", "batch_asset_events")
    if batch or needs_several(schedule.assets):
        found = asset_events.waiting(tx, dag_id)
        return found if _are_enough(found, schedule.assets) else []
    # The oldest nearly always does, unless it was queued just as the schedule changed.
    candidates = (event for limit in (1, None) for event in asset_events.waiting(tx, dag_id, limit))
    return next(([event] for event in candidates if _are_enough([event], schedule.assets)), [])


def _are_enough(found: Iterable[AssetEvent], condition: AssetCondition) -> bool:
    return holds(condition, {key for event in found for key in keys_met_by(event.asset, event.aliases)})


def consume(tx: Transaction, run: Run, ready: Sequence[AssetEvent]) -> None:
    asset_events.consume(tx, run, [event.id for event in ready])


def delete_queued(
    tx: Transaction, *, dag_id: str | None = None, asset_id: int | None = None, before: datetime | None = None
) -> None:
    """Forget events that wait for the DAGs in the scope."""
    team = GLOBAL if dag_id is None else dags.get_to_change(tx, dag_id).team
    if not asset_events.delete_waiting(tx, dag_id, asset_id, before):
        raise NotFound("No such asset event is queued")
    events.audit(tx, "delete_asset_queued_events", team, dag_id=dag_id, asset_id=asset_id)


# Reading, by user code


def triggering_events(tx: Transaction, caller: Caller, dag_id: str, run_id: str) -> list[AssetEvent]:
    """Only for the run's own team: a global DAG's run may hold events that other teams must not see."""
    if dags.get(tx, dag_id).team != caller.team:
        return []
    return asset_events.consumed_by(tx, runs.get(tx, dag_id, run_id).id)


def history(tx: Transaction, caller: Caller, request: GetAssetEvents) -> list[AssetEvent]:
    """The events that the rules would deliver to the caller's DAG, by how its schedule or inlets declare the asset."""
    tx, allowed = tx.within(SYSTEM), []
    for spec, origin in asset_events.origins(tx, request.of):
        declared = assets.declarations(tx, caller.dag_id, [key_of(spec)]) if caller.dag_id else []
        accepted = [reader.access for reader in declared] or [UNRESTRICTED]
        if any(judge_event(tx, origin, caller.team, accepts).allowed for accepts in accepted):
            allowed.append((spec, origin))
    window = {"after": request.after, "before": request.before}
    return asset_events.history(tx, request.of, allowed, ascending=request.ascending, limit=request.limit, **window)

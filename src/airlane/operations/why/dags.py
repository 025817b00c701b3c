"""What holds up a whole DAG, and what its next run waits for."""

from collections.abc import Iterator

from airlane.engine.asset_rules import holds
from airlane.model.assets import (
    AssetAccess,
    AssetCondition,
    AssetSpec,
    key_of,
    keys_met_by,
    leaves,
    name_of,
)
from airlane.model.graph import DagGraph
from airlane.model.scope import SYSTEM
from airlane.operations import health
from airlane.operations.assets import judge_event
from airlane.operations.why.finding import Reason, when
from airlane.store import asset_events, set_aside, workload
from airlane.store.dags import Dag
from airlane.store.transaction import Transaction


def obstacles(tx: Transaction, dag: Dag, needs_file: bool = True) -> Iterator[Reason]:
    if needs_file and dag.has_import_errors:
        cause = (workload.import_error_of(tx, dag) or "").strip().rpartition("\n")[2]
        yield "import_error", f"The file {dag.relative_fileloc} cannot be imported: {cause}"
    elif needs_file and dag.is_stale:
        yield "stale", f"The DAG is stale: {dag.relative_fileloc} is gone, or no longer defines it"
    if dag.is_paused:
        yield "paused", "The DAG is paused, so none of its runs or tasks start"
    if not (schedulers := {job.id: job for job in health.live(tx, "SchedulerJob")}):
        yield "no_scheduler", "No scheduler is running"
    elif (stay := set_aside.latest(tx, dag.dag_id)) and stay.scheduler in schedulers and stay.until > tx.now():
        advice = f"see the log of the scheduler on {schedulers[stay.scheduler].hostname}"
        yield "set_aside", f"Scheduling the DAG has failed, so it is set aside until {when(stay.until)}: {advice}"


def next_run(tx: Transaction, dag: Dag, graph: DagGraph) -> Iterator[Reason]:
    if (due := dag.next_dagrun_run_after) is not None:
        yield "next_run", f"The next run {'is' if due > tx.now() else 'was'} due at {when(due)}"
    elif graph.schedule.can_be_scheduled:
        yield "not_scheduled", "The schedule has no next run: it has ended, or has not been worked out yet"
    elif graph.schedule.assets is None:
        yield "not_scheduled", "The DAG has no schedule, so it runs only when it is triggered"
    if graph.schedule.assets is not None:
        yield from _assets(tx, dag, graph.schedule.assets)


def _assets(tx: Transaction, dag: Dag, condition: AssetCondition) -> Iterator[Reason]:
    met = {key for event in asset_events.waiting(tx, dag.dag_id) for key in keys_met_by(event.asset, event.aliases)}
    if holds(condition, met):
        yield "waiting_for_asset", "The asset events for the next run have all arrived"
        return
    for asset in {key_of(it): it for it in leaves(condition) if key_of(it) not in met}.values():
        yield "waiting_for_asset", f"The next run waits for an event of {name_of(asset)!r}"
        accepts = asset.access if isinstance(asset, AssetSpec) else AssetAccess()
        verdicts = (
            judge_event(tx, origin, dag.team, accepts) for _, origin in asset_events.origins(tx.within(SYSTEM), asset)
        )
        # A verdict's reason names the rule, and never a team.
        for reason in sorted({verdict.reason for verdict in verdicts if not verdict.allowed}):
            yield "event_blocked", f"An event of {name_of(asset)!r} did not reach this DAG: {reason}"

"""Start a run by hand: from the command line, the API or a task."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct

from airlane.config import Settings
from airlane.model import params
from airlane.model.errors import Conflict, Invalid, NotFound
from airlane.model.graph import DagGraph
from airlane.model.inbox import RunQueued
from airlane.model.planning import ManualRun, PlannedRun
from airlane.model.runs import Run
from airlane.model.scope import SYSTEM, Scope
from airlane.model.states import RunType
from airlane.model.values import Json, utcnow
from airlane.operations import new_runs, schedules
from airlane.operations.run_edits import check_note
from airlane.store import assets, bundles, dags, events, inbox, runs
from airlane.store.dags import Dag
from airlane.store.database import Store
from airlane.store.runs import RunFilter
from airlane.store.transaction import Transaction

MAX_RUN_ID_LENGTH = 250
MAX_CONF_BYTES = 16 * 2**20  # it travels with every task of the run


class RunOrder(Struct, frozen=True, kw_only=True):
    triggered_by: str
    user: str | None = None
    run_id: str | None = None
    logical_date: datetime | None = None
    run_after: datetime | None = None
    data_interval_start: datetime | None = None
    data_interval_end: datetime | None = None
    conf: Json = b"{}"
    note: str | None = None
    bundle_version: str | None = None


def trigger(store: Store, scope: Scope, dag_id: str, order: RunOrder, run_type: RunType = RunType.MANUAL) -> Run:
    dag, run = prepare(store, scope, dag_id, order, run_type)
    with store.writing(scope) as tx:
        return add(tx, dag, run)


def prepare(store: Store, scope: Scope, dag_id: str, order: RunOrder, run_type: RunType) -> tuple[Dag, Run]:
    """Outside any transaction, since it may ask a custom timetable."""
    with store.reading(scope) as tx:
        dag, graph = runnable(tx, dag_id, run_type, order.bundle_version)
    check_conf(graph, order.conf)
    check_note(order.note)
    run_after = _in_utc(order.run_after or utcnow())
    planned = _plan(store.settings, dag, graph, order, run_after)
    named = order.run_id or (planned.run_id if planned and run_type is RunType.MANUAL else None)
    run = Run(
        dag_id=dag_id,
        run_id=_checked(store.settings, named, run_type) if named else _new_id(order, run_type, run_after),
        run_type=run_type,
        version_id=dag.version_id,
        run_after=run_after,
        logical_date=order.logical_date and _in_utc(order.logical_date),
        data_interval_start=planned.start if planned else None,
        data_interval_end=planned.end if planned else None,
        conf=order.conf,
        triggered_by=order.triggered_by,
        triggering_user_name=order.user,
        note=order.note or None,
    )
    return dag, run


def add(tx: Transaction, dag: Dag, run: Run) -> Run:
    # The owner was checked by `prepare`, and the version's key fails the insert if the DAG has been deleted since.
    if not new_runs.add(tx.within(SYSTEM), dag.bring_up_to_date(run)):
        taken = runs.find(tx, RunFilter(run.dag_id, run_ids=[run.run_id]))
        what = repr(run.run_id) if taken else f"for the logical date {run.logical_date}"
        raise Conflict(f"DAG {run.dag_id!r} already has a run {what}")
    inbox.post(tx, RunQueued(run.dag_id))
    action = "materialize_asset" if run.run_type is RunType.ASSET_MATERIALIZATION else "trigger_dag_run"
    events.audit(tx, action, dag.team, dag_id=run.dag_id, run_id=run.run_id)
    return run


def materialize(store: Store, scope: Scope, asset_id: int, order: RunOrder) -> Run:
    """Run the one DAG that produces the asset."""
    with store.reading(scope) as tx:
        producers = assets.producing_dags(tx, asset_id)
    if not producers:
        raise NotFound(f"No DAG produces the asset {asset_id}")
    if len(producers) > 1:
        raise Conflict(
            f"More than one DAG produces the asset {asset_id}: trigger one of {', '.join(sorted(producers))}"
        )
    return trigger(store, scope, producers[0], order, RunType.ASSET_MATERIALIZATION)


def runnable(
    tx: Transaction, dag_id: str, run_type: RunType, bundle_version: str | None = None
) -> tuple[Dag, DagGraph]:
    """The DAG and its graph, by default the latest, if the caller may give it a run of this type."""
    dag = dags.get_to_change(tx, dag_id)
    if dag.has_import_errors:
        raise Invalid(
            f"DAG {dag_id!r} cannot run, because its file has an import error: see `airlane dags list-import-errors`"
        )
    if dag.is_stale:
        raise NotFound(f"DAG {dag_id!r} cannot run, because no file defines it any more")
    if bundle_version is not None:
        dag = bundles.dag_as_of(tx, dag, bundle_version)
    graph = dags.topology(tx, dag.version_id).graph
    if graph.allowed_run_types is not None and run_type not in graph.allowed_run_types:
        raise Invalid(f"DAG {dag_id!r} does not allow {run_type} runs: see its allowed_run_types")
    return dag, graph


def check_conf(graph: DagGraph, conf: Json) -> None:
    if len(conf) > MAX_CONF_BYTES:
        raise Invalid(f"A run's conf holds up to {MAX_CONF_BYTES // 2**20} MiB")
    try:
        values = msgspec.json.decode(conf, type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise Invalid(f"A run's conf must be a JSON object: {error}") from None
    params.resolve(graph.params, values)


def _new_id(order: RunOrder, run_type: RunType, run_after: datetime) -> str:
    # Tasks may trigger many runs for the same time, and only a logical date would tell that they are the same.
    is_operator = run_type is RunType.OPERATOR_TRIGGERED
    suffix = f"_{secrets.token_hex(4)}" if is_operator and order.logical_date is None else ""
    return f"{RunType.MANUAL if is_operator else run_type}__{run_after.isoformat()}{suffix}"


def _checked(settings: Settings, run_id: str, run_type: RunType) -> str:
    if len(run_id) > MAX_RUN_ID_LENGTH:
        raise Invalid(f"A run id holds up to {MAX_RUN_ID_LENGTH} characters")
    if ".." in run_id or "\0" in run_id:
        raise Invalid(f"The run id {run_id!r} names a folder of logs, so it cannot contain '..' or NUL")
    pattern = settings.get("scheduler", "allowed_run_id_pattern").strip()
    if not re.match(pattern, run_id) or run_id.endswith("\n"):
        raise Invalid(f"The run id {run_id!r} does not match [scheduler] allowed_run_id_pattern, {pattern}")
    prefix, separator, _ = run_id.partition("__")
    if run_type is RunType.MANUAL and separator and prefix != run_type and prefix in list(RunType):
        raise Invalid(f"The run id {run_id!r} is reserved for {prefix} runs")
    return run_id


def _plan(settings: Settings, dag: Dag, graph: DagGraph, order: RunOrder, run_after: datetime) -> PlannedRun | None:
    """A run without a logical date has no data interval."""
    start, end = order.data_interval_start, order.data_interval_end
    if (start is None) != (end is None):
        raise Invalid("Give both ends of the data interval, or neither")
    if order.logical_date is None:
        return None
    if start and end:
        if start > end:
            raise Invalid("The data interval ends before it starts")
        return PlannedRun(run_after, _in_utc(start), _in_utc(end))
    # As in Airflow, a task's or a command's logical date only labels the run, while the API's also places its interval.
    moment = run_after if order.triggered_by in ("operator", "cli") else _in_utc(order.logical_date)
    return schedules.plan(settings, dag.team, graph.schedule, ManualRun(moment))[0]


def _in_utc(moment: datetime) -> datetime:
    try:
        return datetime.combine((utc := moment.astimezone(UTC)).date(), utc.time(), UTC)
    except OverflowError:
        raise Invalid(f"{moment} is outside the calendar") from None

"""One run."""

from datetime import datetime
from typing import Any, NamedTuple

from airlane.auth.roles import Resource
from airlane.model.runs import Run
from airlane.model.states import ACTIVE, TaskState
from airlane.model.topology import Topology
from airlane.model.values import utcnow
from airlane.operations import why
from airlane.store import dags, runs
from airlane.store.listing import asset_events, instances
from airlane.store.listing import runs as listed
from airlane.store.listing.base import Query
from airlane.store.transaction import Transaction
from airlane.ui.pages.dag import DAG, task_diagram
from airlane.ui.pages.dags import states_asked
from airlane.ui.rendering import View
from airlane.ui.routing import Pages
from airlane.ui.visit import Visit

page = Pages(Resource.DAG)

RUN = f"{DAG}/runs/{{run_id}}"
TASKS_SHOWN = 200
FAILURES_SHOWN = 5


class Timeline(NamedTuple):
    """The span of a Gantt chart."""

    start: datetime
    seconds: float

    def at(self, moment: datetime) -> float:
        """In percent."""
        return round(100 * (moment - self.start).total_seconds() / self.seconds, 2)


@page(RUN)
def gantt(visit: Visit, dag_id: str, run_id: str) -> View:
    with visit.reading() as tx:
        about = _about_run(tx, dag_id, run_id)
        return View("run/gantt", **about, **chart(visit, tx, about["topology"], dag_id=dag_id, run_id=run_id))


@page(f"{RUN}/graph")
def graph(visit: Visit, dag_id: str, run_id: str) -> View:
    with visit.reading() as tx:
        about = _about_run(tx, dag_id, run_id)
        return View("run/graph", **about, diagram=task_diagram(visit, tx, about["topology"], (about["key"], run_id)))


@page(f"{RUN}/details")
def details(visit: Visit, dag_id: str, run_id: str) -> View:
    with visit.reading() as tx:
        about = _about_run(tx, dag_id, run_id)
        query = visit.query("-timestamp", consumed_by=about["key"])
        events = asset_events.LISTING.page(tx, query).rows if visit.may("GET", "ASSET") else []
    return View("run/details", **about, events=events)


def chart(visit: Visit, tx: Transaction, topology: Topology, **which: Any) -> dict[str, Any]:
    """A Gantt chart of these instances: those that started first, by default in the order of the graph."""
    query = visit.query("start_date", "task_id", "map_index", limit=TASKS_SHOWN, **which)
    found = instances.LISTING.page(
        tx, query.where(state=states_asked(visit), task_display_name_pattern=visit.text("q"))
    )
    if not visit.text("sort"):
        found.rows.sort(key=lambda it: (topology.position.get(it.task_id, len(topology.order)), it.map_index))
    now, started = utcnow(), [it for it in found.rows if it.start_date]
    start = min((moment for it in started for moment in (it.scheduled_when, it.start_date) if moment), default=now)
    end = max((it.end_date or now for it in started), default=now)
    return {"found": found, "size": TASKS_SHOWN, "timeline": Timeline(start, max((end - start).total_seconds(), 0.001))}


def is_outdated(tx: Transaction, run: Run) -> bool:
    """Whether it may matter which code a cleared task runs. A bundle's other files change without a new DAG version."""
    return bool(run.bundle_version) or run.version_id != dags.get(tx, run.dag_id).version_id


def _about_run(tx: Transaction, dag_id: str, run_id: str) -> dict[str, Any]:
    run = runs.get(tx, dag_id, run_id)
    failed = Query(filters={"dag_id": dag_id, "run_id": run_id, "state": [TaskState.FAILED]}, limit=FAILURES_SHOWN)
    findings = why.explain(tx, dag_id, run_id) if run.state in ACTIVE else []
    return {
        "key": run.id,
        "run": listed.LISTING.one(tx, ids=[run.id]),
        "topology": dags.topology(tx, run.version_id),
        "is_outdated": is_outdated(tx, run),
        "failed": instances.LISTING.page(tx, failed),
        # What merely follows from another task's wait would bury the cause.
        "findings": [it for it in findings if it.code not in ("upstream", "ended", "running", "starting")],
    }

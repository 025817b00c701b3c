"""Lists over all DAGs."""

import re
from datetime import timedelta
from typing import Any

from airlane.auth.roles import Resource
from airlane.config.bundles import bundles
from airlane.model.states import RunState, TaskState
from airlane.store.listing import dags, import_errors, instances, overview, questions, runs
from airlane.store.listing.base import Listing, Query
from airlane.store.listing.filters import ANY
from airlane.store.listing.import_errors import ImportFailure
from airlane.ui.rendering import View
from airlane.ui.routing import Pages
from airlane.ui.states import LABELS
from airlane.ui.visit import Visit

page = Pages(Resource.DAG)

RECENT_RUNS = 14
MOST_TAGS = 200
FILTERS: dict[str, dict[str, object]] = {
    "failed": {"last_dag_run_state": RunState.FAILED},
    "running": {"dag_run_state": [RunState.RUNNING, RunState.QUEUED]},
    "active": {"paused": False},
    "paused": {"paused": True},
}


@page("/dags")
def all_dags(visit: Visit) -> View:
    query = visit.query(
        "dag_id", dag_id_pattern=visit.text("q"), tags=[tag for tag in visit.args.getlist("tags") if tag]
    )
    with visit.browsing() as tx:
        found = dags.LISTING.page(tx, query.where(**FILTERS.get(visit.choice("show", *FILTERS) or "", {})))
        return View(
            "dags",
            found=found,
            recent=overview.recent_runs(tx, [it.dag_id for it in found.rows], RECENT_RUNS),
            tags=dags.TAGS.page(tx, Query(limit=MOST_TAGS)).rows,
            broken=import_errors.LISTING.page(tx, Query(limit=1)).total,
        )


@page("/import_errors")
def broken_files(visit: Visit) -> View:
    with visit.browsing() as tx:
        found = import_errors.LISTING.page(tx, visit.query("filename"))
    owners = {bundle.name: bundle.team for bundle in bundles(visit.settings)}
    return View("import_errors", found=found, owners=owners, line_of=_line_of)


@page("/dag_runs")
def all_runs(visit: Visit) -> View:
    return _history(visit, "runs", runs.LISTING, runs_query(visit, "-id"))


@page("/task_instances")
def all_instances(visit: Visit) -> View:
    query = visit.query("-id", state=states_asked(visit), task_display_name_pattern=visit.text("q"))
    return _history(visit, "instances", instances.LISTING, query)


@page("/required_actions")
def all_questions(visit: Visit) -> View:
    with visit.browsing() as tx:
        query = visit.query("created_at", of_dag=ANY, state=[TaskState.AWAITING_INPUT])
        return View("questions", found=questions.LISTING.page(tx, query))


def runs_query(visit: Visit, order: str) -> Query:
    day = visit.date("day")
    query = visit.query(order, state=visit.choices("state", *RunState), run_id_pattern=visit.text("q"))
    return query.where(run_after_gte=day, run_after_lt=day and day + timedelta(days=1))


def states_asked(visit: Visit) -> list[str]:
    return visit.choices("state", *LABELS)


def _history(visit: Visit, template: str, listing: Listing[Any], query: Query) -> View:
    """Sorting all of it can keep the database busy, so a sorted page is not live."""
    with visit.browsing() as tx:
        found = listing.window(tx, query.where(dag_id_pattern=visit.text("dag")))
    return View(template, live=not visit.text("sort"), found=found)


def _line_of(failure: ImportFailure) -> str | None:
    """The last line of the file itself that the traceback names."""
    numbers: list[str] = re.findall(rf'{re.escape(failure.filename)}", line (\d+)', failure.stack_trace)
    return numbers[-1] if numbers else None

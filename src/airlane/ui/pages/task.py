"""One task: in one run, or over all."""

from typing import Any

import msgspec

from airlane.api import log_sources
from airlane.api.routes.tasks import get_extra_links
from airlane.auth.roles import Resource
from airlane.model.errors import Invalid, NotFound
from airlane.model.requests import XComAddress
from airlane.model.states import FINISHED, TaskState
from airlane.model.values import UNMAPPED
from airlane.operations import why
from airlane.operations.selection import members
from airlane.store import dags, hitl, runs, xcoms
from airlane.store.listing import instances, questions, tries
from airlane.store.listing import xcoms as listed_xcoms
from airlane.store.listing.values import as_json
from airlane.store.transaction import Transaction
from airlane.ui import log_window
from airlane.ui.formats import LONGEST_VALUE
from airlane.ui.pages.dag import DAG, about_dag
from airlane.ui.pages.run import RUN, chart, is_outdated
from airlane.ui.rendering import View
from airlane.ui.routing import Pages
from airlane.ui.visit import Visit

page = Pages(Resource.DAG)

TASK = f"{RUN}/tasks/{{task_id}}"
WENT_WRONG = (TaskState.FAILED, TaskState.UP_FOR_RETRY)


def _both(tab: str) -> list[str]:
    return [f"{TASK}{tab}", f"{TASK}/mapped/{{map_index:int}}{tab}"]


@page(f"{DAG}/tasks/{{task_id}}")
def history(visit: Visit, dag_id: str, task_id: str) -> View:
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        found = instances.LISTING.window(tx, visit.query("-run_after", dag_id=dag_id, task_id=task_id))
    if (task := about["topology"].tasks.get(task_id)) is None and not found.total:
        raise NotFound(f"DAG {dag_id!r} has no task {task_id!r}")
    return View("task/history", **about, task_id=task_id, task=task, found=found)


@page(f"{RUN}/tasks/group/{{group_id}}")
def group(visit: Visit, dag_id: str, run_id: str, group_id: str) -> View:
    with visit.reading() as tx:
        if not (task_ids := members(dags.topology(tx, runs.get(tx, dag_id, run_id).version_id), group_id)):
            raise NotFound(f"DAG {dag_id!r} has no task group {group_id!r}")
        return _several(visit, tx, group_id, dag_id=dag_id, run_id=run_id, task_ids=task_ids)


@page(*_both(""))
def log(visit: Visit, dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> View:
    which: dict[str, Any] = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id}
    with visit.reading() as tx:
        if map_index == UNMAPPED and not instances.LISTING.find(tx, **which, is_mapped=False):
            return _several(visit, tx, None, **which)
        about = _about_task(visit, tx, dag_id, run_id, task_id, map_index)
        attempts = tries.find(tx, **which, map_index=map_index)
        number = visit.number("try_number", attempts[-1].try_number)
        if (shown := next((it for it in reversed(attempts) if it.try_number == number), None)) is None:
            raise NotFound(f"Task {task_id!r} has no try {number}")
        ran = next(it for it in attempts if it.try_number == number)  # a cleared instance keeps its last number
        places = log_sources.sources(tx, ran)
    wanted, level = visit.text("q") or "", visit.choice("level", *log_window.FROM_LEVEL)
    is_search, start = bool(wanted or level), visit.number("at", None, log_window.LAST_OFFSET)
    try:
        read, _ = log_sources.first_page(places, 0, 1)
        window = end = log_window.stretch(read)
        if is_search:
            window = log_window.search(read, wanted, start or 0, level)
        elif start is not None:
            window = log_window.stretch(read, start)
    except NotFound as missing:
        window = end = log_window.LogWindow([], absence=str(missing))
    error = (log_window.last_error(end.lines) or shown.state_reason) if shown.state in WENT_WRONG else None
    return View("task/log", **about, live=not is_search, tries=attempts, shown=shown, window=window, error=error)


@page(*_both("/xcom"))
def its_xcoms(visit: Visit, dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> View:
    with visit.reading() as tx:
        about = _about_task(visit, tx, dag_id, run_id, task_id, map_index)
        query = visit.query("key", dag_id=dag_id, run_id=run_id, task_id=task_id, map_index=map_index)
        found = listed_xcoms.LISTING.page(tx, query)
        addresses = (XComAddress(dag_id, run_id, task_id, it.key, map_index) for it in found.rows)
        values = {at.key: as_json(xcoms.get(tx, at)) for at in addresses}
    editable = {  # a browser would resolve a key of dots to the address of the task
        key: bytes(value).decode() for key, value in values.items() if len(value) <= LONGEST_VALUE and key.strip(".")
    }
    is_live = about["ti"].state not in FINISHED
    return View("task/xcoms", **about, live=is_live, found=found, values=values, editable=editable)


@page(*_both("/details"))
def details(visit: Visit, dag_id: str, run_id: str, task_id: str, map_index: int = UNMAPPED) -> View:
    with visit.reading() as tx:
        about = _about_task(visit, tx, dag_id, run_id, task_id, map_index)
    try:
        fields = msgspec.json.decode(about["ti"].rendered_fields, type=dict[str, msgspec.Raw])
    except msgspec.DecodeError:  # the task wrote them, so they can be anything
        fields = {"fields": about["ti"].rendered_fields}
    return View("task/details", **about, fields=fields)


def _several(visit: Visit, tx: Transaction, group_id: str | None, **which: Any) -> View:
    """A group, or all indexes of a mapped task."""
    first, run = instances.LISTING.one(tx, **which), runs.get(tx, which["dag_id"], which["run_id"])
    drawn = chart(visit, tx, dags.topology(tx, run.version_id), **which)
    return View("task/several", **drawn, ti=first, group=group_id, is_outdated=is_outdated(tx, run))


def _about_task(
    visit: Visit, tx: Transaction, dag_id: str, run_id: str, task_id: str, map_index: int
) -> dict[str, Any]:
    if map_index >= 2**31:
        raise Invalid(f"{map_index} is not a map index")
    ti = instances.LISTING.one(tx, dag_id=dag_id, run_id=run_id, task_id=task_id, map_index=[map_index])
    is_waiting = ti.state not in FINISHED and ti.state not in (TaskState.RUNNING, TaskState.AWAITING_INPUT)
    asked = hitl.find(tx, ti.id)
    task = dags.topology(tx, ti.dag_version.id).tasks.get(task_id)
    links = get_extra_links(visit, dag_id, run_id, task_id, map_index).extra_links if task and task.extra_links else {}
    return {
        "ti": ti,
        "task": task,
        "is_outdated": is_outdated(tx, runs.get(tx, dag_id, run_id)),
        "links": links,
        "findings": why.explain(tx, dag_id, run_id, task_id, map_index) if is_waiting else [],
        "question": asked and questions.asked_by(ti, asked),
    }

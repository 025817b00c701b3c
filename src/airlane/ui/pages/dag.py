"""One DAG."""

import calendar
import json
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from airlane.auth.roles import Resource
from airlane.model.topology import Topology
from airlane.model.values import utcnow
from airlane.operations.why.dags import next_run, obstacles
from airlane.store import dags as stored
from airlane.store import runs as stored_runs
from airlane.store.listing import backfills, dags, definitions, events, import_errors, overview, runs, versions
from airlane.store.listing.base import Query
from airlane.store.transaction import Transaction
from airlane.ui import diagram, grid, markup, states
from airlane.ui.outline import outline, toggled
from airlane.ui.pages.dags import runs_query
from airlane.ui.rendering import View
from airlane.ui.routing import Pages
from airlane.ui.visit import Visit

page = Pages(Resource.DAG)

DAG = "/dags/{dag_id}"
RUNS_SHOWN = 50
MOST_VERSIONS = 200


@page(DAG)
def grid_of_runs(visit: Visit, dag_id: str) -> View:
    opened = visit.args.getlist("open")
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        marks = overview.runs(tx, dag_id, RUNS_SHOWN, visit.number("offset", 0))
        found = overview.task_states(tx, [run.id for run in marks])
    drawn = grid.draw(outline(about["topology"], opened), [states.by_task(found[run.id]) for run in marks])
    return View("dag/grid", **about, runs=marks, size=RUNS_SHOWN, grid=drawn, toggled=partial(toggled, opened))


@page(f"{DAG}/graph")
def graph(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        run = next(iter(overview.runs(tx, dag_id, 1)), None)
        drawn = task_diagram(visit, tx, about["topology"], run and (run.id, run.run_id))
    return View("dag/graph", **about, run=run, diagram=drawn)


@page(f"{DAG}/runs")
def its_runs(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        found = runs.LISTING.window(tx, runs_query(visit, "-run_after").where(dag_id=dag_id))
    return View("dag/runs", **about, found=found)


@page(f"{DAG}/durations")
def durations(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        about, marks = about_dag(tx, dag_id), overview.runs(tx, dag_id, RUNS_SHOWN)
        slowest = overview.slowest_tasks(tx, [run.id for run in marks], 20)
    return View("dag/durations", **about, live=False, runs=marks, slowest=slowest)


@page(f"{DAG}/calendar")
def month(visit: Visit, dag_id: str) -> View:
    first = (visit.date("month") or utcnow().astimezone(visit.zone)).date().replace(day=1)
    weeks = calendar.Calendar().monthdatescalendar(first.year, first.month)
    start = datetime.combine(weeks[0][0], datetime.min.time(), visit.zone)
    days: defaultdict[date, Counter[str]] = defaultdict(Counter)
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        for run_after, state in overview.run_states(tx, dag_id, start, start + timedelta(weeks=len(weeks))):
            days[run_after.astimezone(visit.zone).date()][state] += 1
    around = [(first + timedelta(days=step)).replace(day=1) for step in (-1, 31)]
    return View("dag/calendar", **about, live=False, first=first, weeks=weeks, days=days, around=around)


@page(f"{DAG}/code")
def code(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        newest = Query(filters={"dag_id": dag_id}, order_by=["-version_number"], limit=MOST_VERSIONS)
        known = versions.LISTING.page(tx, newest).rows
        run = stored_runs.get(tx, dag_id, run_id) if (run_id := visit.text("run_id")) else None
        version_id = run.version_id if run else versions.id_of(tx, dag_id, visit.number("version_number", None))
        shown = versions.SOURCES.one(tx, version_id=version_id)
        number = visit.number("against", None)
        base = None if number is None else versions.SOURCES.one(tx, version_id=versions.id_of(tx, dag_id, number))
    lines = list(markup.difference(base.content, shown.content)) if base else markup.source(shown.content)
    return View("dag/code", **about, live=False, versions=known, shown=shown, base=base, lines=lines)


@page(f"{DAG}/details")
def details(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        return View("dag/details", **about_dag(tx, dag_id), warnings=import_errors.WARNINGS.find(tx, dag_id=dag_id))


@page(f"{DAG}/events")
def its_events(visit: Visit, dag_id: str) -> View:
    query = visit.query("-when", dag_id=dag_id, run_id=visit.text("run_id"), task_id=visit.text("task_id"))
    with visit.reading() as tx:
        return View("dag/events", **about_dag(tx, dag_id), found=events.LISTING.window(tx, query))


@page(f"{DAG}/backfills")
def its_backfills(visit: Visit, dag_id: str) -> View:
    with visit.reading() as tx:
        about = about_dag(tx, dag_id)
        return View("dag/backfills", **about, found=backfills.LISTING.page(tx, visit.query("-id", dag_id=dag_id)))


@page(f"{DAG}/trigger")
def trigger(visit: Visit, dag_id: str) -> View:
    """With `like`, it starts from that run's configuration."""
    with visit.reading() as tx:
        about, like = about_dag(tx, dag_id), visit.text("like")
        conf = json.loads(bytes(runs.LISTING.one(tx, dag_id=dag_id, run_id=like).conf)) if like else {}
    params = definitions.params(about["topology"].graph.params, None)
    for name, param in params.items():
        param.value = conf.pop(name, param.value)
    return View("dag/trigger", **about, live=False, params=params, conf=json.dumps(conf, indent=2) if conf else None)


def about_dag(tx: Transaction, dag_id: str) -> dict[str, Any]:
    """What the head of every page of a DAG shows."""
    found = stored.get(tx, dag_id)
    topology = stored.topology(tx, found.version_id)
    return {
        "dag": dags.LISTING.one(tx, dag_id=dag_id),
        "topology": topology,
        "obstacles": list(obstacles(tx, found)),
        "outlook": list(next_run(tx, found, topology.graph)),
    }


def task_diagram(visit: Visit, tx: Transaction, topology: Topology, run: tuple[int, str] | None) -> diagram.Diagram:
    """With the states of a run, which is given by its key and its id."""
    dag_id, opened = topology.graph.dag_id, visit.args.getlist("open")
    found = states.by_task(overview.task_states(tx, [run[0]])[run[0]]) if run else {}
    entries = [entry for entry in outline(topology, opened) if not entry.is_open]
    boxes = []
    for entry in entries:
        state = states.foremost(found, entry.task_ids) or states.NONE
        of_run = ("runs", run[1]) if run and entry.id in found else ()
        href = visit.link("dags", dag_id, *of_run, "tasks", entry.id)
        if entry.is_group:
            href = visit.here(open=toggled(opened, entry.id))
        group = None if entry.is_group else topology.tasks[entry.id].group
        detail = " · ".join(filter(None, (group, entry.detail, "mapped" * entry.is_mapped)))
        boxes.append(diagram.Box(entry.label, detail, href, state, entry.is_group or entry.is_mapped))
    box_of = {task_id: number for number, entry in enumerate(entries) for task_id in entry.task_ids}
    edges = ((box_of[parent], box_of[task_id]) for task_id, parents in topology.upstream.items() for parent in parents)
    labels = {(box_of[a], box_of[b]): text for a, b, text in topology.graph.edge_labels if a in box_of and b in box_of}
    return diagram.draw(boxes, edges, labels)

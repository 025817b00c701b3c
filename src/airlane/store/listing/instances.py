"""Task instances."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import String, case, cast, func, select

from airlane.model.runs import Instance
from airlane.model.states import TaskState
from airlane.store.listing import filters, jobs, runs, tries
from airlane.store.listing.base import Listing, Rows, grouped, named, record
from airlane.store.listing.filters import (
    Asked,
    Condition,
    Filter,
    Number,
    among,
    between,
    between_or_now,
    search,
    through,
)
from airlane.store.listing.functions import RARE, Leading, Likelihood, Unindexed
from airlane.store.listing.values import as_json
from airlane.store.schema.coordination import trigger
from airlane.store.schema.dags import dag_version, task_name
from airlane.store.schema.runs import dag_run, task_instance
from airlane.store.transaction import Transaction, by_scope

ti = task_instance.c

MAX_IDS = 1000
FEW_IDS = 20
_RUN_KEY = dag_run.c.id.label("run_key")
TASK_NAME = func.coalesce(ti.display_name, ti.task_id)
INDEX_NAME = func.coalesce(ti.rendered_map_index, case((ti.map_index >= 0, cast(ti.map_index, String))))


class Trigger(Struct):
    id: int
    classpath: str
    created_date: datetime
    queue: str | None
    triggerer_id: int | None
    kwargs: str = "{}"  # they may hold credentials


class TaskInstance(tries.Try):
    logical_date: datetime | None
    run_after: datetime
    rendered_map_index: str | None
    rendered_fields: Any
    in_loop: bool = False
    trigger: Trigger | None = None
    triggerer_job: jobs.Job | None = None
    team_name: str | None = None


_OWN = [*dag_run.c["logical_date", "run_after"], *ti["rendered_map_index", "rendered_fields"]]
_source = by_scope(lambda tx: tries.source(tx, task_instance, *_OWN))


def _present(tx: Transaction, rows: Rows) -> list[TaskInstance]:
    found = []
    for it, team_name in tries.present(tx, rows, TaskInstance, len(_OWN)):
        # A cleared instance keeps its last fields, which ExternalTaskMarkers need, but they are not the next try's.
        it.team_name, it.rendered_fields = team_name, as_json(it.rendered_fields if it.scheduled_when else None)
        it.rendered_map_index = it.rendered_map_index or (str(it.map_index) if it.map_index >= 0 else None)
        found.append(it)
    if deferred := {it.id: it for it in found if it.state is TaskState.DEFERRED}:
        _add_triggers(tx, deferred)
    return found


def _add_triggers(tx: Transaction, deferred: dict[str, TaskInstance]) -> None:
    query = tx.select(trigger, *trigger.c["id", "classpath", "created_date", "queue", "triggerer_id", "try_id"])
    hosts = {job.id: job for job in jobs.LISTING.find(tx, job_type="TriggererJob", job_state="running")}
    for try_id, rows in grouped(tx, query, trigger.c.try_id, deferred).items():
        for row in rows:
            deferred[try_id].trigger = record(Trigger, row)
            deferred[try_id].triggerer_job = hosts.get(row.triggerer_id)


def _among_tasks(name: str, of_instances: Filter) -> Filter:
    """Find the tasks with such a name first, since an id is far quicker to compare than a pattern."""
    of_tasks = search("task_display_name", task_name.c.name)[name]

    def where(pattern: str, asked: Asked) -> Condition:
        tx, exact = asked.tx, of_instances.where(pattern, asked)
        matches, tasks = of_tasks.where(pattern, asked), tx.select(task_name, task_name.c.task_id)
        ids = tx.execute(tasks.where(matches).distinct().limit(MAX_IDS)).scalars().all()
        if len(ids) == MAX_IDS:
            return exact
        has_other_names = tx.execute(tasks.where(task_name.c.task_id.in_(ids), ~matches).limit(1)).first()
        # In each run of a team, SQLite would seek every id, which costs more than reading through the run.
        task_id = Unindexed(ti.task_id) if len(ids) > FEW_IDS and tx.scope.reads is not None else ti.task_id
        return task_id.in_(ids) & exact if has_other_names else task_id.in_(ids)

    return Filter(str, where)


def _is_of_task(task_id: str, asked: Asked) -> Condition:
    """Within a DAG, it pays to seek the task in each run, since any number of other DAGs may have one of that id."""
    is_it, dag_id = Likelihood(ti.task_id == task_id, RARE), asked.filters.get("dag_id", asked.filters.get("of_dag"))
    return is_it if dag_id in (None, filters.ANY) else is_it & Leading(dag_run.c.dag_id == dag_id)


def of(tx: Transaction, instances: Sequence[Instance]) -> list[TaskInstance]:
    """Those that an operation returned, in its order, as they are stored now."""
    query = _source(tx).add_columns(_RUN_KEY).where(ti.task_id.in_({it.task_id for it in instances}))
    if len(indexes := {it.map_index for it in instances}) <= MAX_IDS:  # or one index would cost as much as its mapping
        query = query.where(ti.map_index.in_(indexes))
    by_run = grouped(tx, query, _RUN_KEY, [it.dag_run_id for it in instances])
    stored = {(row.run_key, row.task_id, row.map_index): row for rows in by_run.values() for row in rows}
    keys = ((it.dag_run_id, it.task_id, it.map_index) for it in instances)
    return _present(tx, [stored[key] for key in keys if key in stored])


LISTING = Listing(
    noun="task instance",
    source=_source,
    present=_present,
    key=[ti.id],
    table=task_instance,
    orders={
        **named(*ti["id", "state", "start_date", "end_date", "map_index", "try_number", "operator", "task_id"]),
        **named(*dag_run.c["logical_date", "run_after", "data_interval_start", "data_interval_end"]),
        "duration": ti.duration,
        "rendered_map_index": INDEX_NAME,
    },
    indexed={*ti["id", "map_index", "start_date", "end_date", "duration"]},
    default_order=["map_index"],
    hints=dict.fromkeys(dag_run.c["logical_date", "run_after"], Likelihood(dag_run.c.clear_number >= 0, 0.01)),
    filters={
        **runs.DATES,
        **between_or_now("start_date", ti.start_date),
        **between_or_now("end_date", ti.end_date),
        **between("updated_at", ti.updated_at),
        **between("duration", ti.duration, float),
        **{name: _among_tasks(name, it) for name, it in search("task_display_name", TASK_NAME).items()},
        **search("dag_id", dag_run.c.dag_id),
        **search("run_id", dag_run.c.run_id),
        **search("pool_name", ti.pool),
        **search("queue_name", ti.queue),
        **search("operator_name", func.coalesce(ti.operator_name, ti.operator)),
        **search("rendered_map_index", INDEX_NAME),
        **{name: filters.among_few(ti[name]) for name in ("pool", "queue")},
        **{name: among(ti[name]) for name in ("executor", "operator")},
        **filters.unsupported("loops", "loop_id", "iteration"),
        "task_id": Filter(str, _is_of_task),
        "state": filters.states(ti.state),
        "try_number": among(ti.try_number, Number),
        "map_index": among(ti.map_index, Number),
        "version_number": through(ti.version_id, select(dag_version.c.id), among(dag_version.c.version_number, Number)),
        "teams": filters.teams_of(dag_run.c.dag_id),
    },
    lookups={
        **runs.IDENTITY,
        "ids": among(ti.id),
        "dag_ids": among(dag_run.c.dag_id),
        "dag_run_ids": among(dag_run.c.run_id),
        "task_ids": among(ti.task_id),
        "is_mapped": filters.whether(ti.map_index >= 0),
    },
)

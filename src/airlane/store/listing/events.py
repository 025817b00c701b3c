"""The event log."""

from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import and_, bindparam, func, select

from airlane.model.values import Moment
from airlane.store.listing.base import Listing, Statement, each, named, team_name
from airlane.store.listing.dags import DISPLAY_NAME
from airlane.store.listing.filters import Asked, Column, Condition, Filter, Number, among, equal, search
from airlane.store.schema.coordination import log
from airlane.store.schema.dags import dag
from airlane.store.schema.runs import dag_run, task_instance
from airlane.store.transaction import Transaction

ti = task_instance.c


class EventLog(Struct):
    event_log_id: int
    when: datetime
    task_instance_id: str | None
    dag_id: str | None
    task_id: str | None
    run_id: str | None
    map_index: int | None
    try_number: int | None
    event: str
    logical_date: datetime | None
    owner: str | None
    owner_display_name: str | None
    extra: str | None
    dag_display_name: str | None
    task_display_name: str | None
    team_name: str | None


_SHOWN = log.c["dag_id", "task_id", "run_id", "map_index", "try_number", "event", "logical_date", "owner", "extra"]
_RENAMED = {"event_log_id": log.c.id, "when": log.c.dttm, "owner_display_name": log.c.owner}
_SEARCHED = named(*log.c["dag_id", "task_id", "run_id", "owner", "event"])


def _of_instance(column: Column, *conditions: Condition) -> Column:
    """Not a join, for which PostgreSQL may read a whole run's instances for each event."""
    of_run = dag_run.c.dag_id == dag.c.dag_id, dag_run.c.run_id == log.c.run_id
    of_task = ti.task_id == log.c.task_id, ti.map_index == log.c.map_index
    return select(column).join_from(dag_run, task_instance).where(*of_run, *of_task, *conditions).scalar_subquery()


_TRY_ID = _of_instance(ti.id, ti.try_number == log.c.try_number).label("task_instance_id")
_TASK_NAME = func.coalesce(_of_instance(ti.display_name), log.c.task_id).label("task_display_name")


def _source(tx: Transaction) -> Statement:
    renamed = (column.label(name) for name, column in _RENAMED.items())
    query = tx.select(log, *_SHOWN, *renamed, _TRY_ID, DISPLAY_NAME, _TASK_NAME, team_name(log.c.team))
    return query.outerjoin(dag, (dag.c.dag_id == log.c.dag_id) & (dag.c.team == log.c.team))  # ids may change hands


def _by_kind(inner: Filter) -> Filter:
    """Step through the few kinds in the index and try it on each, rather than on every event of the log."""

    def where(value: Any, asked: Asked) -> Condition:
        first = select(log.c.event, inner.where(value, asked)).order_by(log.c.event).limit(1)
        following, kinds = first.where(log.c.event > bindparam("last")), {"": False}
        while row := asked.tx.execute(following, {"last": next(reversed(kinds))}).first():
            kinds[row[0]] = row[1]
        return log.c.event.in_([kind for kind, matches in kinds.items() if matches])

    return inner._replace(where=where)


def _is_of_try(try_id: str, _: Asked) -> Condition:
    names = ("dag_id", "run_id", "task_id", "map_index", "try_number")
    its = (log.c[name] == select(ti[name]).where(ti.id == try_id).scalar_subquery() for name in names)
    return and_(dag.c.dag_id.is_not(None), *its)


LISTING = Listing(
    noun="event",
    source=_source,
    present=each(EventLog),
    key=[log.c.id],
    table=log,
    indexed={log.c.id},
    # Ids grow with time, and unlike the times they have an index.
    orders=named(log.c.id, *_SHOWN) | _RENAMED | dict.fromkeys(("when", "dttm"), log.c.id),
    filters={
        **{name: equal(column) for name, column in _SEARCHED.items()},
        **{key: found for name, column in _SEARCHED.items() for key, found in search(name, column).items()},
        **{name: _by_kind(it) for name, it in search("event", log.c.event).items()},
        **search("owner_display_name", log.c.owner),
        "map_index": equal(log.c.map_index, Number),
        "try_number": equal(log.c.try_number, Number),
        "task_instance_id": Filter(str, _is_of_try),
        "included_events": among(log.c.event),
        "excluded_events": _by_kind(Filter(list[str], lambda names, _: log.c.event.not_in(names))),
        "before": Filter(Moment, lambda moment, _: log.c.dttm < moment),
        "after": Filter(Moment, lambda moment, _: log.c.dttm > moment),
        "teams": among(log.c.team),
    },
    lookups={"id": equal(log.c.id)},
)

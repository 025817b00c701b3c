"""Values that tasks pass to each other."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import bindparam, func, or_

from airlane.model.requests import XComAddress
from airlane.model.runs import Instance
from airlane.model.values import Json, utcnow
from airlane.store.runs import LATEST_FIRST
from airlane.store.schema.runs import dag_run, xcom
from airlane.store.transaction import Statement, Transaction, by_scope

_OF_INSTANCE = ("dag_run_id", "dag_id", "run_id", "task_id", "map_index")
_AT = {name: bindparam(name, type_=xcom.c[name].type) for name in XComAddress.__struct_fields__}
_IS_AT = {name: xcom.c[name] == value for name, value in _AT.items()}
# Every task of a large mapping asks one of these.
_timestamp = by_scope(lambda tx: tx.select(xcom, xcom.c.timestamp).where(*_IS_AT.values()))
_value = by_scope(lambda tx: _of_task(tx, False, xcom.c.value).where(_IS_AT["map_index"]))
_count = by_scope(lambda tx: _of_task(tx, False, func.count()))
_page = by_scope(lambda tx: _paged(tx, False))
_latest = by_scope(
    lambda tx: _of_task(tx, True, xcom.c.value).where(_IS_AT["map_index"]).order_by(*LATEST_FIRST).limit(1)
)


def put(tx: Transaction, pushes: Iterable[tuple[Instance, Mapping[str, Json]]]) -> None:
    now = utcnow()
    rows = [
        {name: getattr(instance, name) for name in _OF_INSTANCE} | {"key": key, "value": value, "timestamp": now}
        for instance, values in pushes
        for key, value in values.items()
    ]
    tx.upsert(xcom, rows)


def clear(tx: Transaction, instances: Sequence[Instance]) -> None:
    if instances:
        key = ("dag_run_id", "task_id", "map_index")
        statement = tx.delete(xcom).where(*(xcom.c[name] == bindparam(name) for name in key))
        tx.execute(statement, [{name: getattr(instance, name) for name in key} for instance in instances])


def get(tx: Transaction, at: XComAddress, include_prior_dates: bool = False) -> Json | None:
    query = _latest(tx) if include_prior_dates else _value(tx)
    return tx.execute(query, asdict(at)).scalar()


def of_run(tx: Transaction, dag_run_id: int) -> dict[tuple[str, int], dict[str, Json]]:
    """By task and map index, then by key."""
    found: dict[tuple[str, int], dict[str, Json]] = {}
    for row in tx.execute(tx.select(xcom).where(xcom.c.dag_run_id == dag_run_id)):
        found.setdefault((row.task_id, row.map_index), {})[row.key] = row.value
    return found


def written_at(tx: Transaction, at: XComAddress) -> datetime | None:
    """It tells one value from the next without reading either."""
    return tx.execute(_timestamp(tx), asdict(at)).scalar()


def count(tx: Transaction, at: XComAddress, include_prior_dates: bool) -> int:
    """Over all map indexes."""
    query = _of_task(tx, True, func.count()) if include_prior_dates else _count(tx)
    return int(tx.execute(query, asdict(at)).scalar_one())


def page(tx: Transaction, at: XComAddress, include_prior_dates: bool, offset: int, limit: int) -> list[Json]:
    """Over all map indexes, in their order. Of one index, the earliest run's comes first."""
    query = _paged(tx, True).order_by(dag_run.c.logical_date) if include_prior_dates else _page(tx)
    return list(tx.execute(query, asdict(at) | {"offset": offset, "limit": limit}).scalars())


def _paged(tx: Transaction, include_prior_dates: bool) -> Statement:
    query = _of_task(tx, include_prior_dates, xcom.c.value).order_by(xcom.c.map_index)
    return query.offset(bindparam("offset")).limit(bindparam("limit"))


def remove(tx: Transaction, at: XComAddress) -> None:
    tx.execute(tx.delete(xcom).where(*_IS_AT.values()), asdict(at))


def _of_task(tx: Transaction, include_prior_dates: bool, column: Any) -> Statement:
    query = tx.select(xcom, column).where(_IS_AT["dag_id"], _IS_AT["task_id"], _IS_AT["key"])
    if not include_prior_dates:  # without a join, a page of a large mapping needs no sorting
        return query.where(_IS_AT["run_id"])
    of_dag, is_it = (dag_run.c[name] == _AT[name] for name in ("dag_id", "run_id"))
    its_date = tx.select(dag_run, dag_run.c.logical_date).where(of_dag, is_it).correlate(None).scalar_subquery()
    return query.join(dag_run).where(of_dag, or_(is_it, dag_run.c.logical_date < its_date))

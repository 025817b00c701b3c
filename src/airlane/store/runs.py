"""Read and write runs."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, bindparam

from airlane.model.errors import NotFound
from airlane.model.runs import Run
from airlane.model.states import RunState
from airlane.model.values import utcnow
from airlane.store.schema.runs import dag_run
from airlane.store.transaction import Transaction, among, by_scope, columns

RUN = columns(dag_run, Run)
LATEST_FIRST = (dag_run.c.logical_date.desc().nulls_last(), dag_run.c.id.desc())
_CODE = ("version_id", "bundle_version", "bundle_file")
_CHANGING = (*_CODE, "state", "backfill_id", "clear_number", "queued_at", "start_date", "end_date")
_by_ids = by_scope(lambda tx: tx.select(dag_run, *RUN).where(among(dag_run.c.id, "ids")))
_save = by_scope(lambda tx: tx.update(dag_run).where(dag_run.c.id == bindparam("key")))


class RunFilter(Struct, frozen=True):
    """Some of a DAG's runs. A field that is None matches every run. The dates are logical dates."""

    dag_id: str
    run_ids: Collection[str] | None = None
    dates: Collection[datetime] | None = None
    states: Collection[RunState] | None = None
    since: datetime | None = None
    until: datetime | None = None  # included, unlike `before`
    before: datetime | None = None
    backfill_id: int | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        run = dag_run.c
        tests: tuple[tuple[object, Callable[[Any], ColumnElement[bool]]], ...] = (
            (self.run_ids, run.run_id.in_),
            (self.dates, run.logical_date.in_),
            (self.states, run.state.in_),
            (self.since, run.logical_date.__ge__),
            (self.until, run.logical_date.__le__),
            (self.before, run.logical_date.__lt__),
            (self.backfill_id, run.backfill_id.__eq__),
        )
        return [run.dag_id == self.dag_id, *(test(value) for value, test in tests if value is not None)]


def add(tx: Transaction, run: Run) -> bool:
    """Store a run and give it its id. False if its run id or its logical date is taken."""
    row = asdict(run) | {"updated_at": utcnow()}
    del row["id"]
    run.id = tx.insert_new(dag_run, row) or 0
    return bool(run.id)


def get(tx: Transaction, dag_id: str, run_id: str) -> Run:
    query = tx.select(dag_run, *RUN).where(dag_run.c.dag_id == dag_id, dag_run.c.run_id == run_id)
    if (found := tx.first(query, Run)) is None:
        raise NotFound(f"DAG {dag_id!r} has no run {run_id!r}")
    return found


def by_ids(tx: Transaction, ids: Collection[int]) -> list[Run]:
    return tx.all(_by_ids(tx), Run, {"ids": list(ids)})


def find(tx: Transaction, wanted: RunFilter, limit: int | None = None) -> list[Run]:
    """The latest logical date first."""
    return tx.all(tx.select(dag_run, *RUN).where(*wanted.conditions()).order_by(*LATEST_FIRST).limit(limit), Run)


def save(tx: Transaction, runs: Sequence[Run]) -> None:
    """Write the fields that change in a run's life. The caller holds the DAG's lock."""
    if runs:
        now = utcnow()
        rows = [{name: getattr(run, name) for name in _CHANGING} | {"key": run.id, "updated_at": now} for run in runs]
        tx.execute(_save(tx), rows)


def update(tx: Transaction, ids: Collection[int], **values: object) -> None:
    """Set fields that `save` leaves alone."""
    tx.execute(tx.update(dag_run).where(dag_run.c.id.in_(ids)).values(updated_at=utcnow(), **values))


def remove(tx: Transaction, ids: Collection[int]) -> None:
    """With all that belongs to them."""
    tx.execute(tx.delete(dag_run).where(dag_run.c.id.in_(ids)))

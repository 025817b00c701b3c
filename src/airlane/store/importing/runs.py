"""Airflow's runs, and which of them have come further there than here."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select

from airlane.model.states import ACTIVE, RunState, RunType
from airlane.store.backends.base import Rows
from airlane.store.importing import marks
from airlane.store.importing.source import Source, optional
from airlane.store.importing.tries import is_latest
from airlane.store.schema.runs import dag_run
from airlane.store.transaction import Transaction

_COPIED = (
    *("id", "dag_id", "run_id", "run_after", "logical_date", "data_interval_start", "data_interval_end"),
    *("backfill_id", "clear_number", "queued_at", "start_date", "end_date"),
)
_TYPES = {kind.value: kind for kind in RunType}


class OldRun(NamedTuple):
    row: dict[str, Any]  # as it is stored here, but with Airflow's ids
    size: int  # in task instances

    @property
    def mark(self) -> str:
        row = self.row
        return marks.of_history(row["dag_id"], row["run_id"], row["state"], row["updated_at"].timestamp())


def count(source: Source) -> int:
    of_known_dag = source["dag_run"].c.dag_id.in_(select(source["dag"].c.dag_id))
    return int(source.all(select(func.count()).where(of_known_dag))[0][0])


def pages(source: Source, dag_id: str) -> Iterator[list[OldRun]]:
    run, note = source["dag_run"], source["dag_run_note"]
    query = select(*run.c[*_COPIED, "run_type", "state", "conf", "triggered_by", "updated_at"])
    query = query.add_columns(*optional(run, "triggering_user_name"), note.c.content, note.c.updated_at.label("noted"))
    query = query.outerjoin(note, note.c.dag_run_id == run.c.id).where(run.c.dag_id == dag_id)
    for rows in source.pages_by(run.c.id, query):
        summaries = {run_id: rest for run_id, *rest in _summaries(source, dag_id, [row.run_id for row in rows])}
        yield [_converted(row, *summaries.get(row.run_id, [0])) for row in rows]


def _summaries(source: Source, dag_id: str, run_ids: Sequence[str]) -> Rows:
    ti, note = source["task_instance"], source["task_instance_note"]
    query = select(ti.c.run_id, func.count(), func.max(ti.c.updated_at), func.max(note.c.updated_at))
    query = query.outerjoin(note, note.c.ti_id == ti.c.id).where(ti.c.dag_id == dag_id, ti.c.run_id.in_(run_ids))
    return source.all(query.where(is_latest(ti)).group_by(ti.c.run_id))


def _converted(row: Any, size: int, *changes: datetime | None) -> OldRun:
    values = {name: getattr(row, name) for name in (*_COPIED, "triggering_user_name")} | {
        "run_type": _TYPES.get(row.run_type, RunType.MANUAL),
        # A queued run is left alone until its DAG is parsed and unpaused. It then goes on where it stopped.
        "state": RunState(row.state) if row.state in (RunState.SUCCESS, RunState.FAILED) else RunState.QUEUED,
        "conf": b"{}" if row.conf in (None, b"null") else row.conf,
        "triggered_by": (row.triggered_by or "timetable").lower(),
        "note": row.content,
        "updated_at": max(filter(None, (row.updated_at, row.noted, *changes)), default=row.run_after),
    }
    return OldRun(values, size)


def ahead(tx: Transaction, dag_id: str, runs: Sequence[OldRun]) -> list[tuple[OldRun, set[int]]]:
    """Those that are new or have come further there, each with the ids of the runs that it replaces."""
    own = dag_run.c
    query = tx.select(dag_run, *own["id", "run_id", "logical_date", "clear_number", "state", "updated_at"])
    query = query.where(own.dag_id == dag_id)

    def by(name: str) -> dict[Any, Any]:
        rows = tx.execute(query.where(own[name].in_([run.row[name] for run in runs]))).mappings()
        return {row[name]: row for row in rows}

    by_id, by_date, found = by("run_id"), by("logical_date"), []
    brought = marks.brought(tx, (run.mark for run in runs))
    for run in (it for it in runs if it.mark not in brought):
        rivals = [it for it in (by_id.get(run.row["run_id"]), by_date.get(run.row["logical_date"])) if it]
        if all(_gives_way(rival, run.row) for rival in rivals):
            found.append((run, {rival["id"] for rival in rivals}))
    return found


def _gives_way(here: Mapping[str, Any], there: Mapping[str, Any]) -> bool:
    def progress(run: Mapping[str, Any]) -> tuple[int, bool, datetime]:
        return run["clear_number"], run["state"] not in ACTIVE, run["updated_at"]

    return progress(there) > progress(here) and (here["run_id"] == there["run_id"] or here["state"] in ACTIVE)


def add(
    tx: Transaction, dag_id: str, runs: Sequence[OldRun], version_id: str, backfills: Mapping[int, int]
) -> dict[str, int]:
    """Return their ids here, by run id."""
    rows = [run.row | {"version_id": version_id, "backfill_id": backfills.get(run.row["backfill_id"])} for run in runs]
    for row in rows:
        del row["id"]
    tx.insert(dag_run, rows)
    marks.note_brought(tx, (run.mark for run in runs))
    these = (dag_run.c.dag_id == dag_id, dag_run.c.run_id.in_([row["run_id"] for row in rows]))
    return dict(tx.execute(tx.select(dag_run, dag_run.c.run_id, dag_run.c.id).where(*these)).all())

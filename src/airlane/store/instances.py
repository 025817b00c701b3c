"""Read and write task instances. Whoever writes holds the DAG's lock, and changes states through `engine.tries`."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Table, and_, bindparam

from airlane.engine.clearing import Picks, is_picked
from airlane.model.errors import NotFound
from airlane.model.requests import InstanceInfo
from airlane.model.runs import Instance, Run
from airlane.model.states import TaskState
from airlane.model.values import UNMAPPED, Json, duration, utcnow
from airlane.store.runs import LATEST_FIRST, RunFilter
from airlane.store.schema.runs import dag_run, task_instance, task_instance_history
from airlane.store.transaction import MAX_VALUES, Transaction, Values, among, by_scope, columns, in_parts

INSTANCE = columns(task_instance, Instance)
BATCH = 2000  # rows in one statement: on its way there, a row takes ten times the memory of its instance
_KEY = ("dag_run_id", "task_id", "map_index")


def _keyed(table: Table) -> ColumnElement[bool]:
    return and_(*(table.c[name] == bindparam(f"at_{name}") for name in _KEY))


_IS_IT = _keyed(task_instance)
_of_runs = by_scope(lambda tx: tx.select(task_instance, *INSTANCE).where(among(task_instance.c.dag_run_id, "runs")))


def of_runs(tx: Transaction, dag_run_ids: Collection[int], task_ids: Collection[str] | None = None) -> list[Instance]:
    query = _of_runs(tx) if task_ids is None else _of_runs(tx).where(task_instance.c.task_id.in_(task_ids))
    return tx.all(query, Instance, {"runs": list(dag_run_ids)})


def picked(
    tx: Transaction, dag_run_ids: Collection[int], picks: Picks, states: Collection[TaskState] | None = None
) -> list[Instance]:
    """Without reading the rest of a huge run, unless they are many."""
    row = task_instance.c
    query = _of_runs(tx) if states is None else _of_runs(tx).where(row.state.in_(states))
    if sum(map(len, picks.values())) <= MAX_VALUES:
        # Not as pairs, which PostgreSQL would compare with every row one by one.
        partly = {task_id for task_id, indexes in picks.items() if None not in indexes}
        is_named = row.task_id.in_(partly) & row.map_index.in_({index for it in partly for index in picks[it]})
        query = query.where(is_named | row.task_id.in_(picks.keys() - partly))
    return [it for it in tx.all(query, Instance, {"runs": list(dag_run_ids)}) if is_picked(picks, it)]


def runs_with(tx: Transaction, runs: Sequence[Run], states: Collection[TaskState]) -> list[Run]:
    """Those that have an instance in one of these states."""
    row = task_instance.c
    query = tx.select(task_instance, row.dag_run_id).where(row.dag_run_id.in_([run.id for run in runs]))
    ids = set(tx.execute(query.where(row.state.in_(states)).distinct()).scalars())
    return [run for run in runs if run.id in ids]


def by_ids(tx: Transaction, try_ids: Collection[str]) -> list[Instance]:
    return tx.all(tx.select(task_instance, *INSTANCE).where(task_instance.c.id.in_(try_ids)), Instance)


def get(tx: Transaction, run: Run, task_id: str, map_index: int) -> Instance:
    key = {"at_dag_run_id": run.id, "at_task_id": task_id, "at_map_index": map_index}
    if (found := tx.first(tx.select(task_instance, *INSTANCE).where(_IS_IT), Instance, key)) is None:
        raise missing(run, task_id, map_index)
    return found


def missing(run: Run, task_id: str, map_index: int | None) -> NotFound:
    index = "" if map_index in (None, UNMAPPED) else f" with map index {map_index}"
    return NotFound(f"Run {run.run_id!r} of DAG {run.dag_id!r} has no instance of task {task_id!r}{index}")


def hold_try(tx: Transaction, try_id: str) -> Instance | None:
    """The instance, if this is still its latest try. It then stays so until the transaction ends."""
    query = tx.select(task_instance, *INSTANCE).where(task_instance.c.id == try_id)
    return tx.first(query.with_for_update(read=True, of=task_instance), Instance)


def find(
    tx: Transaction,
    runs: RunFilter,
    *,
    task_ids: Collection[str] | None = None,
    map_index: int | None = None,
    states: Collection[TaskState] | None = None,
    limit: int | None = None,
) -> list[InstanceInfo]:
    """The latest logical date first."""
    row = task_instance.c
    wanted: list[ColumnElement[bool]] = runs.conditions()
    if task_ids is not None:
        wanted.append(row.task_id.in_(task_ids))
    if map_index is not None:
        wanted.append(row.map_index == map_index)
    if states is not None:
        wanted.append(row.state.in_(states))
    fields = [row.get(name, dag_run.c.logical_date) for name in InstanceInfo.__struct_fields__]
    query = tx.select(dag_run, *fields).join(task_instance).where(*wanted)
    return tx.all(query.order_by(*LATEST_FIRST, row.task_id, row.map_index).limit(limit), InstanceInfo)


def rendered_fields(tx: Transaction, instance: Instance) -> Json | None:
    return tx.execute(tx.select(task_instance, task_instance.c.rendered_fields).where(_IS_IT), _key(instance)).scalar()


def save(tx: Transaction, instances: Iterable[Instance], rendered: Mapping[Instance, Json] | None = None) -> None:
    """Add or change them. Rendered fields that are not given stay as they are."""
    rendered = rendered or {}
    for batch in in_parts(instances, BATCH):
        rows = _rows(batch)
        for instance, row in zip(batch, rows, strict=True):
            row["rendered_fields"] = rendered.get(instance)
            row["duration"] = duration(instance.start_date, instance.end_date)
        tx.upsert(task_instance, rows)


def set_note(tx: Transaction, instances: Sequence[Instance], note: str | None) -> None:
    if instances:
        tx.execute(tx.update(task_instance).where(_IS_IT).values(note=note), [_key(instance) for instance in instances])


def remove(tx: Transaction, instances: Sequence[Instance]) -> None:
    if instances:
        tx.execute(tx.delete(task_instance).where(_IS_IT), [_key(instance) for instance in instances])


def archive(tx: Transaction, tries: Sequence[Instance]) -> None:
    """Keep tries that are over."""
    tx.upsert(task_instance_history, _rows(tries))


def forget_history(tx: Transaction, instances: Sequence[Instance]) -> None:
    if instances:
        statement = tx.delete(task_instance_history).where(_keyed(task_instance_history))
        tx.execute(statement, [_key(instance) for instance in instances])


def _rows(instances: Sequence[Instance]) -> list[dict[str, object]]:
    rows, now = list(map(asdict, instances)), utcnow()
    for row in rows:
        row["updated_at"] = now
    return rows


def _key(instance: Instance) -> Values:
    return {f"at_{name}": getattr(instance, name) for name in _KEY}

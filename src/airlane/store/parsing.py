"""Write what parsing finds: DAGs, their versions and source, import errors and warnings."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from airlane.model.bundles import UNVERSIONED
from airlane.model.graph import DagGraph, Schedule
from airlane.model.inbox import shard_of
from airlane.model.jobs import DagFile
from airlane.model.values import new_id, utcnow
from airlane.store.schema.bundles import bundle_version
from airlane.store.schema.dags import (
    dag,
    dag_code,
    dag_tag,
    dag_version,
    dag_warning,
    import_error,
    serialized_dag,
    task_name,
)
from airlane.store.transaction import Statement, Transaction, Values, among, by_scope

Place = tuple[str, str]  # a bundle's name, and a path in it

_BY_ID = dag.c.dag_id == bindparam("key")


class Stored(NamedTuple):
    """A DAG and its latest version."""

    dag_id: str
    team: str
    bundle_name: str
    fileloc: str
    relative_fileloc: str
    is_stale: bool
    has_import_errors: bool
    bundle_version: str | None
    pins_runs: bool | None
    version_id: str
    version_number: int
    dag_hash: str

    @property
    def place(self) -> Place:
        return self.bundle_name, self.relative_fileloc


class Definition(NamedTuple):
    """A DAG as a file has just defined it."""

    graph: DagGraph
    digest: str
    team: str
    file: DagFile
    source: str
    seconds: float
    before: Stored | None

    @property
    def is_new_version(self) -> bool:
        return self.before is None or self.before.dag_hash != self.digest


class Failure(NamedTuple):
    team: str
    text: str


@by_scope
def _stored(tx: Transaction) -> Statement:
    query = tx.select(dag, *(dag.c[name] for name in Stored._fields[:-2]))
    query = query.add_columns(dag_version.c.version_number, serialized_dag.c.dag_hash)
    query = query.join(dag_version, dag_version.c.id == dag.c.version_id).join(serialized_dag)
    wanted = (among(dag.c.bundle_name, "bundles") & among(dag.c.relative_fileloc, "paths")) | among(dag.c.dag_id, "ids")
    return query.where(wanted).order_by(dag.c.dag_id).with_for_update(of=dag, key_share=True)


def stored(tx: Transaction, places: Collection[Place], dag_ids: Collection[str]) -> list[Stored]:
    """At least the DAGs from these files or with these ids, locked against other processors."""
    return tx.all(_stored(tx), Stored, {**_apart(places), "ids": list(dag_ids)})


def _apart(places: Collection[Place]) -> Values:
    """Not as pairs, which PostgreSQL would compare with every row one by one."""
    return {"bundles": list({bundle for bundle, _ in places}), "paths": [path for _, path in places]}


def save(tx: Transaction, definitions: Sequence[Definition]) -> None:
    now = utcnow()
    created, updated, versions, same = [], [], [], []
    for it in definitions:
        version_id = it.before.version_id if it.before and not it.is_new_version else new_id()
        row = {**_summary(it), "version_id": version_id, "last_parsed_time": now, "pins_runs": pins_runs(tx, it)}
        if it.before:
            updated.append({**row, "key": it.graph.dag_id})
        else:
            if (is_paused := it.graph.is_paused_upon_creation) is None:
                is_paused = tx.settings.get_bool("core", "dags_are_paused_at_creation", it.team)
            own = {"dag_id": it.graph.dag_id, "shard": shard_of(it.graph.dag_id), "team": it.team}
            created.append({**row, **own, "is_paused": is_paused})
        if it.is_new_version:
            versions.append((version_id, it))
        else:
            same.append({"key": version_id, "text": it.source})
    tx.insert(dag, created)
    if updated:
        tx.execute(tx.update(dag).where(_BY_ID), updated)
    if same:
        differs = (dag_code.c.version_id == bindparam("key")) & (dag_code.c.source_code != bindparam("text"))
        tx.execute(tx.update(dag_code).where(differs).values(source_code=bindparam("text")), same)
    _add_versions(tx, versions)


def pins_runs(tx: Transaction, it: Definition) -> bool:
    if it.file.version is None or it.file.version.startswith(UNVERSIONED) or it.graph.disable_bundle_versioning:
        return False
    return not tx.settings.get_bool("dag_processor", "disable_bundle_versioning", it.team)


def carry_over(tx: Transaction, files: Sequence[DagFile]) -> list[str]:
    """These files give the same in a new bundle version. Return the DAGs that go on to it."""
    moved: list[str] = []
    for bundle, version in {(file.bundle, file.version) for file in files}:
        paths = [file.path for file in files if (file.bundle, file.version) == (bundle, version)]
        # Another processor may be ahead of this one.
        stored = select(bundle_version.c.version).filter_by(bundle_name=bundle)
        number = stored.with_only_columns(bundle_version.c.number).filter_by(version=version).correlate(None)
        is_behind = dag.c.bundle_version.not_in(stored.where(bundle_version.c.number >= number.scalar_subquery()))
        query = tx.select(dag, dag.c.dag_id).filter_by(bundle_name=bundle, is_stale=False, has_import_errors=False)
        query = query.where(dag.c.relative_fileloc.in_(paths), is_behind).order_by(dag.c.dag_id)
        if dag_ids := tx.execute(query.with_for_update(of=dag, key_share=True)).scalars().all():
            tx.execute(tx.update(dag).where(_BY_ID).values(bundle_version=version), [{"key": it} for it in dag_ids])
        moved += dag_ids
    return moved


def _summary(it: Definition) -> Values:
    graph = it.graph
    return {
        "bundle_name": it.file.bundle,
        "bundle_version": it.file.version,
        "fileloc": f"{it.file.root}/{it.file.path}",
        "relative_fileloc": it.file.path,
        "is_stale": False,
        "has_import_errors": False,
        "last_parse_duration": it.seconds,
        "dag_display_name": graph.display_name,
        "description": graph.description,
        "owners": ", ".join(sorted({task.owner for task in graph.tasks})),
        "timetable_summary": graph.schedule.summary,
        "timetable_description": graph.schedule.description,
        "timetable_type": _timetable_type(graph.schedule),
        "timetable_periodic": graph.schedule.periodic,
        "max_active_runs": graph.max_active_runs,
        "max_active_tasks": graph.max_active_tasks,
        "max_consecutive_failed_dag_runs": graph.max_consecutive_failed_dag_runs,
        "has_task_concurrency_limits": any(
            task.max_active_tis_per_dag is not None or task.max_active_tis_per_dagrun is not None
            for task in graph.tasks
        ),
        "allowed_run_types": graph.allowed_run_types,
        "is_scheduled": graph.schedule.can_be_scheduled,
    }


def _timetable_type(schedule: Schedule) -> str:
    if schedule.assets is None:
        return schedule.classpath.rpartition(".")[2]
    if schedule.needs_both:
        return "AssetAndTimeSchedule"
    return "AssetOrTimeSchedule" if schedule.can_be_scheduled else "AssetTriggeredTimetable"


def _add_versions(tx: Transaction, versions: Sequence[tuple[str, Definition]]) -> None:
    if replaced := [it.graph.dag_id for _, it in versions if it.before]:
        tx.execute(tx.delete(dag_tag).where(dag_tag.c.dag_id.in_(replaced)))
    now, numbered, graphs, sources, tags = utcnow(), [], [], [], []
    for version_id, it in versions:
        of_dag, number = {"dag_id": it.graph.dag_id}, it.before.version_number + 1 if it.before else 1
        origin = {"bundle_name": it.file.bundle, "bundle_version": it.file.version}
        numbered.append({**of_dag, **origin, "id": version_id, "version_number": number, "created_at": now})
        graphs.append({**of_dag, "version_id": version_id, "dag_hash": it.digest, "data": it.graph})
        sources.append({**of_dag, "version_id": version_id, "source_code": it.source})
        tags += [{**of_dag, "name": name} for name in set(it.graph.tags)]
    for table, rows in ((dag_version, numbered), (serialized_dag, graphs), (dag_code, sources), (dag_tag, tags)):
        tx.insert(table, rows)
    names = [
        {
            "version_id": version_id,
            "task_id": task.task_id,
            "dag_id": it.graph.dag_id,
            "name": task.display_name or task.task_id,
        }
        for version_id, it in versions
        for task in it.graph.tasks
    ]
    tx.insert(task_name, names)


def retire(tx: Transaction, dag_ids: Collection[str]) -> None:
    if dag_ids:
        retired = tx.update(dag).where(_BY_ID).values(is_stale=True, has_import_errors=False)
        tx.execute(retired, [{"key": dag_id} for dag_id in dag_ids])


def mark_broken(tx: Transaction, dag_ids: Collection[str]) -> None:
    if dag_ids:
        tx.execute(tx.update(dag).where(_BY_ID).values(has_import_errors=True), [{"key": key} for key in dag_ids])


@by_scope
def _errors(tx: Transaction) -> Statement:
    row = import_error.c
    query = tx.select(import_error, row.id, row.bundle_name, row.filename)
    return query.where(among(row.bundle_name, "bundles"), among(row.filename, "paths"))


def set_errors(tx: Transaction, places: Collection[Place], failures: Mapping[Place, Failure]) -> None:
    """These are now the errors of those files. A file that fails again keeps its error's id."""
    ids = {(row.bundle_name, row.filename): row.id for row in tx.execute(_errors(tx), _apart(places))}
    if mended := [ids[place] for place in places if place in ids and place not in failures]:
        tx.execute(tx.delete(import_error).where(import_error.c.id.in_(mended)))
    for (bundle, path), failure in failures.items():
        row = {"team": failure.team, "stacktrace": failure.text, "timestamp": utcnow()}
        if error_id := ids.get((bundle, path)):
            tx.execute(tx.update(import_error).where(import_error.c.id == error_id), row)
        else:
            tx.insert(import_error, [{**row, "bundle_name": bundle, "filename": path}])


def set_warnings(tx: Transaction, dag_ids: Collection[str], warnings: Mapping[tuple[str, str], str]) -> None:
    """Replace the warnings of those DAGs. The keys are a DAG's id and a type of warning."""
    if dag_ids:
        tx.execute(tx.delete(dag_warning).where(dag_warning.c.dag_id.in_(dag_ids)))
    rows = [{"dag_id": dag_id, "warning_type": kind, "message": text} for (dag_id, kind), text in warnings.items()]
    tx.insert(dag_warning, [{**row, "timestamp": utcnow()} for row in rows])


def count_errors(tx: Transaction) -> dict[str, int]:
    query = tx.select(import_error, import_error.c.team, func.count().label("errors")).group_by(import_error.c.team)
    return {row.team: row.errors for row in tx.execute(query)}


def known_paths(tx: Transaction, bundle: str) -> set[str]:
    """The files that have a live DAG or an error."""
    live = tx.select(dag, dag.c.relative_fileloc).where(dag.c.bundle_name == bundle, ~dag.c.is_stale)
    failed = tx.select(import_error, import_error.c.filename).where(import_error.c.bundle_name == bundle)
    return set(tx.execute(live.union(failed)).scalars())

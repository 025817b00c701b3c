"""The versions of fetched bundles, and their files. A content is stored once, however many versions have it."""

import os
import zlib
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Table, bindparam, exists, func, select

from airlane.model.bundles import Manifest
from airlane.model.errors import Conflict, Invalid, NotFound
from airlane.model.values import utcnow
from airlane.store.dags import Dag
from airlane.store.schema.bundles import bundle_blob, bundle_version
from airlane.store.schema.dags import dag, dag_bundle_team, dag_version
from airlane.store.schema.runs import dag_run
from airlane.store.transaction import Transaction

_LATEST_FIRST = bundle_version.c.number.desc()


def _of(tx: Transaction, table: Table, bundle: str) -> ColumnElement[bool]:
    """These tables' rows belong to their bundle's owner."""
    visible = tx.select(dag_bundle_team, dag_bundle_team.c.dag_bundle_name).filter_by(dag_bundle_name=bundle)
    return table.c.bundle_name == visible.scalar_subquery()


def latest(tx: Transaction, bundle: str) -> str | None:
    query = select(bundle_version.c.version).where(_of(tx, bundle_version, bundle))
    return tx.execute(query.order_by(_LATEST_FIRST).limit(1)).scalar()


def manifest(tx: Transaction, bundle: str, version: str) -> Manifest:
    query = select(bundle_version.c.manifest).where(_of(tx, bundle_version, bundle)).filter_by(version=version)
    if (packed := tx.execute(query).scalar()) is None:
        raise NotFound(f"Version {version} of the bundle {bundle!r} is not stored: clear the run to the latest version")
    return msgspec.msgpack.decode(zlib.decompress(packed), type=Manifest)


def contents(tx: Transaction, bundle: str, digests: Sequence[str]) -> list[bytes]:
    """Compressed."""
    query = select(bundle_blob.c.digest, bundle_blob.c.content).where(_of(tx, bundle_blob, bundle))
    found = {row.digest: row.content for row in tx.execute(query.where(bundle_blob.c.digest.in_(digests)))}
    if not found.keys() >= set(digests):
        raise NotFound(f"A file of the bundle {bundle!r} is not stored")
    return [found[digest] for digest in digests]


def digests(tx: Transaction, bundle: str) -> dict[str, bool]:
    """Of all stored contents, each with whether the latest version has it."""
    query = select(bundle_blob.c.digest, bundle_blob.c.last_number).where(_of(tx, bundle_blob, bundle))
    return {row.digest: row.last_number is None for row in tx.execute(query)}


def add_contents(tx: Transaction, bundle: str, compressed: Mapping[str, bytes]) -> None:
    """For the version that is about to be published."""
    row = {"bundle_name": bundle, "first_number": _lock(tx, bundle) + 1, "last_number": None}
    stored = select(bundle_blob.c.digest).filter_by(bundle_name=bundle).where(bundle_blob.c.digest.in_(compressed))
    new = compressed.keys() - set(tx.execute(stored).scalars())
    tx.insert(bundle_blob, [{**row, "digest": digest, "content": compressed[digest]} for digest in new])


def publish(tx: Transaction, bundle: str, version: str, files: Manifest) -> None:
    """Make it the latest. Its contents must be stored."""
    before, stored, wanted = _lock(tx, bundle), digests(tx, bundle), {entry.digest for entry in files.entries}
    if not wanted <= stored.keys():
        raise Conflict("another DAG processor has just removed some of its files")
    if changes := [
        {"key": digest, "last": before if was_wanted else None}
        for digest, was_wanted in stored.items()
        if was_wanted != (digest in wanted)
    ]:
        blob = tx.update(bundle_blob).filter_by(bundle_name=bundle, digest=bindparam("key"))
        tx.execute(blob.values(last_number=bindparam("last")), changes)
    row = {"bundle_name": bundle, "version": version, "number": before + 1, "created_at": utcnow()}
    tx.upsert(bundle_version, [{**row, "manifest": zlib.compress(msgspec.msgpack.encode(files))}])


def dag_as_of(tx: Transaction, latest: Dag, version: str) -> Dag:
    """As it was in a version of its bundle, which one of its own versions or runs must show."""
    if not latest.pins_runs:
        raise Invalid(f"DAG {latest.dag_id!r} cannot be given a bundle version: its runs use the newest files")
    if version == latest.bundle_version:
        return latest
    its = {"dag_id": latest.dag_id, "bundle_version": version}
    bundle, path = latest.bundle_name, latest.relative_fileloc
    of_run = tx.select(dag_run, dag_run.c.version_id, dag_run.c.bundle_file).filter_by(**its)
    of_dag = tx.select(dag_version, dag_version.c.id).filter_by(**its, bundle_name=bundle)
    if run := tx.execute(of_run.where(dag_run.c.bundle_file.is_not(None)).limit(1)).first():
        version_id, (bundle, path) = run.version_id, run.bundle_file.split("/", 1)
    elif (version_id := tx.execute(of_dag.order_by(dag_version.c.version_number.desc()).limit(1)).scalar()) is None:
        raise NotFound(f"DAG {latest.dag_id!r} has no version or run with the bundle version {version!r}")
    files = manifest(tx, bundle, version)
    if os.fsencode(os.path.join(files.subdir, path)) not in {entry.path for entry in files.entries}:
        raise NotFound(f"The bundle version {version!r} has no file {path}")
    return replace(latest, version_id=version_id, bundle_version=version, bundle_name=bundle, relative_fileloc=path)


def set_url_template(tx: Transaction, bundle: str, template: str | None) -> None:
    """It becomes a link in pages, so only a web address is kept."""
    template = template if template and template.startswith(("https://", "http://")) else None
    tx.execute(tx.update(dag_bundle_team).filter_by(dag_bundle_name=bundle).values(url_template=template))


def unused(tx: Transaction, bundle: str, before: datetime, spared: int) -> list[str]:
    """The older versions that no DAG and no run has, apart from the latest few."""
    query = select(bundle_version.c.version, bundle_version.c.created_at).where(_of(tx, bundle_version, bundle))
    old = {row.version for row in tx.execute(query.order_by(_LATEST_FIRST)).all()[spared:] if row.created_at < before}
    for table in (dag, dag_run) if old else ():
        used = tx.select(table, table.c.bundle_version).where(table.c.bundle_version.is_not(None)).distinct()
        old -= set(tx.execute(used).scalars())
    return list(old)


def remove(tx: Transaction, bundle: str, versions: Collection[str]) -> None:
    """With the contents that only they had."""
    number, blob = bundle_version.c.number, bundle_blob.c
    doomed = tx.delete(bundle_version).filter_by(bundle_name=bundle, version=bindparam("key"))
    tx.execute(doomed.where(number < _lock(tx, bundle)), [{"key": version} for version in versions])
    is_needed = exists().where(
        bundle_version.c.bundle_name == bundle, number.between(blob.first_number, blob.last_number)
    )
    tx.execute(tx.delete(bundle_blob).filter_by(bundle_name=bundle).where(blob.last_number.is_not(None), ~is_needed))


def _lock(tx: Transaction, bundle: str) -> int:
    """Against other processors. Return the number of the latest version."""
    tx.execute(tx.select(dag_bundle_team).filter_by(dag_bundle_name=bundle).with_for_update())
    return tx.execute(select(func.max(bundle_version.c.number)).filter_by(bundle_name=bundle)).scalar() or 0

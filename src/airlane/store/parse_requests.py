"""Requests to parse a file or a bundle now."""

from collections.abc import Collection

from airlane.store.schema.dags import dag_priority_parsing_request as requests
from airlane.store.schema.dags import import_error
from airlane.store.transaction import Transaction


def add(tx: Transaction, bundle: str, path: str | None = None) -> None:
    """Have a file, or a whole bundle, parsed again soon. The caller has checked that the asker may."""
    row = {"bundle_name": bundle, "relative_fileloc": path}
    tx.execute(tx.delete(requests).filter_by(**row))
    tx.insert(requests, [row])
    tx.ring("processor")


def add_broken(tx: Transaction) -> None:
    """Every file with an import error."""
    for bundle, path in tx.execute(tx.select(import_error, *import_error.c["bundle_name", "filename"])).all():
        add(tx, bundle, path)


def exist(tx: Transaction, bundles: Collection[str]) -> bool:
    return tx.execute(tx.select(requests).where(requests.c.bundle_name.in_(bundles)).limit(1)).first() is not None


def take(tx: Transaction, bundles: Collection[str]) -> list[tuple[str, str | None]]:
    taken = tx.delete(requests).where(requests.c.bundle_name.in_(bundles))
    rows = tx.take(taken, requests.c.bundle_name, requests.c.relative_fileloc)
    return [(row.bundle_name, row.relative_fileloc) for row in rows]

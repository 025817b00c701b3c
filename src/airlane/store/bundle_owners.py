"""Which bundles there are, whose each is, and so whose its DAGs are."""

from collections.abc import Collection, Mapping

from sqlalchemy import select, tuple_

from airlane.store.schema.coordination import trigger
from airlane.store.schema.dags import (
    dag,
    dag_bundle_team,
    import_error,
)
from airlane.store.schema.runs import dag_run
from airlane.store.transaction import Transaction


def set_bundles(tx: Transaction, teams: Mapping[str, str]) -> None:
    """These are all the bundles, each with its owner. Any other stays for as long as runs have versions of it."""
    name = dag_bundle_team.c.dag_bundle_name
    for unlisted in tx.execute(tx.select(dag_bundle_team, name).where(name.not_in(teams))).scalars().all():
        is_pinned = dag_run.c.bundle_file.startswith(f"{unlisted}/", autoescape=True)
        if not tx.execute(tx.select(dag_run, dag_run.c.id).where(is_pinned).limit(1)).first():
            tx.execute(tx.delete(dag_bundle_team).where(name == unlisted))
    tx.upsert(dag_bundle_team, [{"dag_bundle_name": name, "team": team} for name, team in sorted(teams.items())])
    owner = tuple_(import_error.c.bundle_name, import_error.c.team)
    tx.execute(tx.delete(import_error).where(owner.not_in(list(teams.items()))))


def without_bundle(tx: Transaction, listed: Collection[str]) -> list[str]:
    """The live DAGs of all other bundles."""
    orphaned = dag.c.bundle_name.not_in(listed)
    return list(tx.execute(tx.select(dag, dag.c.dag_id).where(orphaned, ~dag.c.is_stale)).scalars())


def follow_bundles(tx: Transaction) -> list[str]:
    """Give each DAG, and its triggers, to its bundle's owner. Return those that changed hands."""
    query = tx.select(dag, dag.c.dag_id, dag_bundle_team.c.team).where(dag.c.team != dag_bundle_team.c.team)
    moved = tx.execute(query.join(dag_bundle_team, dag.c.bundle_name == dag_bundle_team.c.dag_bundle_name)).all()
    for dag_id, team in (owners := {row.dag_id: row.team for row in moved}).items():
        tx.execute(tx.update(dag).where(dag.c.dag_id == dag_id).values(team=team))
        of_dag = trigger.c.dag_run_id.in_(select(dag_run.c.id).where(dag_run.c.dag_id == dag_id))
        tx.execute(tx.update(trigger).where(of_dag).values(team=team, triggerer_id=None))
    return list(owners)

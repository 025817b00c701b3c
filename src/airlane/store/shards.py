"""Leases on shards of DAGs, whose rows double as the lock on those DAGs' runs.

A scheduler locks the shards that it holds at the start of each transaction. Anyone else who edits existing runs calls
`lock` first and posts a letter, so what the scheduler remembers is exact once it has read its inbox.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import bindparam, select

from airlane.model.inbox import shard_of
from airlane.store.schema.coordination import shard
from airlane.store.transaction import Transaction

_HELD = (
    select(shard.c.id, shard.c.epoch)
    .with_hint(shard, "FORCE INDEX (shard_job_id_idx)", "mysql")  # whose scan would wait for other schedulers' rows
    .where(shard.c.job_id == bindparam("holder"))
    .order_by(shard.c.id)
    .with_for_update()
)
_HOLDERS = select(shard.c.id, shard.c.job_id).order_by(shard.c.id)


def lock(tx: Transaction, dag_ids: Iterable[str]) -> None:
    """Call it once, with every DAG that the transaction will edit, and before reading their runs."""
    ids = {shard_of(dag_id) for dag_id in dag_ids}
    tx.execute(select(shard.c.id).where(shard.c.id.in_(ids)).order_by(shard.c.id).with_for_update())


def lock_held(tx: Transaction, job_id: int) -> dict[int, int]:
    """The epoch of each shard that this scheduler holds."""
    return {row.id: row.epoch for row in tx.execute(_HELD, {"holder": job_id})}


def holders(tx: Transaction) -> dict[int, int | None]:
    return {row.id: row.job_id for row in tx.execute(_HOLDERS)}


def hand_over(tx: Transaction, ids: Collection[int], holder: int | None, successor: int | None) -> None:
    """Changes nothing if the holder is no longer the one named."""
    still_held = select(shard.c.id).where(shard.c.id.in_(ids), shard.c.job_id == holder)
    free = list(tx.execute(still_held.with_for_update(skip_locked=True)).scalars())
    tx.execute(shard.update().where(shard.c.id.in_(free)).values(job_id=successor, epoch=shard.c.epoch + 1))

"""Letters to the scheduler that owns a DAG."""

from collections.abc import Collection
from functools import lru_cache

import msgspec
from sqlalchemy import Delete, literal_column

from airlane.model.inbox import Letter, shard_of
from airlane.store.schema.coordination import inbox
from airlane.store.transaction import Transaction

_decode = msgspec.msgpack.Decoder(Letter).decode


def post(tx: Transaction, *letters: Letter, ring: bool = True) -> None:
    if letters:
        tx.insert(inbox, [{"shard": shard_of(it.dag_id), "letter": msgspec.msgpack.encode(it)} for it in letters])
        if ring:
            tx.ring("scheduler")


def take(tx: Transaction, shards: Collection[int]) -> list[Letter]:
    """Ids do not commit in order, so there is no cursor: a letter is deleted by the transaction that acts on it."""
    return [_decode(letter) for _, letter in sorted(tx.take(_taking(tuple(shards)), inbox.c.id, inbox.c.letter))]


@lru_cache(4)
def _taking(shards: tuple[int, ...]) -> Delete:
    """Without parameters, so that the database plans it once and not in every turn."""
    return inbox.delete().where(inbox.c.shard.in_([literal_column(f"{shard:d}") for shard in shards]))

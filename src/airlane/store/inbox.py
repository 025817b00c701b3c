"""Letters to the scheduler that owns a DAG."""

from collections.abc import Collection

import msgspec

from airlane.model.inbox import Letter, shard_of
from airlane.store.schema.coordination import inbox
from airlane.store.transaction import Transaction, among

_decode = msgspec.msgpack.Decoder(Letter).decode
_TAKE = inbox.delete().where(among(inbox.c.shard, "shards"))


def post(tx: Transaction, *letters: Letter, ring: bool = True) -> None:
    if letters:
        tx.insert(inbox, [{"shard": shard_of(it.dag_id), "letter": msgspec.msgpack.encode(it)} for it in letters])
        if ring:
            tx.ring("scheduler")


def take(tx: Transaction, shards: Collection[int]) -> list[Letter]:
    """Ids do not commit in order, so there is no cursor: a letter is deleted by the transaction that acts on it."""
    return [_decode(letter) for _, letter in sorted(tx.take(_TAKE, inbox.c.id, inbox.c.letter, shards=list(shards)))]

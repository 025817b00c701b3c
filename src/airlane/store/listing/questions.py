"""The questions that tasks put to people."""

from datetime import datetime
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import Text, or_, type_coerce

from airlane.model.graph import ParamSpec
from airlane.store.hitl import Question as Stored
from airlane.store.listing import filters, instances, runs
from airlane.store.listing.base import AnyRow, Listing, Rows, Statement, named
from airlane.store.listing.definitions import Param, params
from airlane.store.listing.filters import Filter, Number, equal, like, search
from airlane.store.listing.functions import Leading
from airlane.store.listing.instances import TaskInstance, ti
from airlane.store.listing.tries import Try
from airlane.store.listing.values import as_json
from airlane.store.schema.hitl import hitl_detail
from airlane.store.schema.runs import dag_run, task_instance
from airlane.store.transaction import Transaction

T = TypeVar("T", bound=Try)


class Question(Struct, Generic[T]):
    options: tuple[str, ...]
    subject: str
    body: str | None
    defaults: tuple[str, ...] | None
    multiple: bool
    params: dict[str, Param]
    assigned_users: tuple[dict[str, str], ...]
    created_at: datetime
    responded_by_user: dict[str, str] | None
    responded_at: datetime | None
    chosen_options: tuple[str, ...] | None
    params_input: Raw
    response_received: bool
    task_instance: T


def asked_by(instance: T, stored: Stored | AnyRow) -> Question[T]:
    fields: dict[str, Any] = {
        name: getattr(stored, name) for name in Question.__struct_fields__ if name in hitl_detail.c
    }
    fields["params"] = params(msgspec.json.decode(stored.params, type=dict[str, ParamSpec]), "task")
    fields["params_input"] = as_json(stored.params_input)
    return Question(**fields, response_received=stored.responded_at is not None, task_instance=instance)


def _source(tx: Transaction) -> Statement:
    latest = tx.select(hitl_detail).join(task_instance, ti.id == hitl_detail.c.try_id)
    return latest.outerjoin(dag_run, dag_run.c.id == hitl_detail.c.dag_run_id)


def _present(tx: Transaction, rows: Rows) -> list[Question[TaskInstance]]:
    askers = {it.id: it for it in instances.LISTING.find(tx, ids=[row.try_id for row in rows])} if rows else {}
    return [asked_by(askers[row.try_id], row) for row in rows if row.try_id in askers]


_RESPONDER = type_coerce(hitl_detail.c.responded_by_user, Text)


def _responder(field: str) -> Filter:
    def where(values: list[str], _: filters.Asked) -> filters.Condition:
        members = (msgspec.json.encode({field: value}).decode()[1:-1] for value in values)
        return or_(*(_RESPONDER.contains(member, autoescape=True) for member in members))

    return Filter(list[str], where)


LISTING = Listing(
    noun="question",
    source=_source,
    present=_present,
    key=[hitl_detail.c.try_id],
    # Or PostgreSQL reads all instances to find those that asked.
    count_hint=Leading(hitl_detail.c.try_id.is_not(None)),
    orders={
        **named(*hitl_detail.c["subject", "responded_at", "created_at", "dag_id", "run_id"], dag_run.c.run_after),
        **dict.fromkeys(("responded_by_user_id", "responded_by_user_name"), _RESPONDER),
        "ti_id": hitl_detail.c.try_id,
        "task_display_name": instances.TASK_NAME,
        "rendered_map_index": instances.INDEX_NAME,
        "task_instance_operator": ti.operator,
        "task_instance_state": ti.state,
    },
    filters={
        **search("dag_id", hitl_detail.c.dag_id),
        **search("task_id", hitl_detail.c.task_id),
        **filters.between("created_at", hitl_detail.c.created_at),
        "task_id": equal(hitl_detail.c.task_id),
        "map_index": equal(hitl_detail.c.map_index, Number),
        "state": filters.states(ti.state),
        "teams": filters.teams_of(hitl_detail.c.dag_id),
        "response_received": filters.whether(hitl_detail.c.responded_at.is_not(None)),
        "responded_by_user_id": _responder("id"),
        "responded_by_user_name": _responder("name"),
        "subject_search": like(hitl_detail.c.subject),
        "body_search": like(hitl_detail.c.body),
    },
    lookups=runs.IDENTITY,
)

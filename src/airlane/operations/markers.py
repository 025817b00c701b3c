"""Follow ExternalTaskMarkers from one DAG's tasks to those that depend on them in others."""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from airlane.engine.clearing import is_picked, to_clear
from airlane.model.errors import Invalid
from airlane.model.runs import Instance
from airlane.operations.selection import Loaded, Selection, load
from airlane.store import dags, instances
from airlane.store.transaction import Transaction

MARKER = "ExternalTaskMarker"


class _Marker(Struct):
    external_dag_id: str
    external_task_id: str
    logical_date: str | None = None  # None is the date of the marker's own run
    recursion_depth: int = 10


def follow(tx: Transaction, first: Selection) -> list[Selection]:
    """The selection, and one more for each marker that it reaches, directly or not."""
    found: list[tuple[Selection, int | None]] = [(first, None)]  # with how many more markers may follow it
    for selection, allowance in found if first.downstream else ():
        for marker, target in _targets(tx, selection):
            if all(target != known for known, _ in found):
                if allowance is not None and allowance <= 0:
                    raise Invalid(f"The {MARKER}s lead further than the first one's recursion_depth allows")
                found.append((target, (marker.recursion_depth if allowance is None else allowance) - 1))
    return [selection for selection, _ in found]


def _targets(tx: Transaction, selection: Selection) -> Iterator[tuple[_Marker, Selection]]:
    for loaded in load(tx, selection, whole=False):
        picks = to_clear(loaded.topology, loaded.named, upstream=selection.upstream, downstream=True)
        for instance in loaded.instances:
            if instance.operator == MARKER and is_picked(picks, instance):
                marker, date = _read(tx, loaded, instance)
                other = dags.find(tx, marker.external_dag_id)
                if date and other and tx.scope.can_write(other.team):
                    tasks = (marker.external_task_id,)
                    yield marker, Selection(other.dag_id, start_date=date, end_date=date, tasks=tasks, downstream=True)


def _read(tx: Transaction, loaded: Loaded, instance: Instance) -> tuple[_Marker, datetime | None]:
    """Templates are user code, so only a marker that has run has them filled in. Until then it leads nowhere."""
    rendered = instances.rendered_fields(tx, instance)
    fields = msgspec.json.decode(rendered) if rendered else loaded.topology.tasks[instance.task_id].template_fields
    try:
        marker = msgspec.convert(fields, _Marker)
        if marker.logical_date is None:
            return marker, loaded.run.logical_date
        if "{{" in marker.logical_date:
            return marker, None
        date = datetime.fromisoformat(marker.logical_date)
    except ValueError as error:
        raise Invalid(f"The {MARKER} {instance.task_id!r} cannot be followed: {error}") from None
    return marker, date if date.tzinfo else date.replace(tzinfo=UTC)

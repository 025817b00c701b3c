"""How states are named, and which one stands for several. Each has its own glyph in templates/parts/icons.html."""

from collections.abc import Iterable, Mapping, Sequence

NONE = "none"  # a task that nothing has happened to

# In the order in which they need attention.
LABELS = {
    "failed": "Failed",
    "upstream_failed": "Upstream failed",
    "awaiting_input": "Awaiting input",
    "up_for_retry": "Up for retry",
    "running": "Running",
    "restarting": "Restarting",
    "deferred": "Deferred",
    "up_for_reschedule": "Up for reschedule",
    "queued": "Queued",
    "scheduled": "Scheduled",
    NONE: "Not started",
    "success": "Success",
    "skipped": "Skipped",
    "removed": "Removed",
}
RANKS = {state: rank for rank, state in enumerate(LABELS)}


def by_task(tasks_in: Mapping[str | None, Iterable[str]]) -> dict[str, str]:
    """Each task's state in a run. For a mapped task, it is the foremost of its instances'."""
    found: dict[str, str] = {}
    for state in sorted(tasks_in, key=lambda it: -RANKS[it or NONE]):
        found |= dict.fromkeys(tasks_in[state], state or NONE)
    return found


def foremost(of_tasks: Mapping[str, str], task_ids: Sequence[str]) -> str | None:
    """The state that stands for these tasks, or None if the run has none of them."""
    if len(task_ids) == 1:  # most cells of a grid
        return of_tasks.get(task_ids[0])
    return min(filter(None, set(map(of_tasks.get, task_ids))), key=RANKS.__getitem__, default=None)

"""`dag.test()`: one whole run of a DAG, in this process."""

import logging
import re
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from airlane.model.errors import Invalid
from airlane.model.graph import DagGraph
from airlane.model.values import utcnow
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.extensions.plugins import load_plugins
from airlane.sdk.runtime.signals import interruptible
from airlane.sdk.sentinels import NOTSET
from airlane.sdk.timezone import convert_to_utc
from airlane.secrets.local_files import LocalFilesystemBackend
from airlane.testing.finding import place_of
from airlane.testing.finished import FinishedRun
from airlane.testing.performer import Performer
from airlane.testing.scratch import scratch
from airlane.testing.settings import current_settings


def test_dag(
    dag: DAG,
    run_after: datetime | None = None,
    logical_date: datetime | None = NOTSET,
    run_conf: dict[str, Any] | None = None,
    conn_file_path: str | None = None,
    variable_file_path: str | None = None,
    use_executor: bool = False,
    mark_success_pattern: re.Pattern[str] | str | None = None,
) -> FinishedRun:
    """A task that fails does not raise: look at the run's `state`."""
    if use_executor:
        raise Invalid("A test runs in this process, so use_executor is not supported: use `airlane dags trigger`")
    show_logs()
    settings = current_settings()
    with scratch(settings, place_of(settings, Path(dag.fileloc)).team) as deployment:
        with interruptible():
            load_plugins()
        deployment.files = LocalFilesystemBackend(variable_file_path, conn_file_path)
        performer = Performer(deployment, dag)
        run_after = convert_to_utc(run_after) or utcnow()
        order = performer.order(run_after if logical_date is NOTSET else logical_date, run_after, run_conf)
        return performer.run(_passing_over(performer.graph, mark_success_pattern), order)


def show_logs() -> None:
    """Unless logging is set up already, as it is under pytest."""
    logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="[%(asctime)s] %(levelname)s - %(message)s")
    logging.getLogger("alembic").setLevel(logging.WARNING)  # it would announce every temporary database


def _passing_over(graph: DagGraph, pattern: re.Pattern[str] | str | None) -> DagGraph:
    try:
        matches = re.compile(pattern or "").fullmatch
    except re.error as error:
        raise Invalid(f"mark_success_pattern is not a regular expression: {error}") from None
    return replace(graph, tasks=tuple(replace(it, is_noop=True) if matches(it.task_id) else it for it in graph.tasks))

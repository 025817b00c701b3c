"""The parts that the table of commands is written with, and the flags that several commands share."""

import json
from argparse import ArgumentTypeError, BooleanOptionalAction
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple


class Flag(NamedTuple):
    names: list[str]
    summary: str
    options: Mapping[str, Any]  # for argparse


class Command(NamedTuple):
    handler: str  # "module.function", in `handlers`
    summary: str
    flags: tuple[Flag, ...]
    refused: str  # Airflow's flags that Airlane does not support
    constants: Mapping[str, Any]  # more arguments for a handler that serves several commands


def command(handler: str, summary: str, *flags: Flag, refused: str = "", **constants: Any) -> Command:
    return Command(handler, summary, flags, refused, constants)


def flag(names: str, summary: str, **options: Any) -> Flag:
    return Flag(names.split("/"), summary, options)


def switch(names: str, summary: str, **options: Any) -> Flag:
    return flag(names, summary, action="store_true", **options)


def moot(names: str, summary: str, **options: Any) -> Flag:
    """One of Airflow's that asks for what Airlane does anyway. No handler is given it."""
    return flag(names, summary, dest="moot", **options or {"action": "store_true"})


def words(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(",") if word.strip())


def count(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise ArgumentTypeError(f"{text} is not from 0 to {2**31 - 1}")
    return int(text)


def positive(text: str) -> int:
    if not count(text):
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"it is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise ArgumentTypeError("it must be a JSON object")
    return value


COMMON = (
    flag("--project", "a folder with its own airflow.cfg, whose state is kept outside it", type=Path, metavar="FOLDER"),
    switch("-v/--verbose", "log more, and show an error's traceback"),
)
OUTPUT = flag("-o/--output", "how to print it", choices=("table", "json", "yaml", "plain"), default="table")
YES = switch("-y/--yes", "do not ask first")
DRY_RUN = switch("--dry-run", "only show what would be done")
TEAM = flag("--team-name", "the team to act for", dest="team", metavar="NAME")
OF_TEAM = TEAM._replace(summary="only this team's")
COLOR = flag("--color", "colour the output", choices=("auto", "on", "off"), default="auto")
FILE = flag("file", "the file", type=Path)
TARGET = flag("file", "the file to write, or - for standard output", type=Path)
SHOW_VALUES = switch("--show-values", "include values, secret ones too")
HIDE_SENSITIVE = switch("--hide-sensitive", "mask secrets even with --show-values")

DAG_ID = flag("dag_id", "the DAG")
TASK_ID = flag("task_id", "the task")
RUN = flag("run", "the run's id or logical date", metavar="logical_date_or_run_id")
MAP_INDEX = flag("--map-index", "which instance of a mapped task", type=int, default=-1)
BUNDLES = flag("-B/--bundle-name", "only this bundle; may be repeated", action="append", dest="bundle_names")
LOCAL = switch("-l/--local", "parse the files now, and not read the database")
START = flag("-s/--start-date", "the earliest logical date")
END = flag("-e/--end-date", "the latest logical date")
LIMIT = flag("--limit", "the most rows to show", type=positive)
CONF = flag("-c/--conf", "the run's configuration, as a JSON object", type=json_object)
ONLY_FAILED = switch("-f/--only-failed", "only failed tasks")
ONLY_RUNNING = switch("-r/--only-running", "only running tasks")
SAVE = flag("-s/--save", "write it to this file; Graphviz draws any format but .dot", type=Path)
ASSET = (flag("--name", "the asset's name"), flag("--uri", "the asset's URI"))
ALIAS = switch("--alias", "aliases, and not assets")
LATEST_VERSION = flag("--run-on-latest-version", "use the DAG's latest version", action=BooleanOptionalAction)

DAEMON = (
    switch("-D/--daemon", "run in the background"),
    flag("--pid", "write the process id to this file", type=Path, nargs="?"),
    flag("--stdout", "append standard output to this file", type=Path),
    flag("--stderr", "append standard error to this file", type=Path),
    flag("-l/--log-file", "append the log to this file", type=Path),
)
NUM_RUNS = flag("-n/--num-runs", "exit after this many passes", type=int)
SKIP_SERVE_LOGS = moot("-s/--skip-serve-logs", "do not serve logs (only workers ever do)")
ADDRESS = (flag("-H/--host", "the address to listen on"), flag("-p/--port", "the port to listen on", type=count))

"""The flags that put a component in the background and send its output to files."""

import contextlib
import fcntl
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypedDict

from airlane import logs
from airlane.cli.output import say
from airlane.config import Settings
from airlane.config.file_locks import take_lock
from airlane.model.errors import Conflict


class DaemonFlags(TypedDict):
    daemon: bool
    pid: Path | None
    stdout: Path | None
    stderr: Path | None
    log_file: Path | None


@contextlib.contextmanager
def running(settings: Settings, name: str, flags: DaemonFlags) -> Iterator[None]:
    """Enter it before any thread starts or connection opens: it may fork."""

    def file(given: Path | None, extension: str) -> Path | None:
        return given or (settings.home / f"airflow-{name}.{extension}" if flags["daemon"] else None)

    settings.home.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        pid_path = file(flags["pid"], "pid")
        pid_file = stack.enter_context(_locked(pid_path)) if pid_path else None
        targets = {1: file(flags["stdout"], "out"), 2: file(flags["stderr"], "err")}
        streams = {number: stack.enter_context(path.open("ab+")) for number, path in targets.items() if path}
        if flags["daemon"]:
            streams[0] = stack.enter_context(open(os.devnull, "ab+"))
        pid = os.fork() if flags["daemon"] else os.getpid()
        if pid and pid_file:
            print(pid, file=pid_file, flush=True)
        if flags["daemon"]:
            if pid:
                say(f"The {name} runs as process {pid}, and logs to {flags['log_file'] or targets[2]}")
                os._exit(0)
            os.setsid()
        for number, stream in streams.items():
            os.dup2(stream.fileno(), number)
        logs.configure(settings)
        if flags["log_file"]:
            _log_to(stack.enter_context(flags["log_file"].open("a", encoding="utf-8")))
        yield


def holder(pid_file: Path) -> int:
    """The process that it names, if that still lives."""
    with contextlib.suppress(FileNotFoundError), pid_file.open() as file:
        if not take_lock(file.fileno(), fcntl.LOCK_SH):
            return int(file.read())
    raise Conflict(f"No process holds {pid_file}")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[IO[str]]:
    """The lock, not the file, says that the process lives: a crash leaves the file behind."""
    with path.open("a") as file:
        if not take_lock(file.fileno(), fcntl.LOCK_EX):
            raise Conflict(f"It is already running: see {path}")
        file.truncate(0)
        try:
            yield file
        finally:
            path.unlink(missing_ok=True)


def _log_to(stream: IO[str]) -> None:
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(stream)

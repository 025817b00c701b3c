"""Programs that a task starts. None outlives the wait for it."""

import contextlib
import fcntl
import os
import shutil
import signal
from collections.abc import Container, Iterator, Mapping, Sequence
from subprocess import PIPE, STDOUT, Popen, TimeoutExpired

GRACE_SECONDS = 3  # for a program to clean up after SIGTERM
SCRIPT = "AIRLANE_SCRIPT"


@contextlib.contextmanager
def spawn(
    command: Sequence[str], env: Mapping[str, str] | None, cwd: str | None, pass_fds: Sequence[int] = ()
) -> Iterator[Popen[bytes]]:
    """Start a program with its output on one pipe, and wait for it at the end of the block.

    It leads a process group, because scripts end their jobs with `kill 0`. That puts it beyond a signal to the task's
    group, so it also holds a lifeline: a pipe whose closing makes the kernel kill the group, however the task dies.
    """
    if os.environ.get("AIRLANE_TEAM") and os.path.basename(command[0]) == "bash" and tuple(command[1:-1]) == ("-c",):
        # Other teams can read a command line, but not an environment, and a rendered script may hold secrets.
        env = {**(os.environ if env is None else env), SCRIPT: command[2]}
        command = [*command[:2], f'eval "unset {SCRIPT}; ${SCRIPT}"']
    held, lifeline = os.pipe()
    try:
        # No preexec_fn, so that Python can use vfork.
        with Popen(
            command, stdout=PIPE, stderr=STDOUT, env=env, cwd=cwd, process_group=0, pass_fds=(held, *pass_fds)
        ) as process:
            try:
                fcntl.fcntl(held, fcntl.F_SETOWN, -process.pid)
                fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(held, fcntl.F_SETFL, os.O_ASYNC)
                yield process
                process.wait()
            except BaseException:
                _stop(process)
                raise
            fcntl.fcntl(held, fcntl.F_SETFL, 0)  # what it chose to leave in the background may stay
    finally:
        os.close(lifeline)
        os.close(held)


def signal_group(process: Popen[bytes], number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _stop(process: Popen[bytes]) -> None:
    signal_group(process, signal.SIGTERM)
    with contextlib.suppress(TimeoutExpired):
        process.communicate(timeout=GRACE_SECONDS)  # its output ends with the last program, not with their shell
    signal_group(process, signal.SIGKILL)


def exit_codes(codes: int | Container[int] | None) -> Container[int]:
    """The forms that `skip_on_exit_code` takes, as one."""
    return [codes] if isinstance(codes, int) else codes or []


def bash(command: str) -> list[str]:
    """Found on the task's own PATH, which the command's environment may lack."""
    return [shutil.which("bash") or "bash", "-c", command]

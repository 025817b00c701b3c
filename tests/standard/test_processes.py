import os
import subprocess
import sys

import psutil
import pytest

from airlane.standard.hooks.subprocess import SubprocessHook
from airlane.standard.processes import bash, spawn
from tests.site import wait_for


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(params=["", "red"], autouse=True)
def team(request, monkeypatch):
    monkeypatch.setenv("AIRLANE_TEAM", request.param)
    return request.param


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("echo one; echo '  two  ' >&2", (0, "  two")),
        (r"printf 'a\r\nb\r\n'; exit 3", (3, "b")),
        (r"printf 'caf\xe9'", (0, r"caf\xe9")),
        ("true", (0, "")),
        ("", (0, "")),
        (
            '#\nset -e; echo $LINENO $# "\'" $(env | grep -c ^AIRLANE_SCRIPT); false; echo more',
            (1, "2 0 ' 0"),
        ),
        ("yes | head -n 1", (0, "y")),
        ("trap '' TERM; echo done; kill 0", (0, "done")),
    ],
)
def test_exit_code_and_last_line(command, expected):
    assert SubprocessHook().run_command(bash(command)) == expected


def test_a_script_of_a_team_is_on_no_command_line(team):
    shown = SubprocessHook().run_command(bash(r"TOKEN=hunter2; tr -d '\0' </proc/$$/cmdline; true")).output
    assert "bash-c" in shown and ("hunter2" in shown) == (not team)


def test_a_program_may_clean_up_after_its_shell_has_ended(tmp_path, monkeypatch):
    monkeypatch.setattr("airlane.standard.processes.GRACE_SECONDS", 60)
    program = "(trap 'sleep 0.1; touch cleaned; exit' TERM; echo; while :; do sleep 0.01; done); true"
    with pytest.raises(TimeoutError), spawn(bash(program), None, str(tmp_path)) as job:
        job.stdout.readline()
        raise TimeoutError
    assert (tmp_path / "cleaned").exists()


def test_temporary_folder_is_removed():
    folder = SubprocessHook().run_command(bash("touch file; pwd")).output
    assert os.path.isabs(folder)
    assert not os.path.exists(folder)


def test_an_interrupted_wait_ends_the_whole_group(monkeypatch):
    monkeypatch.setattr("airlane.standard.processes.GRACE_SECONDS", 0.1)
    with pytest.raises(TimeoutError), spawn(bash("(trap '' TERM; echo $BASHPID; sleep 600) & wait"), None, None) as job:
        pid = int(job.stdout.readline())
        raise TimeoutError
    wait_for("end of the background job", lambda: is_gone(pid), 10)


def test_a_killed_task_takes_its_programs_with_it():
    script = """
from airlane.standard.processes import bash, spawn
with spawn(bash("sleep 600 & echo $!; wait"), None, None) as job:
    print(int(job.stdout.readline()), flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as task:
        pid = int(task.stdout.readline())
        task.kill()
    wait_for("end of the orphan", lambda: is_gone(pid), 10)


def test_a_finished_command_may_leave_a_daemon():
    (commands, command), (replies, reply) = os.pipe(), os.pipe()
    daemon = f"head -n 1 <&{commands} >&{reply} 2>&- &"
    SubprocessHook().run_command(bash(daemon), pass_fds=[commands, reply])
    os.close(reply)
    os.write(command, b"alive\n")
    assert os.read(replies, 6) == b"alive\n"
    for descriptor in (commands, command, replies):
        os.close(descriptor)

"""The command and the environment that run one of Airlane's modules for a team: confined, in multi-team mode."""

import contextlib
import json
import logging
import os
import pwd
import site
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

from airlane.config import Settings
from airlane.config.protection import sandbox_environ
from airlane.model.errors import Forbidden, Invalid
from airlane.sandbox import boot, landlock
from airlane.sandbox.policy import Access, Policy
from airlane.worker.protection import SHARED_CACHES, Protection, team_folder

log = logging.getLogger(__name__)

MAX_LINKS = 1000


class Launch(NamedTuple):
    command: list[str]
    environ: dict[str, str]
    protection: Protection | None


def launch(
    settings: Settings, team: str, python: str, arguments: list[str], user: str = "", writable: Path | None = None
) -> Launch:
    """`arguments` are a module's name and what its `main` takes."""
    libraries = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    environ = sandbox_environ(settings, team) | {"AIRLANE_TEAM": team}
    environ[boot.LIBRARIES] = os.pathsep.join([sys.implementation.cache_tag, *libraries])
    protection = None
    if settings.multi_team:
        _check_host(settings)
        usual, suffix = os.path.realpath("/proc/self/cwd"), user and f"-{user}"
        scratch = team_folder(settings, team) / f"tmp{suffix}"
        work = scratch.with_name(f"work-{zlib.crc32(os.fsencode(usual)):08x}{suffix}")
        _make_own(scratch, user)
        protection = Protection(settings, team, filter(None, [scratch, work, writable]))
        if _stand_in(work, usual, protection.policy, user):
            environ[boot.WORKING_FOLDER] = str(work)
        environ = {name: value for name, value in environ.items() if name not in SHARED_CACHES}
        environ |= {"TMPDIR": str(scratch), "XDG_CACHE_HOME": str(scratch / ".cache")}
    command = [python, boot.__file__, *arguments]
    if protection or user:
        rules = json.dumps(protection and [protection.policy.rules, protection.policy.listed])
        is_root = os.geteuid() == 0
        entry = [sys.executable, "-I", "-S", boot.__file__, "airlane.sandbox.entry", rules, user if is_root else ""]
        sudo = ["sudo", "--non-interactive", "--preserve-env", "--set-home", f"--user={user}", "--"]
        command = [*(sudo if user and not is_root else []), *entry, *command]
    return Launch(command, environ, protection)


def _check_host(settings: Settings) -> None:
    if (version := landlock.abi()) >= landlock.FULL_ABI:
        return
    has = f"only version {version}" if version else "none, or has it turned off"
    lack = f"This host cannot confine teams' code: it needs Landlock {landlock.FULL_ABI} (Linux 6.12), and has {has}"
    if not settings.get_bool("core", "allow_unconfined_teams"):
        raise Forbidden(f"{lack}. To run the code all the same, set [core] allow_unconfined_teams = True")
    log.warning("%s", lack)


def user_for(settings: Settings, team: str, wanted: str | None) -> str:
    """Who a team's task runs as; empty for the supervisor's own user."""
    default = settings.get("core", "default_impersonation", team)
    if not (user := wanted or default):
        return ""
    try:
        if pwd.getpwnam(user).pw_uid == os.geteuid() and user == (default or user):
            return ""
    except KeyError:
        raise Invalid(f"This host has no user {user!r} to run the task as") from None
    if settings.multi_team and user not in (default, *settings.get_list("core", "run_as_users", team)):
        raise Forbidden(f"run_as_user is {user!r}, who is not in the team's [core] run_as_users")
    return user


def _stand_in(work: Path, usual: str, policy: Policy, user: str) -> bool:
    """For a working folder that takes no new files, as AIRFLOW_HOME does. Links keep relative paths to its old ones."""
    try:
        if policy.whole(usual) == Access.WRITE or len(names := os.listdir(usual)) > MAX_LINKS:
            return False
    except OSError:
        return False
    _make_own(work, user)
    for name in names:
        with contextlib.suppress(OSError):  # it is there already
            if policy.access(target := os.path.join(usual, name)):
                (work / name).symlink_to(target)
    return True


def _make_own(folder: Path, user: str) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(0o700, exist_ok=True)
    if user and os.geteuid() == 0:
        account = pwd.getpwnam(user)
        os.chown(folder, account.pw_uid, account.pw_gid)
    elif user:
        folder.chmod(0o1777)  # only root can give a folder away

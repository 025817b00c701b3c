"""What one team's code may do with this deployment's files."""

import os
import re
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import airlane
from airlane.config import Settings, options
from airlane.config.bundles import bundles
from airlane.config.secret_files import files_in_commands, secret_paths
from airlane.model.scope import GLOBAL
from airlane.sandbox.policy import Access, Policy
from airlane.sandbox.stamps import UNSETTLED, Stamp, inode, stamp, stamps_as_of

# Root owns these even without its capabilities, and what is put in them is run unconfined.
SYSTEM = "/bin /boot /etc /lib /lib32 /lib64 /libx32 /proc /run /sbin /sys /usr /var/spool".split()  # noqa: SIM905
DEVICES = ("/dev/block", "/dev/bsg", "/dev/disk", "/dev/kmsg", "/dev/mapper", "/dev/md", "/dev/mem", "/dev/port")
RESTLESS = ("/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp")  # their entries change too often to be followed
SHARED_CACHES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "XDG_CACHE_HOME")
_TEMPLATES = ("_template", "_template_file")  # of e-mails and pods

_DENIED = re.compile(
    r"Permission denied: '([^'\n]{1,999})'.*"  # as Python says it
    r"|(?<![^ '\"\u2018])([^\s'\"\u2018\u2019]{1,999})['\"\u2019]?: Permission denied.*"  # as most programs do
)


def team_folder(settings: Settings, team: str) -> Path:
    """For its temporary files, caches and environments. No team's name starts with an underscore."""
    return settings.home / "teams" / (team or "_global")


def interpreter(settings: Settings, team: str) -> str:
    """The one that `[core] python` names, or Airlane's own."""
    name = settings.get("core", "python", team)
    if "/" in name:
        return str(settings.get_path("core", "python", team))
    return (shutil.which(name, path=settings.environ.get("PATH")) or name) if name else sys.executable


class Protection:
    def __init__(self, settings: Settings, team: str, also_writable: Iterable[Path] = ()) -> None:
        self._settings, self._team = settings, team
        self._rules: dict[str, Access] = {}
        home, every_bundle = settings.home, bundles(settings)
        own = [bundle for bundle in every_bundle if bundle.team == team != GLOBAL]
        common = [bundle.area for bundle in every_bundle if bundle.team == GLOBAL]
        others = [bundle.area for bundle in every_bundle if bundle.team not in (GLOBAL, team)]
        for bundle in every_bundle:
            if bundle.is_fetched and bundle.team in (GLOBAL, team):
                bundle.area.mkdir(parents=True, exist_ok=True)  # only what exists can be granted
        extensions = [settings.get_path("core", "plugins_folder", team), home / "config"]
        granted = [*extensions, *common, *(bundle.area for bundle in own)]
        imported = _absolute([*sys.path, *settings.environ.get("PYTHONPATH", "").split(os.pathsep)])

        if not any(home.is_relative_to(folder) for folder in imported):
            self._set(Access.WRITE, [home])  # it may lie in a system folder, and its data folders are still for tasks
        self._rules |= dict.fromkeys(_repositories(granted), Access.READ)
        self._rules |= dict.fromkeys(_repositories(others), Access.NONE)
        self._set(Access.NONE, [*others, *self._foreign_code([*granted, *others]), *self._other_environments()])
        self._set(Access.NONE, self._private())
        run_by_others = [*imported, *extensions, *self._code(), *_links_in([*extensions, *common])]
        self._set(Access.READ, run_by_others, within=Policy(self._rules))  # no link opens what is denied
        self._set(Access.READ, common)
        code = Policy(self._rules)
        for bundle in own:
            is_code = bundle.is_fetched or code.access(str(bundle.area.resolve())) == Access.READ
            self._set(Access.READ if is_code else Access.WRITE, [bundle.area])
        self._set(Access.READ, [team_folder(settings, team)])
        self._set(Access.WRITE, also_writable)

        # Python imports only from a folder that it can list.
        self.policy = Policy(self._rules, map(os.path.realpath, [*imported, *granted, Path("/dev")]))
        self._inodes = {folder: inode(folder) for folder in map(str, granted)}
        split = (folder for folder in self.policy.split_folders() if folder not in RESTLESS)
        self._listings: dict[str, tuple[Stamp | None, set[tuple[str, int]]]] = {
            folder: (UNSETTLED, self._list(folder)) for folder in split
        }

    def is_current(self) -> bool:
        """A grant stays with the folder or file that it was made for, not with its name, and new ones have none."""
        for folder, (seen, entries) in self._listings.items():
            if stamp(folder) != seen:
                self._listings[folder] = stamps_as_of(time.time_ns(), [folder])[folder], entries
                if self._list(folder) != entries:
                    self._listings[folder] = UNSETTLED, entries
                    return False
        return all(inode(folder) == seen for folder, seen in self._inodes.items())

    def explain(self, text: str) -> str:
        """The kernel's refusal looks like any other, so say where it was Airlane's."""
        is_worth_a_look = len(text) < 2**16 and "Permission denied" in text
        return _DENIED.sub(self._annotate, text, count=8) if is_worth_a_look else text

    def _annotate(self, denial: re.Match[str]) -> str:
        path = (denial[1] or denial[2]).replace("\0", "")
        path = path if path.startswith(("/proc/", "/dev/")) else os.path.realpath(path)  # those lead elsewhere here
        access = self.policy.access(path)
        if access == Access.NONE:
            return f"{denial[0]} (Airlane protects this path from teams' code)"
        if access == Access.READ:
            return f"{denial[0]} (Airlane protects this path: teams' code cannot change it)"
        for folder in (path, os.path.dirname(path)):
            if self.policy.whole(folder) < access:
                return f"{denial[0]} (Airlane protects a path beneath {folder}, which closes it: use $TMPDIR)"
        return denial[0]

    def _set(self, access: Access, paths: Iterable[Path], within: Policy | None = None) -> None:
        for path in paths:
            for step in path.parents:
                self._pin(step)
            self._pin(path)
            real = os.path.realpath(path)
            if within is None or within.access(real):
                self._rules[real] = access

    def _pin(self, path: Path) -> None:
        """Whoever could replace a link could lead Airlane to files of their own."""
        if os.path.islink(path):
            self._rules.setdefault(os.path.join(os.path.realpath(path.parent), path.name), Access.READ)

    def _code(self) -> Iterator[Path]:
        """All that Airlane, other teams or the account's own shell may later run."""
        environ = self._settings.environ
        named = [*SYSTEM, sys.prefix, sys.base_prefix, sys.executable, os.path.dirname(airlane.__file__)]
        for variable in ("PATH", "LD_LIBRARY_PATH", "PYTHONPYCACHEPREFIX", *SHARED_CACHES):
            named += environ.get(variable, "").split(os.pathsep)
        yield from _absolute(named)
        account = Path(environ.get("HOME") or os.path.expanduser("~"))
        yield from (account / ".profile", *account.glob(".*"))
        yield self._settings.get_path("core", "plugins_folder")
        yield from files_in_commands(self._settings)
        for team, section, key in self._settings.addresses():
            if (section, key) == ("core", "python"):
                python = Path(interpreter(self._settings, team)).absolute()
                yield from (python, _installation(python), _installation(python.resolve()))
            elif (key.endswith(_TEMPLATES) or (key == "requirements" and team == GLOBAL)) and (
                path := self._named(team, section, key)
            ):
                yield path

    def _foreign_code(self, settled: list[Path]) -> Iterator[Path]:
        """Other teams' plugins, and their requirements, in which an index's URL may hold a password."""
        requirements = self._named(self._team, "core", "requirements")
        needed = [*settled, self._settings.get_path("core", "plugins_folder"), *filter(None, [requirements])]
        for team, section, key in self._settings.addresses():
            path = team and key in ("requirements", "plugins_folder") and self._named(team, section, key)
            if path and not any(path.is_relative_to(it) or it.is_relative_to(path) for it in needed):
                yield path

    def _named(self, team: str, section: str, key: str) -> Path | None:
        is_named = options.PATH in options.traits(section, key) and self._settings.get(section, key, team)
        return self._settings.get_path(section, key, team) if is_named else None

    def _private(self) -> Iterator[Path]:
        yield from (*secret_paths(self._settings), *map(Path, DEVICES))
        yield from (self._settings.home / name for name in ("teams", "bundles"))
        yield self._settings.get_path("logging", "base_log_folder")
        yield self._settings.get_path("logging", "dag_processor_child_process_log_directory")

    def _other_environments(self) -> Iterator[Path]:
        teams = [at.team for at in self._settings.addresses() if (at.section, at.key) == ("core", "python")]
        found = {_installation(Path(interpreter(self._settings, team))) for team in teams}
        needed = {Path(sys.prefix), _installation(Path(interpreter(self._settings, self._team)))}
        return (folder for folder in found - needed if (folder / "pyvenv.cfg").exists())

    def _list(self, folder: str) -> set[tuple[str, int]]:
        """The entries that need a grant. Denied ones may come and go, and so may files that can be read without."""
        is_readable = self.policy.whole(folder)
        try:
            with os.scandir(folder) as entries:
                needy = (it for it in entries if self.policy.access(it.path) and (it.is_dir() or not is_readable))
                return {(it.name, it.inode()) for it in needy}
        except OSError:
            return set()


def _repositories(folders: Iterable[Path]) -> set[str]:
    """Git's own folders at or above these, with all the code and the operator's hooks. A team could plant a link."""
    above = {step for folder in folders for step in (folder.resolve(), *folder.resolve().parents)}
    return {str(step / ".git") for step in above if os.path.exists(step / ".git")}


def _links_in(folders: Iterable[Path]) -> Iterator[Path]:
    return (entry for folder in folders for entry in folder.glob("*") if entry.is_symlink())


def _absolute(names: Iterable[str]) -> list[Path]:
    return [Path(name) for name in names if name.startswith("/") and name != "/"]


def _installation(python: Path) -> Path:
    is_in_prefix = python.parent.name == "bin" and len(python.parts) > 3
    return python.parent.parent if is_in_prefix else python

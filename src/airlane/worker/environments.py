"""The interpreter for a team's code, built from its requirements file and its added providers if it has any.

Builds live side by side in the team's folder. A link named by the digest of what went into one says that it is
complete, and the link `latest` names the one to fall back on. Components take turns to build, by a file lock.
"""

import asyncio
import contextlib
import hashlib
import logging
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from airlane import __version__
from airlane.config import Settings, added_providers
from airlane.config.file_locks import locked
from airlane.model.errors import AirlaneError, Invalid
from airlane.model.scope import GLOBAL
from airlane.sandbox.stamps import stamp
from airlane.worker.launch import launch
from airlane.worker.protection import interpreter, team_folder

log = logging.getLogger(__name__)

BUILD_SECONDS = 1800
WAIT_SECONDS = 30  # that jobs wait for a new environment before they make do with the old one
RETRY_SECONDS = 300
BUILDS_KEPT = 3  # since tasks may still be running in earlier ones
LARGEST_FILE = 2**24
TAIL_BYTES = 4000
MAX_INCLUDED = 100  # each is looked at before every job

_INCLUDE = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(?:-[rc]|--requirement|--constraint)[ \t=]*([^\s\0]+)", re.MULTILINE)


class Environment:
    def __init__(self, settings: Settings, team: str) -> None:
        self._settings, self._team = settings, team
        self._base = interpreter(settings, team)
        self._folder = team_folder(settings, team) / "environments"
        is_named = settings.get("core", "requirements", team)
        self._requirements = str(settings.get_path("core", "requirements", team)) if is_named else ""
        self._providers = team_folder(settings, team) / "providers.txt"
        self._python = self._built("latest") or (None if is_named else self._base)
        self.error: str | None = None  # of the last build
        self._included: list[str] = []
        self._seen: object = None
        self._build: asyncio.Task[None] | None = None
        self._changed_at = self._tried_at = 0.0

    @property
    def is_built(self) -> bool:
        return bool(self._requirements) or (self._team != GLOBAL and os.access(self._providers, os.F_OK))

    def python(self) -> str | None:
        """None while a job should wait for `built`. Raises Invalid if there is nothing to run it with."""
        if not self.is_built:
            return self._base
        now = time.monotonic()
        if self._build is None or self._build.done():
            if (seen := self._stamps()) != self._seen:
                self._included = _included_by(self._requirements)
                seen = self._stamps()
            if seen != self._seen or (self.error and now > self._tried_at + RETRY_SECONDS):
                self._changed_at = now if seen != self._seen else self._changed_at
                self._seen, self._build = seen, asyncio.create_task(self._update())
        if self._build and not self._build.done() and (not self._python or now < self._changed_at + WAIT_SECONDS):
            return None
        if self._python is None:
            raise Invalid(self.error)
        return self._python

    async def built(self, patience: float | None = WAIT_SECONDS) -> None:
        assert self._build
        await asyncio.wait([self._build], timeout=patience)

    async def close(self) -> None:
        if self._build:
            self._build.cancel()
            await asyncio.wait([self._build])

    async def add(self, providers: Sequence[str]) -> None:
        """Build with these too, in place of others of their names. They are noted only if that works."""
        async with locked(self._folder / "lock"):
            wanted = added_providers.merged(self._providers, providers)
            await self._provide(wanted)
            added_providers.write(self._providers, wanted)

    def _stamps(self) -> object:
        return [stamp(path) for path in (self._requirements, str(self._providers), *self._included)]

    async def _update(self) -> None:
        try:
            async with locked(self._folder / "lock"):
                await self._provide(added_providers.read(self._providers))
            self.error = None
        except (AirlaneError, OSError) as error:
            source = self._requirements or self._providers
            fallback = ", so the last one that was built stays in use" if self._python else ""
            self.error = f"The Python environment could not be built from {source}{fallback}: {error}"
            log.error("%s", self.error)
        self._tried_at = time.monotonic()

    async def _provide(self, providers: list[str]) -> None:
        digest = await asyncio.to_thread(self._digest, providers)
        if self._built(digest) is None:
            self._link(digest, await self._make(providers))
        self._link("latest", (self._folder / digest).resolve())
        await asyncio.to_thread(self._prune)
        self._python = self._built(digest)

    async def _make(self, providers: list[str]) -> Path:
        log.info("Building a Python environment from %s", self._requirements or self._providers)
        target = Path(tempfile.mkdtemp(prefix="build-", dir=self._folder))
        target.chmod(0o755)  # tasks may run as other users
        try:
            arguments = [self._base, self._requirements, str(target), *providers]
            await self._run(["airlane.sandbox.building", *arguments], target)
        except BaseException:
            await asyncio.to_thread(shutil.rmtree, target, ignore_errors=True)
            raise
        return target

    async def _run(self, arguments: list[str], target: Path) -> None:
        command, environ, protection = launch(self._settings, self._team, sys.executable, arguments, writable=target)
        with tempfile.TemporaryFile(dir=self._folder) as output:
            process = subprocess.Popen(
                command, env=environ, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
            try:
                code = await asyncio.to_thread(process.wait, BUILD_SECONDS)
            except subprocess.TimeoutExpired:
                raise Invalid(f"it took more than {BUILD_SECONDS} seconds") from None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            if code:
                output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
                said = output.read().decode(errors="replace").replace("\0", "").strip() or f"exit code {code}"
                raise Invalid(protection.explain(said) if protection else said)

    def _digest(self, providers: list[str]) -> str:
        file = self._requirements
        if file and (not os.path.isfile(file) or os.path.getsize(file) > LARGEST_FILE):
            raise Invalid(f"it is not a file of at most {LARGEST_FILE // 2**20} MB")
        included = [stamp(path) for path in _included_by(file)]  # not their text: a team can name any file
        makers = (__version__, __file__, os.path.realpath(self._base), file, providers, *included)
        return hashlib.sha256(repr(makers).encode() + (Path(file).read_bytes() if file else b"")).hexdigest()[:16]

    def _built(self, link: str) -> str | None:
        folder = self._folder / link
        return str(folder.resolve() / "bin" / "python") if folder.exists() else None

    def _link(self, name: str, target: Path) -> None:
        (draft := self._folder / "draft").unlink(missing_ok=True)
        draft.symlink_to(target.name)
        draft.replace(self._folder / name)
        os.utime(target)

    def _prune(self) -> None:
        for old in sorted(self._folder.glob("build-*"), key=os.path.getmtime)[:-BUILDS_KEPT]:
            for link in self._folder.iterdir():
                if link.is_symlink() and link.readlink().name == old.name:
                    link.unlink()
            shutil.rmtree(old, ignore_errors=True)


def _included_by(requirements: str) -> list[str]:
    """With `-r` or `-c`, however indirectly."""
    files = [requirements]
    for file in files:
        with contextlib.suppress(OSError):
            if os.path.isfile(file) and os.path.getsize(file) <= LARGEST_FILE:
                for name in _INCLUDE.findall(Path(file).read_bytes()):
                    path = os.path.normpath(os.path.join(os.path.dirname(file), os.fsdecode(name)))
                    if path not in files and len(files) <= MAX_INCLUDED:
                        files.append(path)
    return files[1:]

"""A branch, tag or commit of a Git repository.

Git only downloads objects. It never checks anything out, so no hook, filter or attribute of the repository has a say.
"""

import os
import posixpath
import re
from collections.abc import AsyncIterator
from typing import Annotated, Literal
from urllib.parse import quote

from msgspec import Meta

from airlane.bundles.base import Arguments, FetchedBundle, Services, Snapshot, arguments_of
from airlane.bundles.git_access import Access, split_url
from airlane.bundles.git_program import Git
from airlane.bundles.tree import batches
from airlane.config import Settings, keys
from airlane.config.bundles import BundleConfig, git_conn_id
from airlane.config.secret_files import is_exposed
from airlane.model.bundles import Entry, Manifest, digest_of
from airlane.model.errors import Invalid
from airlane.model.scope import GLOBAL

MAX_SUBMODULES = 100
KINDS: dict[bytes, Literal["program", "link"]] = {b"100755": "program", b"120000": "link"}
PAGES = {"github.com": "tree", "gitlab.com": "-/tree", "bitbucket.org": "src"}
LFS_POINTER, LFS_POINTER_SIZES = b"version https://git-lfs.github.com/spec/v1\noid ", range(120, 150)

_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")


class _Arguments(Arguments, forbid_unknown_fields=True, kw_only=True):
    tracking_ref: Annotated[str, Meta(pattern=r"^(?![-+])(?!.*(\.\.|@\{))[^\x00-\x20~^:?*\[\\]+\Z")]
    subdir: str | None = None
    git_conn_id: str | None = None
    repo_url: str | None = None
    submodules: bool = False
    prune_dotgit_folder: bool = True
    sparse_dirs: list[str] | None = None


class GitBundle(FetchedBundle):
    def __init__(self, settings: Settings, config: BundleConfig) -> None:
        self._arguments, self._settings = arguments_of(config, _Arguments), settings
        super().__init__(settings, config, self._arguments)
        if not self._arguments.prune_dotgit_folder:
            raise Invalid(f"Bundle {self.name!r}: prune_dotgit_folder cannot be false, since no checkout has a .git")
        self._sparse = tuple(
            os.fsencode(posixpath.normpath(it).strip("/") + "/") for it in self._arguments.sparse_dirs or ()
        )

    async def fetch(self, services: Services) -> Snapshot:
        access = await self._access(services)
        self.private.mkdir(0o700, parents=True, exist_ok=True)
        with access.environment(self._settings.environ, self.private) as environ:
            git = Git(self.private / "git", environ, access.secrets)
            await git.prepare()
            commit = await _fetch(git, access.url, self._arguments.tracking_ref)
            entries = tuple([entry async for entry in self._entries(git, access.url, commit, b"", [])])
        if not self._settings.environ.get("GIT_LFS_SKIP_SMUDGE"):
            await _refuse_lfs(git, entries)
        subdir = self.config.subdir
        return Snapshot(commit, Manifest(entries, subdir), git.contents, page_of(access.url, subdir))

    async def _access(self, services: Services) -> Access:
        conn_id = git_conn_id(self.config)
        connection = await services.connection(conn_id, self.team)
        if connection is None and (self._arguments.git_conn_id or not self._arguments.repo_url):
            raise Invalid(f"there is no connection {conn_id!r}")
        is_teams_own = self.team != GLOBAL and connection != await services.connection(conn_id, GLOBAL)
        access = Access(self._arguments.repo_url, connection, for_team=self.team != GLOBAL, is_teams_own=is_teams_own)
        if access.key_file and is_exposed(self._settings, access.key_file):
            advice = f"move it into {self._settings.home / keys.FOLDER}, or use private_key"
            raise Invalid(f"every team's code could read the key_file of the connection {conn_id!r}: {advice}")
        return access

    async def _entries(self, git: Git, url: str, commit: str, prefix: bytes, met: list[bytes]) -> AsyncIterator[Entry]:
        """`met` gathers the submodules."""
        for line in (await git.run("ls-tree", "-r", "-l", "-z", commit)).split(b"\0")[:-1]:
            about, _, name = line.partition(b"\t")
            (mode, kind, digest, size), path = about.split(), prefix + name
            if kind == b"blob" and self._is_wanted(path):
                yield Entry(path, KINDS.get(mode, "file"), digest.decode(), int(size))
            elif kind == b"commit" and self._arguments.submodules and self._is_wanted(path + b"/"):
                met.append(path)
                if len(met) > MAX_SUBMODULES:
                    raise Invalid(f"it has more than {MAX_SUBMODULES} submodules")
                inner_url = await _submodule_url(git, url, commit, os.fsdecode(name))
                inner = await _fetch(git, inner_url, digest.decode())
                async for entry in self._entries(git, inner_url, inner, path + b"/", met):
                    yield entry

    def _is_wanted(self, path: bytes) -> bool:
        """As in Git's cone mode: all that is beneath the folders, and the files of the folders above them."""
        folder = path[: path.rfind(b"/") + 1]
        return not self._sparse or any(path.startswith(it) or it.startswith(folder) for it in self._sparse)


def page_of(url: str, subdir: str) -> str | None:
    """Where people can see a version, if the host is a well-known one."""
    _, host, path = split_url(url)
    if (host := host.rpartition("@")[2].partition(":")[0].lower()) not in PAGES:
        return None
    repository = quote(path.strip("/").removesuffix(".git"))
    return f"https://{host}/{repository}/{PAGES[host]}/{{version}}/{quote(subdir)}".rstrip("/")


async def _fetch(git: Git, url: str, ref: str) -> str:
    """The commit. Whoever may push cannot divert it: a commit's id beats a branch's name, which beats a tag's."""
    own = f"refs/fetched/{digest_of(url.encode())}"
    if _COMMIT.fullmatch(ref):
        if not await git.commit(ref):
            await git.fetch(url, f"+refs/heads/*:{own}/heads/*", f"+refs/tags/*:{own}/tags/*")
        if commit := await git.commit(ref):
            return commit
    names = [ref] if ref == "HEAD" or ref.startswith("refs/") else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
    listed = os.fsdecode(await git.run("ls-remote", "--", url, *names))
    offered = {name: digest for digest, _, name in (line.partition("\t") for line in listed.splitlines())}
    if (name := next((name for name in names if name in offered), None)) is None:
        raise Invalid(f"{url} has no branch, tag or commit {ref!r}")
    if offered[name] != await git.commit(f"{own}/tracked"):
        await git.fetch(url, f"+{name}:{own}/tracked")
    if (commit := await git.commit(f"{own}/tracked")) is None:
        raise Invalid(f"{name} is not a commit")
    return commit


async def _refuse_lfs(git: Git, entries: tuple[Entry, ...]) -> None:
    """A task would take the pointer for the file."""
    for batch in batches(it for it in entries if it.size in LFS_POINTER_SIZES):
        for entry, content in zip(batch, await git.contents(tuple(it.digest for it in batch)), strict=True):
            if content.startswith(LFS_POINTER):
                raise Invalid(
                    f"{os.fsdecode(entry.path)!r} is in Git LFS, which is not supported: commit the file itself, or "
                    "leave it out with sparse_dirs. If no task reads such files, set GIT_LFS_SKIP_SMUDGE=1"
                )


async def _submodule_url(git: Git, parent: str, commit: str, path: str) -> str:
    """The repository chooses it, so it may not name another server than its own, or a folder of this host."""
    listed = os.fsdecode(await git.run("config", "--null", "--list", "--no-includes", f"--blob={commit}:.gitmodules"))
    values = {key: value for key, _, value in (item.partition("\n") for item in listed.split("\0"))}
    section = next((key.removesuffix("path") for key in values if key.endswith(".path") and values[key] == path), "")
    url, (scheme, host, location) = values.get(f"{section}url", ""), split_url(parent)
    if url.startswith(("./", "../")):
        url = parent.removesuffix(location) + posixpath.normpath(posixpath.join(location, url))
    if not host or split_url(url)[:2] != (scheme, host):
        raise Invalid(f"the submodule {path!r} is not on the server of its repository")
    return url

import asyncio
import getpass
import json
import os
import shutil
import subprocess
from urllib.parse import quote

import pytest

from airlane.bundles import tree
from airlane.bundles.git import page_of
from airlane.bundles.kinds import open_bundle
from airlane.config import Settings
from airlane.config.bundles import bundles
from airlane.model.errors import Invalid
from airlane.model.requests import ConnectionSpec
from tests.bundles.repository import TOKEN, USER, Repository, git_bundle, needs_git, serving

pytestmark = needs_git

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "served/code")


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "served") as server:
        yield server


@pytest.fixture
def fetch(tmp_path):
    """Returns the snapshot and its files. The connection is the bundle's owner's."""

    def fetch(owner=None, connection=None, given=(), **kwargs):
        class Services:
            async def connection(self, conn_id, team):
                return ConnectionSpec(conn_id=conn_id, **connection) if connection and team == (owner or "") else None

        async def main():
            snapshot = await open_bundle(settings, *bundles(settings)).fetch(Services())
            tree.check(snapshot.manifest)
            entries = snapshot.manifest.entries
            contents = await snapshot.read(tuple(it.digest for it in entries))
            return snapshot, {it.path.decode(): text.decode() for it, text in zip(entries, contents, strict=True)}

        environ = {"AIRFLOW_HOME": str(tmp_path / "home"), "HOME": str(tmp_path), "PATH": os.environ["PATH"]}
        environ["AIRFLOW__CORE__MULTI_TEAM"] = "True"
        environ["AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST"] = json.dumps([git_bundle("code", owner, **kwargs)])
        settings = Settings.load(environ | dict(given))
        return asyncio.run(main())

    return fetch


def test_a_branch_a_tag_or_a_commit_is_tracked_and_no_other_name_diverts_it(repository, fetch):
    first, second, third = (repository.commit({"a.py": text}) for text in "123")
    repository.git("tag", "-a", "-m", "release", "v1", first)
    repository.git("tag", "main", first)
    repository.git("branch", "x/refs/heads/main", first)
    repository.git("branch", second[:9], first)
    repository.git("replace", second, first)
    for ref, commit, text in [
        ("main", third, "3"),
        ("v1", first, "1"),
        (second, second, "2"),
        (second[:9], second, "2"),
    ]:
        snapshot, files = fetch(repo_url=str(repository.path), tracking_ref=ref)
        assert (snapshot.version, files) == (commit, {"a.py": text})


def test_a_file_in_lfs_is_refused_unless_it_is_left_out_or_pointers_are_wanted(repository, fetch):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 7\n"
    repository.commit({"dags/a.py": "#" * len(pointer), "models/big.bin": pointer})
    with pytest.raises(Invalid, match=r"'models/big\.bin' is in Git LFS"):
        fetch(repo_url=str(repository.path))
    assert list(fetch(repo_url=str(repository.path), sparse_dirs=["dags"])[1]) == ["dags/a.py"]
    assert fetch(repo_url=str(repository.path), given={"GIT_LFS_SKIP_SMUDGE": "1"})[1]["models/big.bin"] == pointer


def test_a_rewritten_branch_is_followed(repository, fetch):
    first, _ = repository.commit({"a.py": "1"}), repository.commit({"a.py": "2"})
    fetch(repo_url=str(repository.path))
    repository.git("update-ref", "refs/heads/main", first)
    assert fetch(repo_url=str(repository.path))[0].version == first


@pytest.mark.parametrize(
    ("kwargs", "complaint"),
    [
        ({"tracking_ref": "--upload-pack=x"}, "tracking_ref"),
        ({"tracking_ref": "main:refs/heads/x"}, "tracking_ref"),
        ({"tracking_ref": "absent"}, "has no branch, tag or commit 'absent'"),
        ({"subdir": "a/../../x"}, "leads out"),
        ({"subdir": "absent"}, "no folder 'absent'"),
        ({"subdir": "link"}, "no folder 'link'"),
        ({"branch": "main"}, "unknown field `branch`"),
        ({"git_conn_id": "absent"}, "no connection 'absent'"),
        ({"repo_url": None}, "no connection 'git_default'"),
        ({"repo_url": "ext::true"}, "not allowed"),
        ({"prune_dotgit_folder": False}, "prune_dotgit_folder"),
    ],
)
def test_wrong_arguments_are_named(repository, fetch, kwargs, complaint):
    (repository.path / "link").symlink_to("..")
    repository.commit()
    with pytest.raises(Invalid, match=complaint):
        fetch(**{"repo_url": str(repository.path), **kwargs})


def test_sparse_dirs_keep_what_git_would(repository, fetch):
    repository.commit(dict.fromkeys(["top", "a/near", "a/b/in", "a/b/c/in", "a/bb/out", "d/out"], ""))
    _, files = fetch(repo_url=str(repository.path), sparse_dirs=["a/b/"])
    repository.git("sparse-checkout", "set", "--cone", "a/b")
    assert set(files) == {line[2:] for line in repository.git("ls-files", "-t").splitlines() if line[0] == "H"}


@pytest.mark.parametrize("place", ["connection", "url"])
def test_a_password_is_used_but_never_stored_or_shown(repository, server, fetch, tmp_path, place):
    commit = repository.commit({"a.py": "1"})
    (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    access = {"connection": {"host": f"{server.url}/code", "login": USER, "password": TOKEN}}
    if place == "url":
        access = {"repo_url": f"{server.url}/code".replace("//", f"//{USER}:{quote(TOKEN, safe='')}@")}
    assert fetch(**access)[0].version == commit
    server.is_down = True
    with pytest.raises(Invalid, match=r"Not now, \*\*\* \*\*\*"):
        fetch(**access)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_a_wrong_password_is_an_error(repository, server, fetch):
    with pytest.raises(Invalid, match="Authentication failed"):
        fetch(connection={"host": f"{server.url}/code", "login": USER, "password": "mistaken"})


def test_a_redirect_does_not_take_the_password_along(repository, server, fetch, tmp_path):
    repository.commit()
    with serving(tmp_path / "served") as other:
        server.redirect = other.url
        with pytest.raises(Invalid):
            fetch(connection={"host": f"{server.url}/code", "login": USER, "password": TOKEN})
    assert set(other.authorizations) == {None}


def test_a_teams_connection_cannot_use_what_the_processor_has(repository, server, fetch, tmp_path):
    repository.commit()
    for host in (str(repository.path), f"file://{repository.path}", f"file://host{repository.path}"):
        with pytest.raises(Invalid, match="cannot name a folder"):
            fetch("red", {"host": host})
    with pytest.raises(Invalid, match="cannot have host_proxy_cmd"):
        fetch("red", {"host": server.url, "extra": '{"host_proxy_cmd": "true"}'})
    (tmp_path / ".gitconfig").write_text("[credential]\nhelper = store\n")
    (tmp_path / ".git-credentials").write_text(server.url.replace("//", f"//{USER}:{quote(TOKEN, safe='')}@") + "\n")
    assert fetch(None, {"host": f"{server.url}/code"})
    with pytest.raises(Invalid, match="could not read Username"):
        fetch("red", {"host": f"{server.url}/code"})


def test_a_key_file_must_be_where_teams_cannot_read_it(repository, fetch, tmp_path):
    def fetch_with(key):
        return fetch(connection={"host": str(repository.path), "extra": json.dumps({"key_file": str(key)})})

    commit = repository.commit()
    (keys := tmp_path / "home/keys").mkdir(parents=True)
    (keys / "link").symlink_to(tmp_path / "key")
    for key in (tmp_path / "key", "~/.ssh/id", keys / "link", keys / "../key"):
        with pytest.raises(Invalid, match="could read the key_file"):
            fetch_with(key)
    assert fetch_with(keys / "deploy")[0].version == commit


def test_submodules_come_only_when_asked_and_only_from_the_same_server(repository, server, fetch, tmp_path):
    library = Repository(tmp_path / "served/library")
    pinned, _ = library.commit({"lib.py": "old"}), library.commit({"lib.py": "new"})
    access = {"connection": {"host": f"{server.url}/code", "login": USER, "password": TOKEN}}

    def point_at(url):
        modules = repository.forge("blob", f'[submodule "a.b"]\npath = lib\nurl = {url}\n'.encode())
        repository.commit_tree(("100644", ".gitmodules", modules), ("160000", "lib", pinned))

    point_at("../library")
    assert "lib/lib.py" not in fetch(**access)[1]
    assert fetch(**access, submodules=True)[1]["lib/lib.py"] == "old"
    with serving(tmp_path / "served") as other:
        for url in (library.path, f"file://{library.path}", f"{other.url}/library", "ext::true"):
            point_at(url)
            with pytest.raises(Invalid, match="not on the server of its repository"):
                fetch(**access, submodules=True)
    assert not other.authorizations


@pytest.mark.parametrize("name", ["..", ".git", ".GIT", "link"])
def test_a_forged_tree_is_refused(repository, fetch, name):
    blob = repository.forge("blob", b"..")
    repository.commit_tree(("120000", "link", blob), ("40000", name, repository.tree(("100644", "x", blob))))
    with pytest.raises(Invalid, match=r"forbidden path|same path"):
        fetch(repo_url=str(repository.path))


def test_a_small_repository_of_endless_files_is_refused(repository, fetch, monkeypatch):
    monkeypatch.setattr("airlane.bundles.git_program.MAX_OUTPUT_BYTES", 2**16)
    entries = [("100644", "x", repository.forge("blob", b""))]
    for _ in range(10):
        inner = repository.tree(*entries)
        entries = [("40000", str(number), inner) for number in range(10)]
    repository.commit_tree(*entries)
    with pytest.raises(Invalid, match="too many files"):
        fetch(repo_url=str(repository.path))


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("https://github.com/a/b.git", "https://github.com/a/b/tree/{version}/dags"),
        ("git@gitlab.com:a/b.git", "https://gitlab.com/a/b/-/tree/{version}/dags"),
        ("https://me:token@bitbucket.org/a/b", "https://bitbucket.org/a/b/src/{version}/dags"),
    ],
)
def test_known_hosts_get_a_link(url, page):
    assert page_of(url, "dags") == page


@pytest.mark.skipif(not (SSHD and os.path.isdir("/run/sshd")), reason="sshd is not installed")
def test_ssh_with_an_inline_key_and_a_passphrase(repository, fetch, tmp_path):
    commit = repository.commit()
    for name, passphrase in (("host", ""), ("key", "open sesame")):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", passphrase, "-f", tmp_path / name], check=True)
    server = f"{SSHD} -i -f /dev/null -h {tmp_path}/host -oStrictModes=no -oAuthorizedKeysFile={tmp_path}/key.pub"
    extra = {
        "private_key": (tmp_path / "key").read_text().replace("\n", "\r\n").strip(),
        "private_key_passphrase": "open sesame",
        "known_hosts_file": str(tmp_path / "known hosts"),
        "host_proxy_cmd": server,
    }
    url = f"{getpass.getuser()}@git.test:{repository.path}"
    with pytest.raises(Invalid, match="Host key verification failed"):
        fetch(connection={"host": url, "extra": json.dumps(extra | {"strict_host_key_checking": "yes"})})
    assert fetch(connection={"host": url, "extra": json.dumps(extra)})[0].version == commit
    assert not list((tmp_path / "home").rglob("key"))

"""A whole deployment in one command: it sets the database up, then keeps a process running for each component."""

import socket
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from airlane.auth.simple import SimpleAuthManager, logins, passwords_file
from airlane.cli.family import Family
from airlane.cli.handlers import connections, db, pools, variables
from airlane.cli.handlers.components import free_address
from airlane.cli.session import Session
from airlane.config import checks
from airlane.config.bundles import bundles
from airlane.operations import resources, teams
from airlane.store.resources import Resource
from airlane.store.rotation import check_keys
from airlane.store.teams import names

SEED_FILES: dict[str, Callable[[Path], Sequence[Resource]]] = {
    "variables.json": variables.read,
    "connections.json": connections.read,
    "pools.json": pools.read,
}


def standalone(session: Session, host: str | None, port: int | None) -> int:
    host, port = free_address(session, host, port)
    _set_up(session)
    passwords = logins(session.settings)
    session.close()
    family = Family()
    try:
        family.start(["api-server", "--host", host, "--port", str(port)])
        for words in (["scheduler"], ["dag-processor"], ["triggerer", "--all-teams"]):
            family.start(words)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        while not _answers(host, port):
            if not family.tend(timeout=0.02):
                return 0
        _greet(session, host, port, passwords)
        while family.tend(timeout=3600):
            pass
        return 0
    finally:
        family.stop()


def _set_up(session: Session) -> None:
    checks.validate(session.settings)
    db.migrate_quietly(session)
    # Only the default one: a folder that the settings name may be unmounted, and an empty one would retire its DAGs.
    if (usual := session.settings.home / "dags") in _folders(session) and not usual.is_symlink():
        usual.mkdir(parents=True, exist_ok=True)
    of_users = SimpleAuthManager(session.settings)._get_teams() if logins(session.settings) else set()
    with session.writing() as tx:
        check_keys(tx)
        teams.sync(tx)
        for team in sorted(of_users - set(names(tx))):
            teams.create(tx, team)
        for name, read in SEED_FILES.items():
            if session.project and (file := session.project / name).exists():
                resources.put_all(tx, read(file), "skip")
    teams.check(session.store)


def _folders(session: Session) -> list[Path]:
    return [bundle.path for bundle in bundles(session.settings) if not bundle.is_fetched]


def _answers(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True


def _greet(session: Session, host: str, port: int, passwords: dict[str, str]) -> None:
    settings = session.settings
    scheme = "https" if settings.get("api", "ssl_cert") else "http"
    address = settings.get("api", "base_url") or f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    lines = [f"Airlane is ready at {address}"]
    is_discreet = settings.multi_team and not sys.stdout.isatty()  # it may end in a file that teams' code can read
    for user, password in passwords.items():
        lines.append(f"  Log in as {user}" + ("" if is_discreet else f" with the password {password}"))
    if passwords:
        lines.append(f"  Passwords are kept in {passwords_file(settings)}")
    lines += [f"  DAGs are read from {folder}" for folder in _folders(session)]
    print("\n".join(["", *lines, f"  State is kept in {settings.home}", "  Press Ctrl-C to stop", ""]), flush=True)

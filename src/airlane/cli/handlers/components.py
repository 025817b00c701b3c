"""The four long-running components. Each imports only its own code."""

import contextlib
import errno
import logging
import socket
from collections.abc import Iterator
from typing import Unpack

import uvloop

from airlane import metrics
from airlane.cli import daemon
from airlane.cli.daemon import DaemonFlags
from airlane.cli.session import Session
from airlane.config import checks
from airlane.model.errors import Invalid
from airlane.operations import teams
from airlane.store.rotation import check_keys

log = logging.getLogger(__name__)


def scheduler(session: Session, num_runs: int | None, **flags: Unpack[DaemonFlags]) -> None:
    with _component(session, "scheduler", flags):
        from airlane.scheduler.main import run

        if notes := checks.review(session.settings):
            log.warning("%s. `airlane config lint` lists all such settings: %d", notes[0].message, len(notes))
        passes = session.settings.get_int("scheduler", "num_runs") if num_runs is None else num_runs
        uvloop.run(run(session.store, num_runs=passes))


def dag_processor(
    session: Session, num_runs: int | None, bundle_names: list[str] | None, **flags: Unpack[DaemonFlags]
) -> None:
    with _component(session, "dag-processor", flags):
        from airlane.processor.main import run

        uvloop.run(run(session.store, num_runs=-1 if num_runs is None else num_runs, bundle_names=bundle_names))


def triggerer(
    session: Session,
    team: str | None,
    all_teams: bool,
    queues: tuple[str, ...] | None,
    capacity: int | None,
    **flags: Unpack[DaemonFlags],
) -> None:
    if team and all_teams:
        raise Invalid("Give --team-name or --all-teams, not both")
    owners = None if all_teams else (session.owner(team),)
    with _component(session, "triggerer", flags):
        from airlane.triggerer.main import run

        uvloop.run(run(session.store, teams=owners, queues=queues, capacity=capacity))


def api_server(
    session: Session,
    host: str | None,
    port: int | None,
    workers: int | None,
    ssl_cert: str | None,
    ssl_key: str | None,
    proxy_headers: bool,
    **flags: Unpack[DaemonFlags],
) -> None:
    settings = session.settings
    host, port = free_address(session, host, port)
    with _component(session, "api-server", flags):
        from airlane.server import serve

        session.close()  # the server opens its own connections
        cert, key = (
            given or (str(settings.get_path("api", option)) if settings.get("api", option) else None)
            for given, option in ((ssl_cert, "ssl_cert"), (ssl_key, "ssl_key"))
        )
        workers = workers or settings.get_int("api", "workers")
        serve(settings, host, port, workers, ssl_cert=cert, ssl_key=key, proxy_headers=proxy_headers)


def free_address(session: Session, host: str | None, port: int | None) -> tuple[str, int]:
    """Where the API server will listen, once it is known that it can."""
    host, port = host or session.settings.get("api", "host"), port or session.settings.get_int("api", "port")
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0].rpartition("] ")[2]
        is_port = not isinstance(error, OSError) or error.errno in (errno.EADDRINUSE, errno.EACCES)
        advice = "Choose another port with --port" if is_port else "Give one of this host's addresses with --host"
        raise Invalid(f"Cannot listen on {host}:{port}: {cause}. {advice}") from None
    return host, port


@contextlib.contextmanager
def _component(session: Session, name: str, flags: DaemonFlags) -> Iterator[None]:
    checks.validate(session.settings)  # while a refusal still reaches the terminal
    teams.check(session.store)
    with session.reading() as tx:
        check_keys(tx)
    session.close()
    with daemon.running(session.settings, name, flags), metrics.sending(session.settings, name):
        yield

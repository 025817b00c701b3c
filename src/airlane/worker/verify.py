"""What each team's code can reach of this deployment, found by trying it from inside that team's confinement."""

import asyncio
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import airlane
from airlane.config import Settings
from airlane.config.bundles import bundles
from airlane.config.executors import CORE_EXECUTORS, executor_names
from airlane.config.secret_files import secret_paths
from airlane.model.errors import AirlaneError
from airlane.model.jobs import Lost, PluginsJob
from airlane.model.requests import Caller
from airlane.model.scope import GLOBAL
from airlane.worker.environments import Environment
from airlane.worker.launch import launch
from airlane.worker.once import run_once
from airlane.worker.protection import team_folder

PROBE_SECONDS = 60
_CREDENTIALS = ("password", "passfile", "sslkey", "sslpassword")


class Finding(NamedTuple):
    team: str
    check: str  # start, environment, read, write, signal, connect or broker
    target: str
    ok: bool
    detail: str


def verify(settings: Settings, teams: Iterable[str]) -> list[Finding]:
    """For code that belongs to no team as well."""
    owners = list(dict.fromkeys([GLOBAL, *teams]))
    return [finding for team in owners for finding in _verify(settings, team, owners)]


def _verify(settings: Settings, team: str, owners: list[str]) -> Iterator[Finding]:
    if (environment := Environment(settings, team)).is_built:
        error, source = asyncio.run(_build(environment)), settings.get("core", "requirements", team)
        yield Finding(team, "environment", source or "added providers", not error, error or "built")
    result = run_once(settings, PluginsJob(), Caller(team))
    is_lost = isinstance(result, Lost)
    yield Finding(team, "start", "a sandbox", not is_lost, result.reason if isinstance(result, Lost) else "it ran")
    if is_lost:
        return
    checks = list(_forbidden(settings, team, owners))
    try:
        command, environ, _ = launch(settings, team, sys.executable, ["airlane.sandbox.probe"])
        output = subprocess.check_output(command, env=environ, input=json.dumps(checks).encode(), timeout=PROBE_SECONDS)
    except (AirlaneError, OSError, subprocess.SubprocessError) as error:
        yield Finding(team, "start", "the probe", False, str(error)[-300:])
        return
    for (check, target), (has_worked, detail) in zip(checks, json.loads(output), strict=True):
        yield Finding(team, check, target, not has_worked, detail)


async def _build(environment: Environment) -> str | None:
    environment.python()
    await environment.built(patience=None)
    return environment.error


def _forbidden(settings: Settings, team: str, owners: list[str]) -> Iterator[tuple[str, str]]:
    others = [bundle for bundle in bundles(settings) if bundle.team != team or team == GLOBAL]
    private = [
        *secret_paths(settings),
        settings.get_path("logging", "base_log_folder"),
        *(bundle.area for bundle in others if bundle.team != GLOBAL),
        *(team_folder(settings, owner) for owner in owners if owner != team),
        Path(f"/proc/{os.getpid()}/environ"),
    ]
    code = [
        *(bundle.area for bundle in others),
        *(settings.get_path("core", "plugins_folder"), settings.home / "config", settings.home),
        *(Path(airlane.__file__), Path(os.__file__), Path(sys.prefix)),
    ]
    yield from (("read", str(path)) for path in private if path.exists())
    yield from (("write", str(path)) for path in code if path.exists())
    yield "signal", str(os.getpid())
    for name in executor_names(settings):
        broker = settings.get("celery", "broker_url", name.team)
        if name.classpath == CORE_EXECUTORS["CeleryExecutor"] and broker:
            yield "broker", re.sub(r"(?<=://)[^/]*@|\?[^;]*", "", broker)
    url = urlsplit(settings.get("database", "sql_alchemy_conn"))
    if url.scheme.startswith(("postgres", "mysql")):
        login, at, host = url.netloc.rpartition("@")
        query = urlencode([(name, value) for name, value in parse_qsl(url.query) if name not in _CREDENTIALS])
        scheme = "mysql" if url.scheme.startswith("mysql") else "postgresql"
        yield "connect", f"{scheme}://{login.partition(':')[0]}{at}{host}{url.path}?{query}".removesuffix("?")

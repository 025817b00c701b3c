"""Questions that only user code can answer, and so are put to a sandbox."""

from typing import Any

from msgspec.structs import asdict

from airlane.config import Settings
from airlane.model.errors import Forbidden, Invalid
from airlane.model.jobs import (
    ConnectionJob,
    ConnectionTested,
    Job,
    Lost,
    PluginsJob,
    PluginsListed,
    ProvidersJob,
    ProvidersListed,
    Result,
    reason_of,
)
from airlane.model.requests import Caller, ConnectionSpec, ExecutionApi, GetConnection, GetVariable, Request


def plugins(settings: Settings, team: str) -> PluginsListed:
    """The team's own, and the global ones."""
    if not isinstance(result := _ask(settings, PluginsJob(), team), PluginsListed):
        return PluginsListed(errors={"$PLUGINS_FOLDER": f"The plugins could not be loaded: {reason_of(result)}"})
    return result


def providers(settings: Settings, team: str) -> ProvidersListed:
    if not isinstance(result := _ask(settings, ProvidersJob(), team), ProvidersListed):
        raise Invalid(f"The providers could not be listed: {reason_of(result)}")
    return result


def tests_connections(settings: Settings) -> bool:
    return settings.get("core", "test_connection").strip().lower() == "enabled"


def allow_connection_tests(settings: Settings) -> None:
    if not tests_connections(settings):
        raise Forbidden("Testing connections is off: set [core] test_connection = Enabled")


def try_connection(settings: Settings, spec: ConnectionSpec, team: str) -> ConnectionTested:
    allow_connection_tests(settings)
    fields = {name: value for name, value in asdict(spec).items() if name in ConnectionSpec.__struct_fields__}

    def answer(caller: Caller, request: Request[Any]) -> Any:
        """A hook looks its connection up by id. It gets the one under test, and no other secret."""
        if not isinstance(request, GetConnection | GetVariable):
            raise Invalid(f"{type(request).__name__} cannot be answered while a connection is tested")
        return ConnectionSpec(**fields) if request == GetConnection(spec.conn_id) else None

    result = _ask(settings, ConnectionJob(fields), team, answer)
    return result if isinstance(result, ConnectionTested) else ConnectionTested(ok=False, message=reason_of(result))


def _ask(settings: Settings, job: Job, team: str, api: ExecutionApi | None = None) -> Result | Lost:
    from airlane.worker.once import run_once  # seldom needed, and slow to load

    return run_once(settings, job, Caller(team), api)

"""A team reads its own variables and connections, then the global ones, and writes only its own variables."""

import contextlib

from airlane.config.bundles import is_git_connection
from airlane.config.protection import credentials_of
from airlane.execution.call import Call
from airlane.model.errors import Forbidden, NotFound
from airlane.model.requests import (
    ConnectionSpec,
    DeleteVariable,
    GetConnection,
    GetVariable,
    ListVariables,
    SetVariable,
)
from airlane.operations.resources import delete, put
from airlane.store.resources import Variable, owners


def get_variable(call: Call, request: GetVariable) -> str | None:
    value = call.resolver.variable(request.key, call.caller.team)
    _refuse_credentials(call, f"Variable {request.key!r}", value)
    return value


def list_variables(call: Call, request: ListVariables) -> list[str]:
    with call.reading() as tx:
        return [key for key in owners(tx, Variable) if key.startswith(request.prefix)]


def set_variable(call: Call, request: SetVariable) -> None:
    with call.writing(request.receipt) as tx:
        put(tx, Variable(key=request.key, value=request.value, description=request.description, team=call.caller.team))


def delete_variable(call: Call, request: DeleteVariable) -> None:
    with call.writing(request.receipt) as tx, contextlib.suppress(NotFound):  # as in Airflow, that is no error
        delete(tx, Variable, request.key)


def get_connection(call: Call, request: GetConnection) -> ConnectionSpec | None:
    if found := call.resolver.connection(request.conn_id, call.caller.team):
        if is_git_connection(call.store.settings, request.conn_id):
            raise Forbidden(f"Connection {request.conn_id!r} is for fetching a bundle, so DAGs' code is not given it")
        texts = found.host, found.password, found.extra
        _refuse_credentials(call, f"Connection {request.conn_id!r}", *texts, login=(found.login or "", found.password))
    return found


def _refuse_credentials(call: Call, what: str, *texts: str | None, login: tuple[str, str | None] | None = None) -> None:
    """They would open every team's data. Without teams there is none to keep, and tutorials use such connections."""
    settings = call.store.settings
    if settings.multi_team and credentials_of(settings).are_given_by(*texts, login=login):
        raise Forbidden(f"{what} holds a key or login of Airlane's own, which teams' code is never given")

"""Putting the routes together."""

from functools import cache, partial
from urllib.parse import urlsplit

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from airlane import __version__
from airlane.api import body_limit, errors, execution, openapi, plugins
from airlane.api.routes import (
    asset_events,
    assets,
    backfills,
    bundles,
    clearing,
    config,
    connection_tests,
    connections,
    dags,
    events,
    extensions,
    instances,
    later,
    login,
    logs,
    marking,
    monitor,
    pools,
    questions,
    runs,
    tasks,
    variables,
    versions,
    why,
    xcoms,
)
from airlane.auth.gate import Gate
from airlane.store.database import Store

# The first match wins, so a path with a fixed word comes before one with an id in its place.
RESOURCES = (
    *(instances, runs, dags, monitor, xcoms, logs, tasks, marking, clearing, questions, why, versions, bundles),
    *(asset_events, assets, backfills, events, variables, connection_tests, connections, pools),
    *(config, extensions, login, later),
)


def create_app(store: Store, pages: ASGIApp) -> FastAPI:
    """`pages` answers every path that is not the API's."""
    settings = store.settings
    has_docs = settings.get_bool("api", "enable_swagger_ui")
    app = FastAPI(
        title="Airlane",
        version=__version__,
        docs_url="/docs" if has_docs else None,
        redoc_url="/redoc" if has_docs else None,
        exception_handlers=errors.HANDLERS,
    )
    app.state.gate = Gate(store)
    app.router.routes += execution.routes(store)
    app.router.routes += [route for resource in RESOURCES for route in resource.router.routes]
    app.router.default = _with_pages(app.router.default, pages)
    app.openapi = cache(partial(openapi.describe, app))  # type: ignore[method-assign]
    plugins.install(app, settings)
    app.add_middleware(body_limit.limited, settings.get_int("api", "max_request_bytes"))
    origins = settings.get_list("api", "access_control_allow_origins")
    pattern = settings.get("api", "access_control_allow_origin_regex")
    if origins or pattern:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_origin_regex=pattern or None,
            allow_methods=settings.get_list("api", "access_control_allow_methods"),
            allow_headers=settings.get_list("api", "access_control_allow_headers"),
            allow_credentials="*" not in origins,
        )
    if root := urlsplit(settings.get("api", "base_url")).path.rstrip("/"):
        app.add_middleware(_beneath, root)
    return app


def _beneath(app: ASGIApp, root: str) -> ASGIApp:
    """Uvicorn's own `root_path` works only behind a proxy that cuts it off."""
    return lambda scope, receive, send: app({**scope, "root_path": root}, receive, send)


def _with_pages(not_found: ASGIApp, pages: ASGIApp) -> ASGIApp:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].removeprefix(scope["root_path"]).startswith(("/api/", "/auth/", "/execution/"))
        await (not_found if is_api else pages)(scope, receive, send)

    return route

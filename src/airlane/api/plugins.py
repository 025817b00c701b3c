"""Plugins' FastAPI apps and middlewares: the only parts of a plugin that run outside a sandbox.

A sandbox says which global plugins have any, and only their files are imported here. What fails is reported and left
out. While a middleware is, only what Airlane's own login protects is served.
"""

import logging
import os
import traceback
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from importlib.metadata import entry_points
from typing import Any

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.types import ASGIApp

from airlane.api.middlewares import blamed, closed_while
from airlane.config import Settings
from airlane.config.ignore import walk
from airlane.model.errors import Invalid
from airlane.model.jobs import PluginsListed
from airlane.model.scope import GLOBAL
from airlane.operations import probes

log = logging.getLogger(__name__)

GROUP, APPS, MIDDLEWARES = "airflow.plugins", "fastapi_apps", "fastapi_root_middlewares"

errors: dict[str, str] = {}  # by source: what went wrong in this process


def install(app: FastAPI, settings: Settings) -> None:
    errors.clear()
    app.router.lifespan_context = partial(_lifespans, [])  # FastAPI's own would build every route
    with _noting_errors("$PLUGINS_FOLDER"):
        if entry_points(group=GROUP) or _folder_mentions_fastapi(settings):  # it saves starting a sandbox
            with ThreadPoolExecutor(1) as thread:  # one of several workers is already inside its event loop
                listed = thread.submit(probes.plugins, settings, GLOBAL).result()
            for source, text in listed.errors.items():
                log.error("Plugin %s: %s", source, text)
            missing = _add_parts(app, settings, listed)
            if app.state.gate.manager.anonymous():
                app.add_middleware(closed_while, missing)


def rehearse(settings: Settings, listed: PluginsListed) -> dict[str, str]:
    """The errors that a server would have with these plugins, short of starting their apps."""
    errors.clear()
    _add_parts(app := FastAPI(), settings, listed)
    app.build_middleware_stack()
    return errors


def _folder_mentions_fastapi(settings: Settings) -> bool:
    files = walk(settings.get_path("core", "plugins_folder"), settings.get("core", "dag_ignore_file_syntax"))
    readable = (file for file in files if file.suffix == ".py" and os.access(file, os.R_OK))
    return any(b"fastapi" in file.read_bytes() for file in readable)


def _add_parts(app: FastAPI, settings: Settings, listed: PluginsListed) -> list[str]:
    """Return the plugins whose middlewares are left out. More may join them when the app starts."""
    mounted: list[tuple[str, Any]] = []
    sound = {it.source for it in listed.plugins if MIDDLEWARES in it.parts}
    missing = [it for it, error in listed.errors.items() if it not in sound and _had_middleware(settings, it, error)]
    for info in (it for it in listed.plugins if it.parts.keys() & {APPS, MIDDLEWARES}):
        with _noting_errors(info.source, missing if MIDDLEWARES in info.parts else None):
            from airlane.sdk.extensions.plugins import server_parts  # most servers never load the SDK

            parts = server_parts(settings, info)
            for it in parts.get(MIDDLEWARES, ()):
                app.add_middleware(partial(_wrap, source=info.source, spec=it, missing=missing))
            for it in parts.get(APPS, ()):
                guard = [Middleware(closed_while, missing)]
                app.router.routes.append(Mount(it["url_prefix"].rstrip("/"), it["app"], middleware=guard))
                mounted.append((info.source, it["app"]))
    app.router.lifespan_context = partial(_lifespans, mounted)
    return missing


def _had_middleware(settings: Settings, source: str, error: str) -> bool:
    """Of a plugin that could not be imported, only its text can tell."""
    file = settings.get_path("core", "plugins_folder") / source.partition("/")[2]
    with suppress(OSError):
        error += file.read_text(errors="replace")
    return MIDDLEWARES in error


def _wrap(app: ASGIApp, source: str, spec: Mapping[str, Any], missing: list[str]) -> ASGIApp:
    def build(inner: ASGIApp) -> ASGIApp:
        wrapped: ASGIApp = spec["middleware"](inner, *spec.get("args", ()), **spec.get("kwargs", {}))
        if not callable(wrapped):
            raise Invalid(f"A middleware must give an ASGI app, not {wrapped!r}")
        return wrapped

    with _noting_errors(source, missing):
        return blamed(app, source, build)
    return app


@asynccontextmanager
async def _lifespans(mounted: list[tuple[str, Any]], root: FastAPI) -> AsyncIterator[dict[str, Any]]:
    """Starlette does not start or stop a mounted app."""
    state: dict[str, Any] = {}
    async with AsyncExitStack() as started:
        for source, app in mounted:
            with _noting_errors(source):
                if lifespan := getattr(getattr(app, "router", None), "lifespan_context", None):
                    state |= await started.enter_async_context(lifespan(app)) or {}
        yield state


@contextmanager
def _noting_errors(source: str, missing: list[str] | None = None) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        log.error("The API server goes on without a part of %s", source, exc_info=True)
        errors[source] = f"The API server could not use it:\n{''.join(traceback.format_exception(error))}"
        if missing is not None:
            missing.append(source)

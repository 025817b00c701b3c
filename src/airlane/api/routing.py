"""What every route shares: input is checked before FastAPI reads it, and output is encoded by msgspec."""

import codecs
import functools
import re
import threading
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

import msgspec
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.convertors import Convertor, register_url_convertor
from starlette.routing import Match
from starlette.types import Scope

from airlane.api.caller import STRANGER, Stranger, gate_of, token_of
from airlane.api.errors import NotAcceptable
from airlane.model.errors import Invalid
from airlane.model.nesting import is_too_deep

V2 = "/api/v2"
DAG = "/dags/{dag_id}"
RUN = f"{DAG}/dagRuns/{{dag_run_id}}"
INSTANCE = f"{RUN}/taskInstances/{{task_id}}"
MAPPED = f"{INSTANCE}/{{map_index:index}}"

JSON, JSON_LINES, TEXT = "application/json", "application/x-ndjson", "text/plain"
MAX_DEPTH = 64
SMALL_BODY = 2**16

encode = msgspec.json.Encoder().encode
_BUILDING = threading.RLock()


class _Index(Convertor[str]):
    """Digits only, so that `/tries` and its like are never taken for an index."""

    regex = "-?[0-9]+"

    def convert(self, value: str) -> str:
        return value


register_url_convertor("index", _Index())


def resource(tag: str, prefix: str = V2) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=Route)


class Route(APIRoute):
    """Its endpoint is a plain function, run in a thread, that returns a Response or what msgspec can encode."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        status = options.get("status_code") or 200

        @functools.wraps(endpoint)
        def respond(**arguments: Any) -> Response:
            callers = {name: it.checked() for name, it in arguments.items() if isinstance(it, Stranger)}
            answer = endpoint(**arguments | callers)
            if isinstance(answer, Response):
                return answer
            return Response(status_code=status) if status == 204 else Response(encode(answer), status, media_type=JSON)

        options |= {"response_model": None, "operation_id": options.get("name") or endpoint.__name__}
        self._build = functools.partial(super().__init__, path, respond, **options)
        self._last_words = next(filter(None, reversed(re.split("{.*?}", path))))

    def __getattr__(self, name: str) -> Any:
        """A route is built when it is first needed: building all would be a fifth of the server's start."""
        with _BUILDING:  # a plugin's `url_for` walks the routes from a thread
            if build := vars(self).pop("_build", None):
                build()
        return super().__getattribute__(name)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        return super().matches(scope) if self._last_words in scope["path"] else (Match.NONE, {})

    @property
    def returns(self) -> Any:
        return get_type_hints(self.endpoint)["return"]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def checked(request: Request) -> Response:
            query = request.scope["query_string"]
            if "\0" in request.scope["path"] or b"%00" in query:
                raise Invalid("An address cannot contain NUL")
            if b"region_" in query and not request.query_params.keys().isdisjoint(("region_id", "region_index")):
                raise Invalid("Airlane does not support loops, so it has no regions: use map_index")
            if self.body_field and int(request.headers.get("content-length", SMALL_BODY)) >= SMALL_BODY:
                # FastAPI reads the body before it asks who is calling, which strangers must not get much work out of.
                await run_in_threadpool(gate_of(request).identify, token_of(request))
            try:
                return await handle(_StrictRequest(request.scope, request.receive))
            except (RequestValidationError, Invalid):
                if stranger := request.scope.get(STRANGER):  # who is refused before their input is
                    await run_in_threadpool(stranger.checked)
                raise

        return checked


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Only what every database can store, and every answer can repeat."""
        body = (await self.body()).removeprefix(codecs.BOM_UTF8)
        try:
            value = msgspec.json.decode(body)  # it refuses NaN, lone surrogates and numbers out of range
        except RecursionError:
            raise _unreadable(_TOO_DEEP) from None
        except ValueError as error:
            raise _unreadable(str(error)) from None
        if rb"\u0000" in body.replace(rb"\\", b""):
            raise _unreadable("Text cannot contain NUL")
        if is_too_deep(body, MAX_DEPTH):
            raise _unreadable(_TOO_DEEP)
        return value


_TOO_DEEP = f"JSON can be nested {MAX_DEPTH} deep at most"


def _unreadable(why: str) -> HTTPException:
    return HTTPException(422, [{"type": "json_invalid", "loc": ["body"], "msg": why}])


def wants(request: Request, other: str) -> bool:
    """Whether the client prefers `other` to JSON."""
    for offer in request.headers.get("accept", "*/*").split(","):
        if (kind := offer.partition(";")[0].strip()) in (other, JSON, "*/*", ""):
            return kind == other
    raise NotAcceptable(f"This is available as {JSON} or {other}")

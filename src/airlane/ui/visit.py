"""One look at one page: who is looking, what they asked for, and their preferences."""

from contextlib import AbstractContextManager
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlencode
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from msgspec.structs import replace
from starlette.requests import Request

from airlane.api.caller import Caller, gate_of, token_of
from airlane.api.queries import MAX_LENGTH, MAX_VALUES
from airlane.auth.roles import Method, Resource
from airlane.model.errors import Invalid
from airlane.model.scope import GLOBAL
from airlane.store import teams
from airlane.store.listing.base import Query
from airlane.store.transaction import Transaction

T = TypeVar("T")

PAGE_SIZE = 50


class Browser:
    """What is known of a request before anyone has logged in."""

    def __init__(self, request: Request) -> None:
        self.request, self.args = request, request.query_params
        self.root: str = request.scope.get("root_path", "")
        self.path = "/" + request.scope["path"].removeprefix(self.root).lstrip("/")
        self.theme = theme if (theme := request.cookies.get("theme")) in ("light", "dark") else None

    @cached_property
    def zone(self) -> tzinfo:
        try:
            return ZoneInfo(unquote(self.request.cookies.get("zone", "")))
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return UTC

    def link(self, *parts: object, **query: Any) -> str:
        """Each part is one segment, whatever it contains."""
        return self.root + "/" + "/".join(quote(str(part), safe="") for part in parts) + _query(query)

    def here(self, **changes: Any) -> str:
        """This page with other parameters, from its first row and with no editor, unless they say otherwise."""
        kept = {name: self.args.getlist(name) for name in self.args if name not in ("offset", "edit")}
        return quote(self.root + self.path) + _query(kept | changes)

    def text(self, name: str) -> str | None:
        return self.args.get(name, "").strip() or None

    def number(self, name: str, default: T, most: int = 2**31 - 1) -> int | T:
        if (text := self.text(name)) is None:
            return default
        if not text.isdecimal() or int(text) > most:
            raise Invalid(f"{name} must be a whole number up to {most:,}")
        return int(text)

    def choice(self, name: str, *choices: str) -> str | None:
        if (text := self.text(name)) not in (None, *choices):
            raise Invalid(f"{name} must be one of {', '.join(choices)}")
        return text

    def choices(self, name: str, *choices: str) -> list[str]:
        """Separated by commas."""
        chosen = text.split(",") if (text := self.text(name)) else []
        if not set(chosen) <= set(choices):
            raise Invalid(f"{name} must be among {', '.join(choices)}")
        return chosen

    def date(self, name: str) -> datetime | None:
        """The start of that day where the user is."""
        if (text := self.text(name)) is None:
            return None
        try:
            if 1900 <= (day := datetime.strptime(text, "%Y-%m-%d")).year < 9000:
                return day.replace(tzinfo=self.zone)
        except ValueError:
            pass
        raise Invalid(f"{name} must be a date such as 2026-01-31")

    def query(self, *order_by: str, limit: int = PAGE_SIZE, **filters: Any) -> Query:
        """In this order, unless the user has sorted by a column."""
        sort, offset = self.text("sort"), self.number("offset", 0)
        order = [sort] if sort else order_by
        return Query(filters=filters, order_by=order, nulls_last=bool(sort), limit=limit, offset=offset)


class Visit(Browser, Caller):
    """Raises unless the user may read this kind of resource."""

    def __init__(self, request: Request, resource: Resource) -> None:
        Browser.__init__(self, request)
        gate = gate_of(request)
        Caller.__init__(self, gate, gate.identify(token_of(request)), "GET", resource)
        sent = [self.path, *(value for _, value in self.args.multi_items())]
        if len(sent) > MAX_VALUES or any("\0" in text or len(text) > MAX_LENGTH for text in sent):
            raise Invalid(f"An address has at most {MAX_VALUES} values of {MAX_LENGTH} characters, without NUL")

    def may(self, method: Method, resource: str) -> bool:
        """Only for choosing which controls to show: REST decides."""
        return self._gate.manager.is_authorized(method=method, resource=Resource[resource], user=self.user)

    @cached_property
    def teams(self) -> list[str]:
        with self.reading() as tx:
            return teams.names(tx)

    @cached_property
    def team(self) -> str | None:
        """The one chosen in the switcher, which is always one of the user's."""
        chosen = self.args.get("team", self.request.cookies.get("team"))
        return chosen if chosen in self.teams else None

    def narrowed(self) -> Caller:
        """For lists, which follow the switcher. A link to one thing opens whichever team is chosen."""
        caller = self.who_may("GET")
        if self.team:
            caller.scope = replace(self.scope, reads=frozenset({self.team, GLOBAL}))
        return caller

    def browsing(self) -> AbstractContextManager[Transaction]:
        return self.narrowed().reading()


def _query(values: dict[str, Any]) -> str:
    text = urlencode({name: value for name, value in values.items() if value is not None}, doseq=True)
    return text and f"?{text}"

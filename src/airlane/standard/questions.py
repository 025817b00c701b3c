"""Questions that a task puts to a person. It holds no process while it waits for the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NoReturn, TypedDict

import msgspec

from airlane.model.requests import AskHuman
from airlane.sdk import link, timezone
from airlane.sdk.definitions.arguments import as_list
from airlane.sdk.definitions.context import Context
from airlane.sdk.definitions.operator import FAIL_METHOD, TRIGGER_TIMEOUT
from airlane.sdk.definitions.params import ParamsDict
from airlane.sdk.exceptions import AirflowException, TaskAwaitingInput
from airlane.standard.clock import as_moment
from airlane.standard.exceptions import HITLTimeoutError


class HITLUser(TypedDict):
    id: str
    name: str


class InputResponse(TypedDict):
    chosen_options: list[str]
    params_input: dict[str, Any]
    responded_at: datetime
    responded_by_user: HITLUser | None
    timedout: bool


@dataclass(kw_only=True)
class Question:
    subject: str
    options: Sequence[str]
    body: str | None = None
    defaults: Sequence[str] | None = None
    multiple: bool = False
    params: ParamsDict = field(default_factory=ParamsDict)
    assigned_users: Sequence[HITLUser] | None = None

    def __post_init__(self) -> None:
        if not self.options:
            raise ValueError("A question needs at least one option")
        if "_options" in self.params:
            raise ValueError('"_options" is not allowed in params: links use it for the chosen options')
        if self.defaults:
            self.check_choice(self.defaults)

    def check_choice(self, chosen: Sequence[str]) -> None:
        if unknown := [option for option in chosen if option not in self.options]:
            raise ValueError(f"{unknown} are not among the options {list(self.options)}")
        if len(chosen) > 1 and not self.multiple:
            raise ValueError(f"Only one option may be chosen unless multiple is set, not {list(chosen)}")

    def ask(
        self, context: Context, notifiers: Any, timeout: timedelta | None, method_name: str, **kwargs: Any
    ) -> NoReturn:
        link.ask(
            AskHuman(
                subject=self.subject,
                options=tuple(self.options),
                body=self.body,
                defaults=tuple(self.defaults) if self.defaults else None,
                multiple=self.multiple,
                params=msgspec.json.encode(self.params.specs()),
                assigned_users=tuple({"id": user["id"], "name": user["name"]} for user in self.assigned_users or ()),
            )
        )
        for notify in as_list(notifiers):
            notify(context)
        raise TaskAwaitingInput(method_name=method_name, kwargs=kwargs, timeout=timeout)

    def response(self, event: Mapping[str, Any] | None) -> InputResponse:
        """Without an event the time is up, and the defaults answer."""
        if event is None and not self.defaults:
            raise HITLTimeoutError(f"Nobody answered {self.subject!r} in time, and it has no defaults")
        given = event or {"chosen_options": self.defaults, "params_input": self.params.dump()}
        self.check_choice(given["chosen_options"])
        if event and given["params_input"]:
            if unknown := given["params_input"].keys() - self.params.keys():
                raise ValueError(f"The question has no params named {sorted(unknown)}")
            self.params.validate(given["params_input"])
        return InputResponse(
            chosen_options=list(given["chosen_options"]),
            params_input=dict(given["params_input"]),
            responded_at=as_moment(given.get("responded_at") or timezone.utcnow()),
            responded_by_user=given.get("responded_by_user"),
            timedout=event is None,
        )


def has_timed_out(next_method: str, next_kwargs: Mapping[str, Any] | None) -> bool:
    return next_method == FAIL_METHOD and (next_kwargs or {}).get("error") == TRIGGER_TIMEOUT


class Replay:
    """A function that asks is called from its start after each answer. Its questions get their answers in order."""

    def __init__(self, answered: Sequence[Sequence[Any]] = ()) -> None:
        self._answered = answered  # pairs of a question's key and its event
        self._unread = list(answered)

    def answer(
        self, key: str, question: Question, context: Context, notifiers: Any, timeout: timedelta | None
    ) -> InputResponse:
        keys = [asked for asked, _ in self._unread]
        if key not in keys:
            self.check_all_read()
            question.ask(context, notifiers, timeout, "resume_with_input", key=key, answered=self._answered)
        return question.response(self._unread.pop(keys.index(key))[1])

    def check_all_read(self) -> None:
        """Otherwise a person's decision would be dropped, or asked for without end."""
        if self._unread:
            raise AirflowException(
                f"The function did not ask {self._unread[0][0]!r} again when it was called with the answer."
                " It must ask the same questions each time; if a subject changes, give request_input() a key"
            )

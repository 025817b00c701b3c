"""Tasks that wait for something."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, TypeVar
from zlib import crc32

from airlane.sdk.definitions.arguments import as_timedelta
from airlane.sdk.definitions.context import Context
from airlane.sdk.definitions.operator import FAIL_METHOD, TRIGGER_TIMEOUT, BaseOperator
from airlane.sdk.exceptions import (
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    AirflowSensorTimeout,
    AirflowSkipException,
    AirflowTaskTimeout,
    TaskDeferralError,
)
from airlane.sdk.settings import settings
from airlane.sdk.timezone import utcnow

S = TypeVar("S", bound=type)


class PokeReturnValue:
    """What `poke` returns when the sensor has a result."""

    def __init__(self, is_done: bool, xcom_value: Any = None) -> None:
        self.is_done = is_done
        self.xcom_value = xcom_value

    def __bool__(self) -> bool:
        return bool(self.is_done)


class BaseSensorOperator(BaseOperator):
    """Calls `poke` until it is true. In reschedule mode it holds no slot in between.

    `soft_fail` turns giving up into a skip. After an error in a poke, `never_fail` skips and `silent_fail` pokes on.
    """

    ui_color = "#e6f1f2"
    valid_modes = ("poke", "reschedule")

    def __init__(
        self,
        *,
        poke_interval: timedelta | float = 60,
        timeout: timedelta | float | None = None,
        soft_fail: bool = False,
        mode: str = "poke",
        exponential_backoff: bool = False,
        max_wait: timedelta | float | None = None,
        silent_fail: bool = False,
        never_fail: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if soft_fail and never_fail:
            raise ValueError("soft_fail and never_fail are mutually exclusive")
        if mode not in self.valid_modes:
            raise ValueError(f"The mode of {self.task_id!r} must be one of {self.valid_modes}, not {mode!r}")
        timeout = settings().get_float("sensors", "default_timeout") if timeout is None else timeout
        self.poke_interval = _seconds(poke_interval, "poke_interval")
        self.timeout = _seconds(timeout, "timeout")
        self.max_wait = None if max_wait is None else as_timedelta(max_wait, "max_wait")
        self.mode = mode
        self.exponential_backoff = exponential_backoff
        self.soft_fail = soft_fail
        self.silent_fail = silent_fail
        self.never_fail = never_fail

    @property
    def reschedule(self) -> bool:
        return self.mode == "reschedule"

    def poke(self, context: Context) -> bool | PokeReturnValue:
        raise NotImplementedError(f"{self.task_type} does not define poke()")

    def execute(self, context: Context) -> Any:
        pokes = context.get("task_reschedule_count", 0) if self.reschedule else 0
        started = context["ti"].start_date if pokes else utcnow()
        with self._soft_timeout():
            return self._wait(context, started + timedelta(seconds=self.timeout), pokes)

    def _wait(self, context: Context, deadline: datetime, pokes: int) -> Any:
        while not (answer := self._poke_once(context)):
            if utcnow() > deadline:
                raise AirflowSensorTimeout(f"The sensor has timed out after {self.timeout:g} seconds")
            pokes += 1
            pause = self._pause(pokes, deadline)
            if self.reschedule:
                raise AirflowRescheduleException(utcnow() + timedelta(seconds=pause))
            time.sleep(pause)
        self.log.info("Success criteria met. Exiting.")
        return answer.xcom_value if isinstance(answer, PokeReturnValue) else None

    def _poke_once(self, context: Context) -> bool | PokeReturnValue:
        with self._soft_errors():
            try:
                return self.poke(context)
            except (AirflowSensorTimeout, AirflowFailException, AirflowSkipException, AirflowRescheduleException):
                raise
            except Exception:
                if not self.silent_fail:
                    raise
                self.log.exception("The poke failed")
                return False

    def _pause(self, pokes: int, deadline: datetime) -> float:
        if not self.exponential_backoff:
            return self.poke_interval
        # Between half and all of the doubled interval, so that sensors that began together drift apart.
        spread = crc32(f"{self.dag_id} {self.task_id} {deadline} {pokes}".encode()) / 2**32
        pause = self.poke_interval * 2.0 ** min(pokes - 2, 64) * (1 + spread)
        ceiling = self.max_wait.total_seconds() if self.max_wait else pause
        return float(max(0, min(pause, ceiling, (deadline - utcnow()).total_seconds())))

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Context) -> Any:
        """Airflow's own errors end it softly, if it asks for that. A crashed trigger is like an error in a poke."""
        try:
            if next_method == FAIL_METHOD and (next_kwargs or {}).get("error") == TRIGGER_TIMEOUT:
                raise AirflowSensorTimeout("The sensor has timed out while it was deferred")
            return super().resume_execution(next_method, next_kwargs, context)
        except AirflowException as error:
            if self.never_fail or (self.soft_fail and not isinstance(error, TaskDeferralError)):
                raise AirflowSkipException(f"Skipping instead of failing: {error}") from error
            raise

    @contextmanager
    def _soft_timeout(self) -> Iterator[None]:
        try:
            yield
        except AirflowSensorTimeout as error:
            if self.soft_fail:
                raise AirflowSkipException(f"Skipping instead of failing: {error}") from error
            raise

    @contextmanager
    def _soft_errors(self) -> Iterator[None]:
        try:
            yield
        except (AirflowSkipException, AirflowRescheduleException):
            raise
        except (Exception, AirflowTaskTimeout) as error:
            gave_up = isinstance(error, AirflowSensorTimeout | AirflowTaskTimeout | AirflowFailException)
            if self.never_fail or (self.soft_fail and gave_up):
                raise AirflowSkipException(f"Skipping instead of failing: {error}") from error
            raise


def _seconds(value: timedelta | float, name: str) -> float:
    seconds = as_timedelta(value, name).total_seconds()
    if seconds < 0:
        raise ValueError(f"{name} cannot be negative")
    return seconds


def poke_mode_only(cls: S) -> S:
    """For a sensor that keeps state between pokes, which a new process would not have."""

    def set_mode(self: Any, mode: str) -> None:
        if mode != "poke":
            raise ValueError(f"Cannot set mode to {mode!r}: {cls.__name__} works only in poke mode")

    cls.mode = property(lambda self: "poke", set_mode)  # type: ignore[attr-defined]
    return cls

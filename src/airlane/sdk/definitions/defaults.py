"""The defaults of a task's arguments that come from the settings."""

from __future__ import annotations

from datetime import timedelta

from airlane.sdk.settings import settings
from airlane.sdk.states import WeightRule

DEFAULT_OWNER = settings().get("operators", "default_owner")
DEFAULT_QUEUE = settings().get("operators", "default_queue")
DEFAULT_RETRIES = settings().get_int("core", "default_task_retries")
DEFAULT_RETRY_DELAY = timedelta(seconds=settings().get_float("core", "default_task_retry_delay"))
_WEIGHT_RULE = settings().get("core", "default_task_weight_rule")
DEFAULT_WEIGHT_RULE = next((rule for rule in WeightRule if rule == _WEIGHT_RULE), _WEIGHT_RULE)
DEFAULT_EMAIL_ON_RETRY = settings().get_bool("email", "default_email_on_retry")
DEFAULT_EMAIL_ON_FAILURE = settings().get_bool("email", "default_email_on_failure")
DEFAULT_TASK_EXECUTION_TIMEOUT = (
    timedelta(seconds=settings().get_float("core", "default_task_execution_timeout"))
    if settings().get("core", "default_task_execution_timeout")
    else None
)

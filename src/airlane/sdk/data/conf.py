"""Settings as user code reads them. In a sandbox they hold no secret of the deployment or of another team."""

import os
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

from airlane.config import Settings, options
from airlane.config.sources import Address
from airlane.model.errors import Invalid
from airlane.model.scope import GLOBAL
from airlane.sdk.data.airflow_defaults import DEFAULTS
from airlane.sdk.data.imports import import_string
from airlane.sdk.exceptions import AirflowConfigException
from airlane.sdk.extensions.providers import default_settings
from airlane.sdk.sentinels import NOTSET

T = TypeVar("T")


def _current() -> Settings:
    return _loaded(frozenset(item for item in os.environ.items() if item[0].startswith("AIRFLOW_")))


@lru_cache(1)
def _loaded(_variables: frozenset[tuple[str, str]]) -> Settings:
    return Settings.load()


def _knowing(section: str, key: str, team: str) -> Settings:
    """The settings, or for an option that they lack, Airflow's and the providers' defaults."""
    current = _current()
    return current if current.has(section, key, team) else _defaults(section.lower())


@lru_cache(64)
def _defaults(section: str) -> Settings:
    given = DEFAULTS.get(section, {}) | default_settings(section)
    variables = {Address.of(section, key).variable: str(value) for key, value in given.items()}
    return Settings(variables, _current().home, None)


class Configuration:
    """Airflow's `conf`. It follows changes to `os.environ`. Every getter takes `fallback` and `team_name`."""

    def get(self, section: str, key: str, **how: Any) -> Any:
        return self._read(Settings.get, section, key, **how)

    def getboolean(self, section: str, key: str, **how: Any) -> bool:
        return self._read(Settings.get_bool, section, key, **how)

    def getint(self, section: str, key: str, **how: Any) -> int:
        return self._read(Settings.get_int, section, key, **how)

    def getfloat(self, section: str, key: str, **how: Any) -> float:
        return self._read(Settings.get_float, section, key, **how)

    def getjson(self, section: str, key: str, fallback: Any = None, **how: Any) -> Any:
        value = self._read(Settings.get_json, section, key, fallback=None, **how)
        return fallback if value is None else value

    def getlist(self, section: str, key: str, delimiter: str = ",", **how: Any) -> Any:
        value = self.get(section, key, **how)
        return [item.strip() for item in value.split(delimiter) if item.strip()] if isinstance(value, str) else value

    def getimport(self, section: str, key: str, **how: Any) -> Any:
        name = self.get(section, key, **how)
        return import_string(name) if name else None

    def gettimedelta(self, section: str, key: str, fallback: Any = None, **how: Any) -> Any:
        if not self.get(section, key, fallback=None, **how):
            return fallback
        return timedelta(seconds=self.getint(section, key, **how))

    get_mandatory_value = get

    def getsection(self, section: str, team_name: str | None = None) -> dict[str, Any] | None:
        texts = default_settings(section) | _current().section(section, team_name or GLOBAL)
        return {key: _typed(text) for key, text in texts.items()} or None

    def has_option(self, section: str, option: str, team_name: str | None = None, **_: Any) -> bool:
        return self.get(section, option, fallback=None, team_name=team_name) is not None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None

    def set(self, section: str, option: str, value: str) -> None:
        """For this process and its children."""
        os.environ[f"AIRFLOW__{section.replace('.', '_')}__{option}".upper()] = value

    def _read(
        self,
        getter: Callable[[Settings, str, str, str], T],
        section: str,
        key: str,
        fallback: Any = NOTSET,
        team_name: str | None = None,
        **_: Any,  # Airflow's switches for its own warnings
    ) -> T:
        team, (section, key) = team_name or GLOBAL, options.present_name(section, key)
        try:
            if (current := _knowing(section, key, team)).has(section, key, team):
                return getter(current, section, key, team)
        except Invalid as error:
            raise AirflowConfigException(str(error)) from None
        if fallback is NOTSET:
            raise AirflowConfigException(f"[{section}] {key} is not set, or is not shown to DAG code")
        return fallback  # type: ignore[no-any-return]


def _typed(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "t": True, "false": False, "f": False}.get(text.lower(), text)


conf = Configuration()

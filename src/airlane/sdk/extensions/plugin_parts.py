"""What a plugin may list, and what each thing must be like."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from airlane.model.errors import Invalid
from airlane.sdk.data.imports import qualname
from airlane.sdk.extensions import listeners

SERVER = ("fastapi_apps", "fastapi_root_middlewares")
RESERVED_PATHS = ("api/v2", "auth", "execution", "static")


def _is_link(it: object) -> bool:
    return not isinstance(it, type) and all(isinstance(getattr(it, name, None), str) for name in ("name", "xcom_key"))


def _is_operators_link(it: object) -> bool:
    return _is_link(it) and isinstance(getattr(it, "operators", None), list | tuple | set)


def _has_keys(it: object, *keys: str) -> bool:
    return isinstance(it, Mapping) and all(it.get(key) for key in keys)


def _is_app(it: Any) -> bool:
    if not (_has_keys(it, "app", "url_prefix") and callable(it["app"]) and it["url_prefix"].startswith("/")):
        return False
    path = it["url_prefix"].strip("/")
    return bool(path) and not any(f"{path}/".startswith(f"{taken}/") for taken in RESERVED_PATHS)


def _is_view(it: Any) -> bool:
    is_named = _has_keys(it, "name", "href") and it.get("destination", "nav") == "nav"
    return is_named and str(it["href"]).startswith(("/", "http://", "https://"))


_SUPPORTED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "macros": ("a function or a class", lambda it: hasattr(it, "__name__")),
    "timetables": ("a class", lambda it: isinstance(it, type)),
    "priority_weight_strategies": ("a class", lambda it: isinstance(it, type) and hasattr(it, "get_weight")),
    "listeners": ("a module or an object with @hookimpl functions", lambda it: any(listeners.implementations(it))),
    "global_operator_extra_links": ("a link object with a name", _is_link),
    "operator_extra_links": ("a link object with a name and a list of operators", _is_operators_link),
    "fastapi_apps": (f"a dict with an app, and a /url_prefix outside {', '.join(RESERVED_PATHS)}", _is_app),
    "fastapi_root_middlewares": ("a dict with a middleware", lambda it: _has_keys(it, "middleware")),
    "external_views": ("a dict with a name and an href, for the destination 'nav'", _is_view),
}
NAMES = (
    *_SUPPORTED,
    *("admin_views", "appbuilder_menu_items", "appbuilder_views", "deadline_references", "executors"),
    *("flask_blueprints", "hook_lineage_readers", "menu_links", "partition_mappers", "react_apps", "ti_deps"),
    *("ui_actions", "ui_translations", "windows"),
)


def checked(part: str, given: Any, team: str | None) -> list[Any]:
    if part not in _SUPPORTED:
        raise Invalid("Airlane does not support them")
    if team and part in SERVER:
        raise Invalid("They would run in the API server, where only a plugin of no team may")
    if not isinstance(given, list | tuple | set):
        raise Invalid(f"They must be a list, not {given!r}")
    wanted, is_fit = _SUPPORTED[part]
    for it in given:
        if not is_fit(it):
            raise Invalid(f"Each must be {wanted}, not {it!r}")
    return list(given)


def describe(parts: Mapping[str, list[Any]]) -> dict[str, Any]:
    """Fields of a PluginInfo."""
    dicts = {part: items for part, items in parts.items() if part in (*SERVER, "external_views")}
    return {
        "parts": {part: tuple(map(_name, items)) for part, items in parts.items()},
        "described": {part: tuple(map(_fields, items)) for part, items in dicts.items()},
    }


def _name(it: Any) -> str:
    if isinstance(it, Mapping):
        return str(it.get("name") or it.get("url_prefix") or qualname(it["middleware"]))
    return it.__name__ if isinstance(it, ModuleType) else qualname(it)


def _fields(it: Mapping[str, Any]) -> dict[str, Any]:
    """A middleware's arguments may be secret."""
    shown = {str(key): value for key, value in it.items() if key not in ("args", "kwargs")} | {"name": _name(it)}
    if "href" in it:
        shown.setdefault("destination", "nav")
    return {key: value if isinstance(value, str | bool | None) else qualname(value) for key, value in shown.items()}

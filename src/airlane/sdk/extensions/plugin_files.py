"""Where plugins come from: the plugins folder, a team's own one, and installed packages."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from airlane.config import Settings
from airlane.config.folder import Folder
from airlane.config.ignore import Walk, walk
from airlane.config.protection import SHARED_PLUGINS
from airlane.sdk.extensions import entry_points

SHARED, OWN = "$PLUGINS_FOLDER", "$TEAM_PLUGINS_FOLDER"


@lru_cache(1)
def folders(settings: Settings) -> dict[str, Path]:
    """In a team's sandbox the setting is the team's own."""
    named = settings.get_path("core", "plugins_folder")
    shared = os.environ.get(SHARED_PLUGINS)
    return {SHARED: Path(shared), OWN: named} if shared else {SHARED: named}


def searched(settings: Settings) -> Iterator[str]:
    """The folders, and those beneath them that are not ignored."""
    for folder in folders(settings).values():
        yield str(folder)
        if folder.is_dir():
            files = Walk(Folder(folder), settings.get("core", "dag_ignore_file_syntax")).files()
            yield from {str(folder / inner) for file in files for inner in Path(file).parents[:-1]}


def sources(settings: Settings) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each by its name, with how to import it."""
    for label, folder in folders(settings).items():
        if os.path.isdir(folder):
            for file in sorted(walk(folder, settings.get("core", "dag_ignore_file_syntax"))):
                if file.suffix == ".py":
                    yield f"{label}/{file.relative_to(folder)}", partial(_import_file, folder, file)
    for point in entry_points.installed(entry_points.PLUGINS):
        yield point.value, point.load


def _import_file(folder: Path, file: Path) -> ModuleType:
    """Under the name that a DAG would import it by, so that its classes exist once, unless that name is taken."""
    name = ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
    try:
        spec = find_spec(name)
    except (ModuleNotFoundError, ValueError):
        spec = None
    if spec and spec.origin == str(file):
        return import_module(name)
    spec = spec_from_file_location(f"airlane_plugin_{name.replace('.', '_')}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module

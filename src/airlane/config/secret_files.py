"""The files that hold a deployment's secrets, which user code is denied."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from glob import escape
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from airlane.config import ambient, classes, executors, indirect, keys, sources
from airlane.config.settings import Settings

# What operators and Airflow leave in AIRFLOW_HOME: components' output, variables, and earlier databases and logins.
_LEFT_AT_HOME = ("*.out", "*.err", "*.log", ".env*", "*.env", "airflow.db*", "airlane.db*", "standalone_admin_*")
_KEY_OPTIONS = ("ssl_key", "web_server_ssl_key", "jwt_private_key_path", "keytab")
_KEY_PARAMETERS = ("passfile", "sslkey", "ssl_key", "read_default_file")
_DRIVER_FILES = (("PGPASSFILE", ".pgpass"), ("PGSERVICEFILE", ".pg_service.conf"), ("PGSSLKEY", ".postgresql"))


def secret_paths(settings: Settings) -> list[Path]:
    """They need not exist yet."""
    paths = [
        *(settings.home / name for name in ("airflow.cfg", "webserver_config.py", "run", keys.FOLDER)),
        settings.get_path("core", "simple_auth_manager_passwords_file"),
        *(file for pattern in _LEFT_AT_HOME for file in settings.home.glob(pattern) if file.is_file()),
        *_with_copies(settings.file or settings.home / "airflow.cfg"),
        *_project_files(settings),
        *_database_files(settings),
        *_files_in_settings(settings),
        *_cluster_credentials(settings),
        *ambient.files(settings),
        *(file for file in files_in_commands(settings) if not _is_common_program(settings, file)),
    ]
    return list(dict.fromkeys(path.absolute() for path in paths))


def is_exposed(settings: Settings, file: str) -> bool:
    """Whether teams' code could read a secret in it. Without teams, no file is kept from user code."""
    real = Path(sources.expand(file, settings.environ)).resolve()
    return settings.multi_team and not any(real.is_relative_to(path.resolve()) for path in secret_paths(settings))


def files_in_commands(settings: Settings) -> Iterator[Path]:
    """`cat /run/secrets/key` hides nothing if user code can read that file, nor does a script that it can run."""
    for at, entry in settings.entries():
        if at.key.endswith("_cmd") and indirect.target(at) != at:
            for word in re.split(r"""[\s'"<>|;()=]+""", entry.value):
                if os.path.isfile(path := sources.expand(word, settings.environ)):
                    yield Path(path).absolute()


def _is_common_program(settings: Settings, file: Path) -> bool:
    """A compiled one, or one on the PATH: tasks may need it too."""
    if shutil.which(file.name, path=settings.environ.get("PATH")) == str(file):
        return True
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.read(4) == b"\x7fELF"
    return False


def _with_copies(file: Path) -> list[Path]:
    """Such as an editor's `airflow.cfg~` and `.airflow.cfg.swp`."""
    return [file, *file.parent.glob(f"*{escape(file.name)}*")]


def _project_files(settings: Settings) -> list[Path]:
    folder = settings.environ.get("AIRLANE_PROJECT")
    return [Path(folder, name) for name in ("variables.json", "connections.json")] if folder else []


def _database_files(settings: Settings) -> Iterator[Path]:
    url, _, query = settings.get("database", "sql_alchemy_conn").partition("?")
    if url.startswith("sqlite"):
        file = unquote(url.partition(":///")[2])
        yield from (Path(file + suffix) for suffix in ("", "-wal", "-shm", "-journal", "-signals") if file)
        return
    yield from (Path(value) for name, value in parse_qsl(query) if name in _KEY_PARAMETERS)
    for name, usual in _DRIVER_FILES:
        path = Path(settings.environ.get(name) or sources.expand(f"~/{usual}", settings.environ))
        if path.exists():
            yield path


def _files_in_settings(settings: Settings) -> Iterator[Path]:
    for team, section, key in settings.addresses():
        if key in _KEY_OPTIONS and settings.get(section, key, team):
            yield settings.get_path(section, key, team)
        if (section, key) in (("secrets", "backend_kwargs"), ("workers", "secrets_backend_kwargs")):
            arguments = classes.backend_arguments(settings, team, section, key.removesuffix("_kwargs"))
            yield from (Path(value) for name, value in arguments.items() if name.endswith("_file_path") and value)


def _cluster_credentials(settings: Settings) -> Iterator[Path]:
    """Whoever may make pods can read every secret in their namespace."""
    for name in executors.executor_names(settings):
        if name.classpath == executors.CORE_EXECUTORS["KubernetesExecutor"]:
            if settings.get_bool("kubernetes_executor", "in_cluster", name.team):
                yield Path("/var/run/secrets/kubernetes.io")
            else:
                yield settings.get_path("kubernetes_executor", "config_file", name.team)

"""Keys that no setting names, because a library finds them by itself. Teams are denied those that Airlane relies on."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from airlane.config import sources
from airlane.config.settings import Settings


class Service(NamedTuple):
    marks: tuple[str, ...]  # in a secrets backend's class path, or in the address of remote logs
    own_keys: tuple[str, ...]  # arguments that give a client credentials of its own
    variables: tuple[str, ...]
    files: tuple[str, ...]


_SERVICES = (
    Service(
        (".amazon.", "s3://", "s3a://"),
        ("secret", "aws_secret_access_key"),
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"),
        ("~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE"),
    ),
    Service(
        (".google.", "gs://", "gcs://"),
        ("token", "gcp_key_path", "gcp_keyfile_dict"),
        ("GOOGLE_APPLICATION_CREDENTIALS",),
        ("~/.config/gcloud", "$GOOGLE_APPLICATION_CREDENTIALS"),
    ),
    Service(
        (".azure.", "abfs://", "abfss://", "az://"),
        ("account_key", "client_secret", "connection_string", "sas_token"),
        ("AZURE_CLIENT_SECRET", *(f"AZURE_STORAGE_{it}" for it in ("ACCOUNT_KEY", "CONNECTION_STRING", "SAS_TOKEN"))),
        ("~/.azure", "$AZURE_CLIENT_CERTIFICATE_PATH"),
    ),
)
_CLIENTS = {  # an option that names a service, and the one that has its client's arguments
    ("secrets", "backend"): "backend_kwargs",
    ("workers", "secrets_backend"): "secrets_backend_kwargs",
    ("logging", "remote_base_log_folder"): "remote_storage_options",
}
_NO_SSH_KEY = ("config", "known_hosts*", "*.pub")


def variables(settings: Settings) -> set[str]:
    if not settings.multi_team:
        return set()
    return {"SSH_AUTH_SOCK", *(name for service in _relied_on(settings) for name in service.variables)}


def files(settings: Settings) -> Iterator[Path]:
    """The account's own logins are always among them: they fetch global bundles, and may open a shell on this host."""
    environ = {**settings.environ, "HOME": settings.environ.get("HOME") or os.path.expanduser("~")}
    named = (name for service in _relied_on(settings) for name in service.files)
    paths = (sources.expand(name, environ) for name in ("~/.git-credentials", "~/.vault-token", *named))
    yield from map(Path, filter(os.path.exists, paths))
    for path in Path(environ["HOME"], ".ssh").glob("*"):
        if os.path.isfile(path) and not any(map(path.match, _NO_SSH_KEY)):
            yield path


def _relied_on(settings: Settings) -> Iterator[Service]:
    """Their keys open every team's secrets or logs."""
    for team, section, key in settings.addresses():
        arguments = _CLIENTS.get((section, key))
        if arguments and (section != "logging" or settings.get_bool(section, "remote_logging")):
            name, given = settings.get(section, key, team), settings.get(section, arguments, team)
            for service in _SERVICES:
                if any(it in name for it in service.marks) and not any(f'"{it}"' in given for it in service.own_keys):
                    yield service

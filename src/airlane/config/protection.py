"""What user code must not be given: the deployment's credentials, under whatever name, and other teams' settings."""

import contextlib
import re
from functools import lru_cache
from urllib.parse import unquote

from airlane.config import ambient, bundles, executors, indirect, options, sources
from airlane.config.settings import Settings
from airlane.config.teams import CONNECTION_PREFIX, VARIABLE_PREFIX, spelling, split_key
from airlane.model.errors import Invalid
from airlane.model.scope import GLOBAL

SHARED_PLUGINS = "AIRLANE_SHARED_PLUGINS"  # the global folder, for a team that has its own too
NO_DATABASE = "airflow-db-not-allowed:///"  # what Airflow's tasks see too
SHORTEST_SECRET = 8  # a shorter text turns up in other values by chance

# What database drivers, brokers' clients and secrets backends read by themselves, and what images set for them.
_CREDENTIALS = re.compile(
    r"PG(PASSWORD|PASSFILE|SERVICE|SERVICEFILE|SSLKEY|SSLCERT|SSLPASSWORD)|POSTGRES(QL)?_\w*PASSWORD\w*"
    r"|MYSQL_(PWD|ROOT_PASSWORD)|REDISCLI_AUTH|RABBITMQ_DEFAULT_PASS|CELERY_(BROKER_\w*URL|RESULT_BACKEND)"
    r"|VAULT_(TOKEN|SECRET_ID)|_AIRFLOW_\w*PASSWORD\w*|FERNET_KEY|AIRLANE_TICKET|OTEL_EXPORTER_OTLP_\w*HEADERS"
)
_NEVER_SECRET = {"AIRFLOW_HOME", "HOME", "PATH", "PWD", "USER", "LOGNAME", "HOSTNAME", "TMPDIR"}
_SECRET_NAME = re.compile(f"(?:{VARIABLE_PREFIX}|{CONNECTION_PREFIX})(.*)", re.IGNORECASE)
_URL_LOGIN = re.compile(r"://(([^/:@\s]*):([^/\s]+)@)")
_REFERENCE = re.compile(r"(?:\$\{?|\bprintenv\s+)(\w+)")


class Credentials:
    """The deployment's secrets, to know them by wherever else they turn up."""

    def __init__(self, settings: Settings) -> None:
        self._keys = {settings.get("database", "sql_alchemy_conn"), *settings.get_list("core", "fernet_key")}
        with contextlib.suppress(Invalid):  # a host that signs nothing may lack it
            self._keys.add(settings.get("api_auth", "jwt_secret"))
        values = {
            sources.expand(entry.value, settings.environ)
            for at, entry in settings.entries()
            if options.SECRET in options.traits(at.section, at.key) and indirect.target(at) == at
        }
        logins = [login for text in self._keys | values for login in _URL_LOGIN.findall(text)]
        self._logins = {(unquote(user), unquote(password)) for _, user, password in logins}
        self._keys = {text for text in self._keys | {login[0] for login in logins} if len(text) >= SHORTEST_SECRET}
        self._all = self._keys | {text for text in values if len(text) >= SHORTEST_SECRET}

    def are_repeated_by(self, name: str, value: str) -> bool:
        """For a variable or a setting."""
        is_password = any(value == password for _, password in self._logins)
        is_telling = len(value) >= SHORTEST_SECRET or "PASS" in name.upper()
        return (is_password and is_telling) or any(text in value for text in self._all)

    def are_given_by(self, *texts: str | None, login: tuple[str | None, str | None] | None = None) -> bool:
        """Only the keys, and the logins of the database and brokers: a mail server's may well be shared."""
        return login in self._logins or any(key in text for text in texts if text for key in self._keys)


@lru_cache(16)
def credentials_of(settings: Settings) -> Credentials:
    return Credentials(settings)


def sandbox_environ(settings: Settings, team: str) -> dict[str, str]:
    """The environment of a team's code. Its settings are all in it, so that it needs no file."""
    withheld, credentials = _variables_with_secrets(settings, team), credentials_of(settings)
    environ = {name: value for name, value in settings.environ.items() if name not in withheld}
    for given in settings.addresses(team):
        at = sources.Address(given.team, *options.present_name(given.section, given.key))
        traits = options.traits(at.section, at.key)
        if options.PRIVATE in traits or not settings.has(at.section, at.key, team):
            continue
        value = settings.get(at.section, at.key, team)
        if value and options.PATH in traits and (at.key != "python" or "/" in value):
            value = str(settings.get_path(at.section, at.key, team))
        if not credentials.are_given_by(value):
            environ[at.variable] = environ[at._replace(team=GLOBAL).variable] = value
    if (shared := settings.get_path("core", "plugins_folder")) != settings.get_path("core", "plugins_folder", team):
        environ[SHARED_PLUGINS] = str(shared)
    return environ | {
        "AIRFLOW_CONFIG": "",
        "AIRFLOW__CORE__EXECUTOR": executors.as_seen_by(settings, team),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": NO_DATABASE,
    }


def _variables_with_secrets(settings: Settings, team: str) -> set[str]:
    """Secrets also hide under other names: in variables that a setting refers to, or that repeat its value."""
    found, owners = ambient.variables(settings), (GLOBAL, spelling(team))
    for at, entry in settings.entries():
        traits = options.traits(*indirect.target(at)[1:])
        if options.SECRET in traits or (at.team not in owners and options.PATH not in traits):
            found.update(_REFERENCE.findall(entry.value))
    for name, value in settings.environ.items():
        is_setting = name.upper().startswith(sources.PREFIX)
        is_foreign = (secret := _SECRET_NAME.match(name)) and split_key(secret[1])[0] not in owners
        if (
            is_setting
            or is_foreign
            or (secret and _fetches_a_bundle(settings, name, secret[1]))
            or _CREDENTIALS.fullmatch(name)
            or credentials_of(settings).are_repeated_by(name, value)
        ):
            found.add(name)
    return found - _NEVER_SECRET


def _fetches_a_bundle(settings: Settings, variable: str, key: str) -> bool:
    return variable.upper().startswith(CONNECTION_PREFIX) and bundles.is_git_connection(settings, split_key(key)[1])

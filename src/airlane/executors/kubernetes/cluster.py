"""One namespace of a cluster, in plain JSON: the client's models are slow to load, and drop or refuse newer fields."""

import contextlib
import json
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from typing import Any

import urllib3
import yaml
from kubernetes import client, config

from airlane.config import Settings
from airlane.model.errors import Invalid, Unavailable

SECTION = "kubernetes_executor"
TIMEOUT = 30  # seconds for an answer
WATCH_SECONDS = 120  # after which the server ends a watch, so a longer silence means that it is cut
PASSING = (HTTPStatus.UNAUTHORIZED, HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)

Manifest = dict[str, Any]


class Refused(Exception):
    """The same request would be refused again."""


class Cluster:
    """Its calls block. They raise Unavailable if they may work later."""

    def __init__(self, settings: Settings, team: str) -> None:
        self.namespace = settings.get(SECTION, "namespace", team) or "default"
        self._configuration = partial(_configuration, settings, team)
        self._api = client.ApiClient(self._configuration())
        self._stream: urllib3.BaseHTTPResponse | None = None

    def call(self, method: str, path: str, body: Manifest | None = None, unless: str = "", **query: object) -> Manifest:
        """Empty if it is refused for the reason `unless`."""
        with _reaching():
            response = self._open(method, path, body, query, TIMEOUT)
            answer: Manifest = response.json()
        if response.status < HTTPStatus.MULTIPLE_CHOICES:
            return answer
        if unless and answer.get("reason") == unless:
            return {}
        raise _refusal(response.status, answer)

    def watch(self, path: str, **query: object) -> Iterator[Manifest]:
        query |= {"watch": True, "allowWatchBookmarks": True, "timeoutSeconds": WATCH_SECONDS}
        with _reaching():
            self._stream = self._open("GET", path, None, query, WATCH_SECONDS + TIMEOUT)
            with contextlib.closing(self._stream):
                if self._stream.status != HTTPStatus.OK:
                    raise _refusal(self._stream.status, self._stream.json())
                yield from map(json.loads, self._stream)

    def hang_up(self) -> None:
        """End the watch, from any thread."""
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # it has ended by itself
            if self._stream:
                self._stream.shutdown()

    def _open(
        self, method: str, path: str, body: Manifest | None, query: dict[str, object], timeout: int
    ) -> urllib3.BaseHTTPResponse:
        request = self._api.param_serialize(
            method,
            f"/api/v1/namespaces/{{namespace}}/{path}",
            path_params={"namespace": self.namespace},
            query_params=list(query.items()),
            header_params={"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )
        response: urllib3.BaseHTTPResponse = self._api.call_api(*request, _request_timeout=(TIMEOUT, timeout)).response
        if response.status == HTTPStatus.UNAUTHORIZED:
            # The client renews only what states its expiry, and not a kubeconfig's token file or certificate.
            with contextlib.suppress(Invalid):  # it may be half written
                self._api = client.ApiClient(self._configuration())
        return response


def _refusal(code: int, answer: Manifest) -> Exception:
    message = answer.get("message", f"status {code}")
    awaits_quota = code == HTTPStatus.FORBIDDEN and ("exceeded quota:" in message or "unknown for quota:" in message)
    if awaits_quota or code in PASSING or code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Unavailable(f"Kubernetes: {message}")
    return Refused(message)


@contextlib.contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (urllib3.exceptions.HTTPError, client.ApiException, json.JSONDecodeError) as error:  # a proxy's page
        raise Unavailable(f"Kubernetes cannot be reached: {error}") from error


def _configuration(settings: Settings, team: str) -> client.Configuration:
    if settings.get(SECTION, "client_factory", team):
        raise Invalid(f"{settings.describe(SECTION, 'client_factory', team)} is not supported: use config_file")
    found = client.Configuration()
    in_cluster = settings.get_bool(SECTION, "in_cluster", team)
    option = settings.describe(SECTION, "in_cluster" if in_cluster else "config_file", team)
    try:
        if in_cluster:
            config.load_incluster_config(found)  # type: ignore[no-untyped-call]
        else:
            # The client copies a kubeconfig's keys to files, which tasks could read in the usual temporary folder.
            (private := settings.home / "run").mkdir(0o700, parents=True, exist_ok=True)
            file = settings.get_path(SECTION, "config_file", team)
            context = settings.get(SECTION, "cluster_context", team) or None
            config.load_kube_config(str(file), context, found, False, str(private))  # type: ignore[no-untyped-call]
    except (config.ConfigException, OSError) as error:
        raise Invalid(f"{option}{team and f' of team {team}'}: {error}") from None
    except yaml.YAMLError:  # its own message may quote a token
        raise Invalid(f"{option} does not name a YAML file") from None
    if settings.get(SECTION, "ssl_ca_cert", team):
        found.ssl_ca_cert = str(settings.get_path(SECTION, "ssl_ca_cert", team))
    found.verify_ssl = found.verify_ssl and settings.get_bool(SECTION, "verify_ssl", team)
    found.retries = 0  # the callers try again, without holding up other pods
    return found

"""Tickets on a Celery broker, through Kombu, Celery's messaging library. Both ends block, so each has a thread.

A message is only a hint: the offer in the database says whether its try still wants a worker, and the scheduler sends
another while it does. So a message is acknowledged on receipt, and no task is subject to Redis's visibility timeout or
RabbitMQ's consumer timeout.
"""

import contextlib
import json
import logging
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from airlane.config import Settings
from airlane.model.errors import Invalid

try:
    import kombu
except ModuleNotFoundError:
    raise Invalid("Celery needs a client for its broker: install Airlane with its `celery` extra") from None

log = logging.getLogger(__name__)

SCHEMES = ("redis", "rediss", "sentinel", "amqp", "amqps", "pyamqp")
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
STEADY_SECONDS = 10.0  # after which a connection's fault is a new one
POLL_SECONDS = 1.0  # as long as Kombu's BRPOP lasts
LONGEST_QUEUE_NAME = 255  # bytes, in AMQP
_TLS_FILES = {"ssl_key": "keyfile", "ssl_cert": "certfile", "ssl_cacert": "ca_certs"}
_AMQP_OPTIONS: dict[str, Any] = {"read_timeout": 30, "write_timeout": 30}
_REDIS_OPTIONS: dict[str, Any] = {
    "socket_timeout": 30,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
    "ack_emulation": False,  # it would cost two calls for each message, and restore those of Celery's own workers
}


class Broker:
    """One owner's. Its queues are named after the owner, so that teams, and Airflow, can share a server."""

    def __init__(self, settings: Settings, team: str) -> None:
        self.team, self.url = team, settings.get("celery", "broker_url", team)
        name = f"[{team}=celery] broker_url" if team else "[celery] broker_url"
        if (scheme := self.url.partition("://")[0]) not in SCHEMES:
            raise Invalid(f"{name} must be the URL of Redis or RabbitMQ, which starts with {', '.join(SCHEMES)}")
        if re.search(r"[?&]heartbeat=0*[1-9]", self.url):  # none would be sent, so RabbitMQ would hang up
            raise Invalid(f"{name} must not ask for a heartbeat: Airlane uses TCP's keepalive")
        custom = settings.get("celery", "celery_config_options", team)
        if settings.get_json("celery", "extra_celery_config", team) or (custom and not custom.startswith("airflow.")):
            raise Invalid(
                "[celery] celery_config_options and extra_celery_config are not supported: no Celery app runs"
            )
        is_amqp = "amqp" in scheme
        self._options = {
            "ssl": _tls(settings, team, "" if is_amqp else "ssl_", scheme in ("rediss", "amqps")),
            "transport_options": (_AMQP_OPTIONS if is_amqp else _REDIS_OPTIONS) | _transport_options(settings, team),
        }
        self.closing = threading.Event()

    def queue(self, name: str) -> Any:
        if len((full := f"airlane.{self.team or '_global'}.{name}").encode()) > LONGEST_QUEUE_NAME:
            raise Invalid(f"The name of the queue {name!r} is too long for a broker")
        return kombu.Queue(full, routing_key=full)

    @contextlib.contextmanager
    def connect(self) -> Iterator[Any]:
        connection = kombu.Connection(self.url, **self._options)
        try:
            connection.ensure_connection(max_retries=self.url.count(";"), interval_start=0, interval_step=0)
            yield connection
            connection.release()
        finally:
            connection.collect()  # it asks nothing of a server that may be gone

    def keep(self, work: Callable[[Any], None]) -> None:
        """Call `work` with a connection, and again with a new one whenever it raises, until it returns or `closing`."""
        pause = FIRST_PAUSE
        while not self.closing.is_set():
            began = time.monotonic()
            try:
                with self.connect() as connection:
                    work(connection)
                return
            except Exception as error:  # each transport has its own kinds, and a stray message raises any
                if time.monotonic() - began > STEADY_SECONDS:
                    pause = FIRST_PAUSE
                level = logging.WARNING if pause == FIRST_PAUSE else logging.DEBUG
                log.log(level, "Connecting to the broker again, after %s: %s", type(error).__name__, error)
                self.closing.wait(pause)
                pause = min(2 * pause, LONGEST_PAUSE)


class Publisher:
    """Its methods never block. It keeps one message for each key until the broker has it."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._news = broker, threading.Event()
        self._unsent: dict[object, tuple[Any, Callable[[], str]]] = {}
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=broker.keep, args=[self._publish], name="airlane-broker", daemon=True)
        self._thread.start()

    def send(self, key: object, queue: str, ticket: Callable[[], str]) -> None:
        message = self._broker.queue(queue), ticket
        with self._lock:
            self._unsent[key] = message
        self._news.set()

    def forget(self, key: object) -> None:
        with self._lock:
            self._unsent.pop(key, None)

    def close(self) -> None:
        """What is still unsent after a moment is sent by the next scheduler."""
        self._broker.closing.set()
        self._news.set()
        self._thread.join(POLL_SECONDS)

    def _publish(self, connection: Any) -> None:
        producer = kombu.Producer(connection.default_channel)
        while True:
            self._news.clear()
            with self._lock:
                batch = dict(self._unsent)
            for key, (queue, ticket) in batch.items():
                producer.publish(ticket(), routing_key=queue.name, declare=[queue], delivery_mode="persistent")
                self.forget(key)
            if self._broker.closing.is_set():
                return
            self._news.wait()


class Consumer:
    """Takes a message only for a free slot, so none waits behind a long task while another worker is idle."""

    def __init__(self, broker: Broker, queues: Sequence[str], slots: int, on_ticket: Callable[[str], object]) -> None:
        self._broker, self._on_ticket = broker, on_ticket
        self._queues = [broker.queue(name) for name in queues]
        self._free, self._changed = slots, threading.Condition()
        self._thread = threading.Thread(target=broker.keep, args=[self._consume], name="airlane-broker", daemon=True)
        self._thread.start()

    def free_slot(self) -> None:
        with self._changed:
            self._free += 1
            self._changed.notify()

    def close(self) -> None:
        """It blocks until the last ticket has been passed on."""
        with self._changed:
            self._broker.closing.set()
            self._changed.notify()
        self._thread.join(3 * POLL_SECONDS)

    def _consume(self, connection: Any) -> None:
        def on_message(message: Any) -> None:
            with self._changed:
                self._free -= 1
                is_full = self._free <= 0
            body = message.body  # as it is: nothing from a broker is ever unpickled
            self._on_ticket(body if isinstance(body, str) else bytes(body).decode(errors="replace"))
            if is_full:
                consumer.cancel()  # first, since RabbitMQ answers an acknowledgement with the next message
            message.ack()

        consumer = kombu.Consumer(connection.default_channel, self._queues, on_message=on_message, prefetch_count=1)
        log.info("Taking tasks from %s", ", ".join(queue.name for queue in self._queues))
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._free > 0 or self._broker.closing.is_set())
            if self._broker.closing.is_set():
                break
            consumer.consume()
            with contextlib.suppress(TimeoutError):
                connection.drain_events(timeout=POLL_SECONDS)
        consumer.cancel()  # a message on its way goes back to the queue


def _tls(settings: Settings, team: str, prefix: str, is_implied: bool) -> dict[str, Any] | None:
    """The server's certificate is always checked. Redis's client has a prefix before each of these names."""
    if not (is_implied or settings.get_bool("celery", "ssl_active", team)):
        return None
    given = (option for option in _TLS_FILES if settings.get("celery", option, team))
    files = {_TLS_FILES[option]: str(settings.get_path("celery", option, team)) for option in given}
    named = {"check_hostname": True} if prefix else {"server_hostname": None}  # None stands for the URL's host
    return {prefix + name: value for name, value in (files | named | {"cert_reqs": ssl.CERT_REQUIRED}).items()}


def _transport_options(settings: Settings, team: str) -> dict[str, Any]:
    """Numbers, truths and mappings are written as JSON."""
    options: dict[str, Any] = settings.section("celery_broker_transport_options", team)
    for name, text in options.items():
        with contextlib.suppress(ValueError):
            options[name] = json.loads(text.lower() if text in ("True", "False") else text)
    return options

"""Which Celery workers still have their tethers to the broker. See `watchdog`."""

import contextlib
import select
import threading
import time
from collections.abc import Callable
from typing import Any

from airlane.model.values import new_id
from airlane.worker.broker import POLL_SECONDS, Broker

EXPIRY_MS = 600_000  # for a queue that a crash of the broker left behind
FORGET_SECONDS = 10.0


def stay_tethered(broker: Broker, presence: str, on_tether: Callable[[int], object]) -> None:
    """For the rest of the process's life, since a worker that takes no more messages may still run tasks."""

    def hold(connection: Any) -> None:
        _, descriptor = _tie(connection, _name(broker, presence))
        on_tether(descriptor)
        watch = select.poll()
        watch.register(descriptor, select.POLLRDHUP)
        watch.poll()
        raise ConnectionError("the broker hung up")

    threading.Thread(target=broker.keep, args=[hold], name="airlane-tether", daemon=True).start()


class RollCall:
    """Its methods never block."""

    def __init__(self, broker: Broker) -> None:
        self._broker, self._lock = broker, threading.Lock()
        self._asked_at: dict[str, float] = {}
        self._missed: dict[str, tuple[float, float]] = {}  # from when until when
        self._thread: threading.Thread | None = None

    def absence(self, presence: str) -> float:
        """The seconds for which a worker has been missed at every call. It is called for as long as this is asked."""
        with self._lock:
            self._asked_at[presence] = time.monotonic()
        if self._thread is None:
            self._thread = threading.Thread(target=self._broker.keep, args=[self._call], daemon=True)
            self._thread.start()
        since, until = self._missed.get(presence, (0.0, 0.0))
        return until - since

    def _call(self, connection: Any) -> None:
        self._missed = {}
        own = _name(self._broker, new_id())
        _held = _tie(connection, own)
        while not self._broker.closing.wait(POLL_SECONDS):
            now = time.monotonic()
            with self._lock:
                self._asked_at = {it: at for it, at in self._asked_at.items() if at > now - FORGET_SECONDS}
                called = list(self._asked_at)
            missed = [it for it in called if not _is_tied(connection, _name(self._broker, it))]
            if missed and not _is_tied(connection, own):
                raise ConnectionError("the broker does not tell who is connected")
            # After a gap in the calls, a worker may have come and gone.
            unbroken = {it: since for it, (since, until) in self._missed.items() if now - until < 3 * POLL_SECONDS}
            self._missed = {it: (unbroken.get(it, time.monotonic()), now) for it in missed}


def _name(broker: Broker, presence: str) -> str:
    return str(broker.queue(f"worker.{presence}").name)


def _tie(connection: Any, name: str) -> tuple[object, int]:
    """Listen where nothing is ever sent. Returns what must be kept, and the socket."""
    channel = connection.default_channel
    if connection.transport.driver_type == "redis":
        (listener := channel.client.pubsub()).subscribe(name)
        listener.parse_response()
        return listener, listener.connection._sock.fileno()
    channel.queue_declare(name, durable=True, auto_delete=True, arguments={"x-expires": EXPIRY_MS})
    channel.basic_consume(name, no_ack=True)
    return channel, connection.connection.sock.fileno()


def _is_tied(connection: Any, name: str) -> bool:
    if connection.transport.driver_type == "redis":
        channel = connection.default_channel  # Kombu adds its prefix when it subscribes, but not when it counts
        return bool(channel.client.pubsub_numsub(channel.global_keyprefix + name)[0][1])
    with connection.channel() as channel, contextlib.suppress(*connection.channel_errors):  # there is no such queue
        return bool(channel.queue_declare(name, passive=True).consumer_count)
    return False

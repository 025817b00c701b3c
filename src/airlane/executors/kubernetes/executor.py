"""Keeping pods in step with offers.

Every scheduler watches all of the executor's pods and compares them with the offers in the database. Each step can be
repeated, so none owns a pod, and there is nothing to adopt when one is lost.
"""

import contextlib
import logging
import queue
import threading
import time
from collections.abc import Iterator, Sequence

from msgspec import Struct

from airlane.config.executors import ExecutorName
from airlane.execution import tokens
from airlane.executors.kubernetes import manifests
from airlane.executors.kubernetes.cluster import SECTION, Cluster, Refused
from airlane.executors.kubernetes.pods import LAUNCH, OWNER, TRY_ID, Pod
from airlane.executors.kubernetes.watcher import Watcher
from airlane.executors.remote import RemoteExecutor
from airlane.model.errors import Invalid, Unavailable
from airlane.model.offers import Offer, Standing, Ticket, death
from airlane.model.scope import SYSTEM
from airlane.store import offers
from airlane.store.database import Store
from airlane.worker.starting import Starter

log = logging.getLogger(__name__)

TICK, LONGEST_PAUSE = 2.0, 30.0  # seconds between attempts


class _Unsent(Struct):
    offer: Offer
    pause: float = TICK / 2
    not_before: float = 0


class KubernetesExecutor(RemoteExecutor):
    """The scheduler and the watcher only post news. One thread acts on it, and alone touches the rest."""

    supports_multi_team = True

    def __init__(self, store: Store, name: ExecutorName, supervisor: Starter) -> None:
        super().__init__(store, name, supervisor)
        settings, team = self.settings, self.team
        self._cluster = Cluster(settings, team)
        self._manifests = manifests.Manifests(settings, team, self.key)
        self._deletes = settings.get_bool(SECTION, "delete_worker_pods", team)
        self._deletes_failed = settings.get_bool(SECTION, "delete_worker_pods_on_failure", team)
        self._overtime = settings.get_float("scheduler", "task_instance_heartbeat_timeout")
        if (patience := settings.get_float("scheduler", "task_queued_timeout", team)) > 0:
            self.queued_timeout = patience
        self._news: queue.SimpleQueue[Offer | Ticket | Pod | None] = queue.SimpleQueue()
        self._selector = f"{OWNER}={self._manifests.owner},{TRY_ID},{LAUNCH}"
        fatal_reasons = settings.get_list(SECTION, "worker_pod_pending_fatal_container_state_reasons", team)
        self._watcher = Watcher(self._cluster, self._selector, fatal_reasons, self._news.put)
        self._unsent: dict[Ticket, _Unsent] = {}
        self._withdrawn: set[Ticket] = set()
        self._pods: dict[str, Pod] = {}
        self._unwanted_since: dict[str, float] = {}

    async def start(self) -> None:
        for work in (self._watcher.run, self._run):
            threading.Thread(target=work, name=f"kubernetes {self.key}", daemon=True).start()

    async def close(self) -> None:
        """Pods run on, and what is unsent is sent again by the next scheduler."""
        self._watcher.close()
        self._news.put(None)

    def send(self, offers: Sequence[Offer]) -> None:
        for offer in offers:
            self._news.put(offer)

    def withdraw(self, ticket: Ticket) -> None:
        self._news.put(ticket)

    def _run(self) -> None:
        while self._read_news():
            with _later("Reading offers"):
                self._reconcile()

    def _read_news(self) -> bool:
        """Wait for some, or until a retry may be due. False once closed."""
        timeout = TICK if self._unsent or self._withdrawn or self._pods else None
        with contextlib.suppress(queue.Empty):
            while True:
                match self._news.get(timeout=timeout):
                    case None:
                        return False
                    case Offer() as offer:
                        self._unsent.setdefault(offer.ticket, _Unsent(offer))
                    case Ticket() as ticket:
                        self._withdrawn.add(ticket)
                    case Pod() as pod:
                        self._pods[pod.uid] = pod
                timeout = 0
        return True

    def _reconcile(self) -> None:
        # An offer is stored before its pod is made, and these pods were seen before this read: so one that is missing
        # is over, and not merely new.
        with self.store.reading(SYSTEM) as tx:
            standings = {each.ticket: each for each in offers.standings(tx)}
        has_room = any(pod.is_gone for pod in self._pods.values())  # in a quota, perhaps
        for pod in list(self._pods.values()):
            with _later(f"Removing pod {pod.name}"):
                if self._settle(pod, standings.get(pod.ticket)):
                    del self._pods[pod.uid]
                    self._unwanted_since.pop(pod.uid, None)
                    standings.pop(pod.ticket, None)
        for ticket in list(self._withdrawn):
            with _later(f"Removing the pod of try {ticket.try_id}"):
                selector = f"{self._selector},{TRY_ID}={ticket.try_id},{LAUNCH}={ticket.launch}"
                for found in self._cluster.call("GET", "pods", labelSelector=selector)["items"]:
                    self._delete(found["metadata"]["name"])
                self._withdrawn.remove(ticket)
        for ticket, unsent in list(self._unsent.items()):
            if ticket not in standings or standings[ticket].claimer:
                del self._unsent[ticket]
            elif has_room or unsent.not_before <= time.monotonic():
                unsent.pause = min(2 * unsent.pause, LONGEST_PAUSE)
                unsent.not_before = time.monotonic() + unsent.pause
                with _later(f"Making a pod for {unsent.offer.dag_id}.{unsent.offer.task_id}"):
                    self._create(unsent.offer)
                    del self._unsent[ticket]

    def _settle(self, pod: Pod, offer: Standing | None) -> bool:
        """True if there is no more to do about it."""
        cannot_start = (pod.is_stuck or pod.is_leaving) and not (offer and offer.claimer)
        if not (pod.has_ended or pod.is_gone or cannot_start):
            # It may still be running callbacks or storing its log.
            if offer or time.monotonic() - self._unwanted_since.setdefault(pod.uid, time.monotonic()) < self._overtime:
                return False
        elif offer:
            self._fail(pod.ticket, f"Pod {self._cluster.namespace}/{pod.name}: {pod.reason}")
        if pod.is_gone or pod.is_leaving:
            return True
        if pod.has_ended and not (self._deletes and (self._deletes_failed or not pod.has_failed)):
            # It is kept for people to look at, and no longer watched.
            self._cluster.call("PATCH", f"pods/{pod.name}", {"metadata": {"labels": {OWNER: None}}}, unless="NotFound")
        else:
            self._delete(pod.name)
        return True

    def _create(self, offer: Offer) -> None:
        call = self._cluster.call
        try:
            wanted = self._manifests.pod(offer)
            # It looks first, as a quota counts even a request for a pod that exists.
            pod = call("GET", f"pods/{wanted['metadata']['name']}", unless="NotFound")
            pod = pod or call("POST", "pods", wanted, fieldValidation="Strict")
            call("POST", "secrets", manifests.secret(pod, tokens.issue(self.settings, offer)), unless="AlreadyExists")
        except (Invalid, Refused) as error:
            self._fail(offer.ticket, f"Its pod cannot be made: {error}")
            self.withdraw(offer.ticket)

    def _delete(self, name: str) -> None:
        self._cluster.call("DELETE", f"pods/{name}", unless="NotFound")

    def _fail(self, ticket: Ticket, reason: str) -> None:
        with self.store.writing(SYSTEM) as tx:
            offers.finish(tx, ticket, death(reason))


@contextlib.contextmanager
def _later(what: str) -> Iterator[None]:
    """What fails stays to be done, and holds up nothing else."""
    try:
        yield
    except Exception as error:
        log.warning("%s must wait: %s", what, error, exc_info=not isinstance(error, Unavailable | Refused))

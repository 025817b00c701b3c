"""What the benchmarks share. Each has a function that takes a size, 1 being full, and yields figures."""

import contextlib
import statistics
import tempfile
import time
from datetime import datetime
from typing import NamedTuple

import psutil

from airlane.config import Settings
from airlane.store.database import Store
from tests.postgres import Postgres
from tests.site import Site
from tests.world import World

REST = 2  # seconds


class Figure(NamedTuple):
    what: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_missed(self):
        too_high = self.at_most is not None and self.value > self.at_most
        return too_high or (self.at_least is not None and self.value < self.at_least)

    def __str__(self):
        bounds = {"at most": self.at_most, "at least": self.at_least}
        goal = ", ".join(f"{words} {bound:,g}" for words, bound in bounds.items() if bound is not None)
        value = f"{self.value:,.{2 if abs(self.value) < 100 else 0}f}"
        return f"  {self.what:66}{value:>9} {self.unit:9}{goal}{'  MISSED' * self.is_missed}".rstrip()


def scaled(count, size):
    return max(1, round(count * size))


@contextlib.contextmanager
def deployment(teams=("bench",), users=(), server=Postgres, **config):
    """On a durable database server of this kind, or with None on SQLite. No component is started."""
    with contextlib.ExitStack() as stack:
        if server:
            config["database.sql_alchemy_conn"] = stack.enter_context(server.running(durable=True)).new_database()
        home = stack.enter_context(tempfile.TemporaryDirectory())
        yield stack.enter_context(Site(home, {"core.max_map_length": 10**6} | config, teams, users))


@contextlib.contextmanager
def world_of(site):
    """Its database, to fill or to read directly."""
    with contextlib.closing(Store(Settings.load(site.env))) as store:
        yield World(store)


def timed_run(site, dag_id):
    """Its id, and the seconds from the request to its end. Polling backs off, so as not to load the server."""
    began = time.time()
    path = site.run_path(dag_id, run_id := site.trigger(dag_id))
    while (run := site.get(path))["state"] != "success":
        assert run["state"] != "failed", f"{dag_id} has failed: {set(site.states(dag_id, run_id).values())}"
        assert time.time() - began < 3600, f"{dag_id} is stuck"
        time.sleep(min(max(0.02, (time.time() - began) / 5), 1))
    return run_id, datetime.fromisoformat(run["end_date"]).timestamp() - began


def steady(work, seconds):
    """The median of as many rounds as start within that time."""
    began, rounds = time.monotonic(), [work()]
    while time.monotonic() - began < seconds:
        rounds.append(work())
    return statistics.median(rounds)


def total(reading, site, *components):
    """Of these components, or of all, and of their children."""
    roots = [psutil.Process(site.processes[name].pid) for name in components or site.processes]
    found = 0
    for member in (it for root in roots for it in (root, *root.children(recursive=True))):
        with contextlib.suppress(psutil.NoSuchProcess):
            found += reading(member)
    return found


def megabytes(process):
    """Proportional set size."""
    return process.memory_full_info().pss / 1e6


def cpu_seconds(process):
    return sum(process.cpu_times()[:4])


def is_resting(site, *components):
    before = total(cpu_seconds, site, *components)
    time.sleep(REST)
    return total(cpu_seconds, site, *components) - before < 0.02 * REST

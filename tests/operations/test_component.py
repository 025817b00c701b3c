import asyncio

import pytest

from airlane.model.errors import Invalid, Unavailable
from airlane.operations.component import Component
from airlane.worker.presence import Presence, has_died


@pytest.fixture
def database():
    return {}


def test_one_that_stops_during_an_outage_is_known_to_be_gone(store, monkeypatch):
    def outage(*_):
        raise Unavailable("The disk is full")

    async def live():
        async with Component(store, "SchedulerJob", lambda: None) as component:
            monkeypatch.setattr("airlane.store.jobs.end", outage)
        return component.job

    job = asyncio.run(live())
    assert has_died(store.settings, job.hostname, job.presence)


def test_a_home_that_cannot_be_written_is_named(settings):
    settings.home.mkdir(exist_ok=True)
    (settings.home / "run").touch()
    with pytest.raises(Invalid, match=f"Cannot write in {settings.home}/run.*AIRFLOW_HOME"):
        Presence(settings)

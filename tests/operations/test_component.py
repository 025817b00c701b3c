import asyncio

import pytest

from airlane.model.errors import Unavailable
from airlane.operations.component import Component
from airlane.worker.presence import has_died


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

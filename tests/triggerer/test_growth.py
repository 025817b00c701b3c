"""What the triggerer does for a new trigger must not grow with those that it holds."""

import asyncio

from airlane.store import triggers
from airlane.triggerer import main


def test_rings_that_come_during_a_rest_share_one_look(store, monkeypatch):
    monkeypatch.setattr(main, "MIN_REST", -1)
    looks, count_held = [], triggers.count_held
    monkeypatch.setattr(triggers, "count_held", lambda *args: looks.append(1) or count_held(*args))

    async def ring():
        triggerer = main.Triggerer(store, None, None, None, 10)
        async with triggerer._component:
            triggerer._wake.clear()
            for _ in range(10):
                triggerer._step()
            assert len(looks) == 1
            triggerer._resume()
            assert triggerer._wake.is_set()
            triggerer._step()
            assert len(looks) == 2

    asyncio.run(ring())

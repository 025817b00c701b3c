"""Both ends of a real broker."""

import contextlib
import queue

import pytest

from airlane.config import Settings
from airlane.model.errors import Invalid
from airlane.model.values import new_id
from airlane.worker.broker import Broker, Consumer, Publisher
from airlane.worker.roll_call import RollCall, stay_tethered
from airlane.worker.verify import verify
from tests.brokers import Redis
from tests.remote.proxy import Proxy
from tests.site import environment, wait_for


class Ends(contextlib.ExitStack):
    def __init__(self, home, server):
        super().__init__()
        config = {"celery.broker_url": server.url, "red___celery.broker_url": server.url}
        self.server, self.queue, self.settings = server, new_id(), Settings.load(environment(home, config))

    def publish(self, *texts, team=""):
        self.callback((publisher := Publisher(Broker(self.settings, team))).close)
        for text in texts:
            publisher.send(text, self.queue, text.__str__)

    def consume(self, slots, team=""):
        received = queue.Queue()
        self.callback((consumer := Consumer(Broker(self.settings, team), [self.queue], slots, received.put)).close)
        return consumer, lambda: received.get(timeout=90)


@pytest.fixture(params=["redis", "rabbitmq"])
def ends(request, tmp_path):
    with Ends(tmp_path, request.getfixturevalue(request.param)) as ends:
        yield ends


def test_full_worker_holds_no_message_back(ends):
    ends.publish("a", "b", "c", "d")
    busy, from_busy = ends.consume(2)
    assert [from_busy(), from_busy()] == ["a", "b"]
    assert ends.consume(1)[1]() == "c"
    busy.free_slot()
    assert from_busy() == "d"


def test_owners_share_a_server_but_no_queue(ends):
    ends.publish("red's", team="red")
    take = ends.consume(1)[1]
    ends.publish("global")
    assert (take(), ends.consume(1, "red")[1]()) == ("global", "red's")


def test_worker_that_leaves_loses_no_message(ends):
    leaver, take = ends.consume(2)
    ends.publish("a")
    assert take() == "a"
    leaver.close()
    ends.publish("b")
    assert ends.consume(1)[1]() == "b"


def test_both_ends_ride_out_an_outage(ends):
    take = ends.consume(3)[1]
    ends.publish("before")
    assert take() == "before"
    ends.server.crash()
    ends.publish("during")
    ends.server.start()
    assert take() == "during" or take() == "during"  # RabbitMQ may have lost the first's acknowledgement


def test_roll_call_misses_only_a_worker_whose_connection_has_closed(ends):
    with Proxy(ends.server.url) as path:
        far = Broker(Settings.load(environment(ends.settings.home, {"celery.broker_url": path.url})), "")
        near, tethers, names = Broker(ends.settings, ""), queue.Queue(), [new_id(), new_id()]
        for broker, name in zip((near, far), names, strict=True):
            ends.callback(broker.closing.set)
            stay_tethered(broker, name, tethers.put)
            tethers.get(timeout=90)
        roll_call = RollCall(near)
        path.cut()
        assert wait_for("an absence", lambda: max(found := [*map(roll_call.absence, names)]) and found)[0] == 0
        path.mend()
        wait_for("its return", lambda: roll_call.absence(names[1]) == 0)


@pytest.mark.parametrize("url", ["", "sqs://", "127.0.0.1:6379"])
def test_team_needs_a_broker_of_its_own(tmp_path, url):
    config = {"celery.broker_url": "redis://broker.invalid", "red___celery.broker_url": url}
    with pytest.raises(Invalid, match=r"\[red=celery\] broker_url must be"):
        Broker(Settings.load(environment(tmp_path, config)), "red")


@pytest.mark.parametrize("password", ["", "a-long-password"])
def test_verify_fails_a_broker_that_wants_no_password(tmp_path, password):
    with Redis(password) as server:
        config = {"core.executor": "CeleryExecutor", "celery.broker_url": server.url}
        (finding,) = [it for it in verify(Settings.load(environment(tmp_path, config)), []) if it.check == "broker"]
    assert (finding.ok, finding.target) == (bool(password), f"redis://127.0.0.1:{server.port}/0")


def test_roll_call_works_with_a_prefix_on_the_keys(tmp_path, redis):
    config = {"celery.broker_url": redis.url, "celery_broker_transport_options.global_keyprefix": "shop:"}
    broker, tethers = Broker(Settings.load(environment(tmp_path, config)), ""), queue.Queue()
    with contextlib.ExitStack() as stack:
        stack.callback(broker.closing.set)
        stay_tethered(broker, "here", tethers.put)
        tethers.get(timeout=90)
        roll_call = RollCall(broker)
        assert (
            wait_for("an absence", lambda: max(found := [*map(roll_call.absence, ("here", "gone"))]) and found)[0] == 0
        )


def test_heartbeats_in_the_url_are_refused(tmp_path):
    with pytest.raises(Invalid, match="heartbeat"):
        Broker(Settings.load(environment(tmp_path, {"celery.broker_url": "amqp://broker.invalid?heartbeat=10"})), "")

"""Deliveries by a real server's threads."""

import pytest

from scripts.services.base import wait_for
from tests.clients import Api
from tests.webhooks.receiver import DRIP, Receiver


@pytest.fixture
def hub(new_hub):
    return new_hub(MEMORYHUB_WEBHOOK_HOSTS="127.0.0.1")


def test_a_dripping_receiver_holds_up_nobody_else(remote, receiver):
    with Receiver(DRIP) as slow:
        remote.post("webhooks", url=slow.url)
        remote.remember("I like tea")
        wait_for(lambda: slow.requests, "the slow receiver")
        remote.post("webhooks", url=receiver.url)
        remote.chat("I keep bees", wait=True)
        remote.post("erasures", user_id="ann")
        wait_for(lambda: len(receiver.requests) == 3, "the other receiver")
        # Its first request was still open all that time.
        assert len(slow.requests) == 1


def test_a_crash_that_takes_the_queue_loses_nothing(hub, receiver):
    remote = Api(hub.new_key(), hub.url)
    receiver.status = 500
    remote.post("webhooks", url=receiver.url)
    memory = remote.remember("I keep bees")
    hub.kill()
    for file in hub.home.glob("queue.sqlite3*"):
        file.unlink()
    receiver.status = 200
    receiver.requests.clear()
    hub.start()
    wait_for(lambda: receiver.requests, "the delivery", 60)
    assert receiver.requests[0].payload["data"]["memory_id"] == memory["id"]

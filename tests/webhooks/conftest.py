import pytest

from memoryhub.webhooks import addresses
from tests.webhooks.receiver import Receiver, deliver


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """The addresses of each name. No test asks a name server."""
    known = {}
    monkeypatch.setattr(addresses, "look_up", lambda name: known.get(name, []))
    return known


@pytest.fixture
def receiver(settings):
    settings.MEMORYHUB_WEBHOOK_HOSTS = ["127.0.0.1"]
    with Receiver() as server:
        yield server


@pytest.fixture
def webhook(api, receiver):
    return api.post("webhooks", url=receiver.url)


@pytest.fixture
def heard(webhook, receiver):
    """Delivers what is due, and returns the data of each event of one type."""

    def of_type(event):
        deliver()
        payloads = [request.payload for request in receiver.requests]
        return [payload["data"] for payload in payloads if payload["type"] == event]

    return of_type

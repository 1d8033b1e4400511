"""Adding, testing and deleting webhooks, by API and under Settings."""

import re

import pytest

from memoryhub.webhooks import managing
from memoryhub.webhooks.models import Delivery, Webhook
from tests.dashboard.pages import form_in
from tests.webhooks.receiver import deliver

TAB = "/p/default/settings/webhooks"


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


def test_the_secret_is_shown_once_and_stored_encrypted(api, admin, webhook):
    elsewhere = [api.all("webhooks"), api.all("audit"), admin.get(TAB).text]
    assert webhook["secret"] not in str([elsewhere, list(Webhook.objects.values())])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_unless_allowed(api, receiver, settings, host):
    settings.MEMORYHUB_WEBHOOK_HOSTS = []
    body = {"url": f"http://{host}:{receiver.server_port}"}
    error = api.error(400, "POST", "webhooks", body)
    assert error["field"] == "url"
    assert "MEMORYHUB_WEBHOOK_HOSTS" in error["message"]


def test_an_unknown_name_is_accepted_with_a_warning(api):
    (warning,) = api.post("webhooks", url="https://hooks.test")["warnings"]
    assert "can't be found" in warning


@pytest.mark.parametrize("events", [[], ["reply.sent"], "reply.failed", [{}]])
def test_bad_events_are_refused(api, receiver, events):
    body = {"url": receiver.url, "events": events}
    assert api.error(400, "POST", "webhooks", body)["field"].startswith("events")


def test_a_repeated_request_adds_one(api, receiver):
    for _ in range(2):
        api.send("POST", "webhooks", {"url": receiver.url}, Idempotency_Key="k")
    assert Webhook.objects.count() == 1


def test_their_number_is_limited(api, webhook, receiver, monkeypatch):
    monkeypatch.setattr(managing, "MOST_PER_PROJECT", 1)
    api.error(409, "POST", "webhooks", {"url": receiver.url})


def test_deleting_takes_what_is_waiting_and_is_audited(api, webhook):
    api.remember("I keep bees")
    api.delete(f"webhooks/{webhook['id']}")
    assert not Delivery.objects.exists()
    actions = [entry["action"] for entry in api.all("audit?action=webhook")]
    assert actions == ["webhook.delete", "webhook.add"]


def test_another_project_can_neither_list_nor_delete_it(api_for, webhook):
    other = api_for(project="other")
    assert other.all("webhooks") == []
    other.error(404, "DELETE", f"webhooks/{webhook['id']}")


def test_the_tab_adds_one_and_shows_its_secret(admin, receiver):
    page = form_in(admin.get(TAB), "url").send(url=receiver.url, events="flag.opened")
    assert re.search(r"whsec_[\w+/=]+", page.text)[0] == Webhook.objects.get().secret


def test_a_failed_test_says_why_and_is_not_repeated(admin, webhook, receiver):
    receiver.status = 404
    form_in(admin.get(TAB), "test").send()
    assert "The test failed. It answered 404." in admin.get(TAB).text
    deliver()
    assert [request.payload["type"] for request in receiver.requests] == [
        "webhook.test"
    ]


def test_a_test_that_arrives_turns_it_on_again(admin, webhook):
    Webhook.objects.update(enabled=False)
    form_in(admin.get(TAB), "test").send()
    assert Webhook.objects.get().enabled


def test_what_was_given_up_can_be_sent_again(api, admin, webhook, heard):
    api.remember("I keep bees")
    Delivery.objects.update(status="failed", attempts=13)
    assert "Send 1 failed again" in admin.get(TAB).text
    admin.post(f"{TAB}/{webhook['id']}/resend")
    assert len(heard("memory.changed")) == 1

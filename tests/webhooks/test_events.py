"""What is sent for each event, and that its ids lead to the record."""

import pytest
from django.db import transaction

from memoryhub.accounts.users import ensure_user, find_user
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.editing import add_memory
from memoryhub.memories.models import Memory
from memoryhub.privacy.erasure import request_erasure
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.webhooks.models import Delivery
from memoryhub.workbench import sandbox
from tests.model_server import Answer
from tests.webhooks.receiver import add_webhook


def test_a_failed_reply_leads_to_its_prompt(api, model, heard, signed_in):
    model.will(Answer(status=500))
    api.error(502, "POST", "chat", {"message": "Hi", "session_id": "s"})
    (data,) = heard("reply.failed")
    context = api.get(f"contexts/{data['context_id']}")
    assert (context["session_id"], context["error"]["code"]) == ("s", data["code"])
    assert signed_in("viewer").get(data["link"]).status_code == 200


def test_a_failed_reply_is_reported_with_memory_off(api, model, heard):
    api.post("agents", name="plain", memory=False)
    model.will(Answer(status=500))
    api.error(502, "POST", "chat", {"message": "Hi", "agent": "plain"})
    (data,) = heard("reply.failed")
    assert data["context_id"] is None


def test_a_rating_is_reported_once_when_it_becomes_bad(api, heard):
    reply = api.chat("Hi")["message_id"]
    api.post("feedback", message_id=reply, rating="good")
    assert heard("feedback.bad") == []
    api.post("feedback", message_id=reply, rating="bad")
    api.post("feedback", message_id=reply, rating="bad", comment="Rude")
    assert [data["message_id"] for data in heard("feedback.bad")] == [reply]


def test_a_rated_conversation_is_found_by_its_last_message(api, heard):
    api.chat("Hi", session_id="s")
    api.post("feedback", session_id="s", rating="bad")
    (data,) = heard("feedback.bad")
    assert data["whole_conversation"]
    assert api.get(f"messages/{data['message_id']}")["session_id"] == "s"


def test_a_flag_links_to_its_conversation(api, actor, heard, signed_in):
    api.chat("Where is my parcel?")
    review.raise_flag(actor, Session.objects.get())
    (data,) = heard("flag.opened")
    assert "Where is my parcel?" in signed_in("viewer").get(data["link"]).text


def test_each_step_of_a_memorys_life_is_reported(api, heard):
    api.chat("I live in Oslo")
    (memory,) = api.memories()
    api.patch(f"memories/{memory['id']}", content="I live in Bergen")
    api.delete(f"memories/{memory['id']}")
    events = heard("memory.changed")
    assert [data["change"] for data in events] == ["added", "edited", "deleted"]
    assert {data["memory_id"] for data in events} == {memory["id"]}


def test_an_erasure_is_reported_when_requested_and_when_complete(api, actor, heard):
    api.chat("Hi")
    request_erasure(actor, find_user(actor, "ann"))
    assert heard("erasure.completed") == []
    receipt = api.post("erasures", user_id="ann", wait=True)
    for event in ("erasure.requested", "erasure.completed"):
        assert [data["erasure_id"] for data in heard(event)] == [receipt["id"]]


def test_nothing_that_a_client_wrote_is_sent_or_kept(api, actor, model, heard):
    who = {"user_id": "quokka-user", "session_id": "quokka-session"}
    model.will(Answer(status=500))
    api.error(502, "POST", "chat", {"message": "Hello quokka", **who})
    api.remember("I keep a quokka", "quokka-user", name="quokka", tags=["quokka"])
    api.post("feedback", session_id="quokka-session", rating="bad", comment="quokka")
    review.raise_flag(actor, Session.objects.get(), reason="quokka")
    api.post("erasures", user_id="quokka-user", wait=True)
    assert len(set(Delivery.objects.values_list("event", flat=True))) == 6
    assert "quokka" not in str(list(Delivery.objects.values()))


def test_a_change_that_is_rolled_back_sends_nothing(actor, heard):
    with pytest.raises(RuntimeError), transaction.atomic():
        add_memory(actor, user_id="ann", content="I keep bees")
        raise RuntimeError
    assert heard("memory.changed") == []


def test_only_the_chosen_events_of_its_own_project(api, api_for, actor, receiver):
    add_webhook(actor, receiver.url, ["erasure.requested"])
    api.remember("I keep bees")
    other = api_for(project="other")
    other.remember("I keep bees")
    other.post("erasures", user_id="ann")
    assert not Delivery.objects.exists()


def test_a_test_user_is_marked(actor, heard):
    test_user = ensure_user(actor, "tester", is_test=True)
    add_memory(actor, user_id=test_user.external_id, content="I keep bees")
    (data,) = heard("memory.changed")
    assert data["test_user"] is True


def test_a_forks_copies_are_not_reported(api, actor, heard):
    api.chat("I live in Oslo")
    reply = Message.objects.get(public_id=api.chat("Where do I live?")["message_id"])
    sandbox.hand_over(actor, reply)
    assert Memory.objects.count() == 2
    assert len(heard("memory.changed")) == 1


def test_an_imported_bad_rating_is_reported_once(api, actor, heard, tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text(
        "ticket,user,role,message,Thumbs\n"
        "1,ann,user,Hi,\n1,ann,assistant,One,up\n1,ann,assistant,Two,down\n"
    )
    for _ in range(2):
        import_file(actor, path, Options(), dry_run=False, watch=lambda *_: None)
    (data,) = heard("feedback.bad")
    assert api.get(f"messages/{data['message_id']}")["content"] == "Two"

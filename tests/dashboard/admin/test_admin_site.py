import pytest
from django.urls import reverse

from memoryhub.accounts.models import EndUser
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.memories.models import Memory
from tests.clients import user
from tests.dashboard.pages import form_in

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def address(model, page, row=None):
    name = f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}"
    return reverse(name, args=[row.pk] if row else [])


def edit_form(client, model):
    page = client.get(address(model, "change", model.objects.first()))
    return form_in(page, "expected_version")


def text(words):
    return {"type": "text", "text": words}


def test_deleting_a_session_counts_as_the_dashboard_does(api, actor, support):
    api.chat("I keep bees", session_id="s")
    session = Session.objects.get()
    review.add_note(actor, session, "Called back")
    in_admin = support.get(address(Session, "delete", session))
    in_dashboard = support.get(f"/p/default/conversations/{session.pk}/delete")
    assert in_admin.context["counts"] == in_dashboard.context["counts"]
    assert "Facts with no other source: 1" in in_admin.text


def test_deleting_a_session_names_a_corrected_fact(api, support):
    api.chat("I keep bees")
    api.patch(f"memories/{api.memories()[0]['id']}", content="I keep wasps")
    page = support.get(address(Session, "delete", Session.objects.get()))
    assert "I keep wasps" in page.text


def test_deleting_the_selected_spares_one_that_changed(api, support):
    for name in ("a", "b"):
        api.append(name, user("Hi"))
    selection = {
        "action": "delete_selected",
        "select_across": "1",
        "_selected_action": [Session.objects.first().pk],
    }
    page = support.post(address(Session, "changelist"), selection | {"index": "0"})
    api.append("a", user("Wait"))
    api.append("c", user("New"))
    form_in(page, "counted").send()
    assert sorted(row["session_id"] for row in api.all("sessions")) == ["a", "c"]


@pytest.mark.parametrize(
    ("before", "typed", "after"),
    [
        ([text("Teh cat"), IMAGE], "The cat", [text("The cat"), IMAGE]),
        ([IMAGE, text("Teh cat")], "The cat", [IMAGE, text("The cat")]),
        (
            [text("Look:"), IMAGE, text("Teh cat")],
            "Look:\nThe cat",
            [text("Look:"), IMAGE, text("The cat")],
        ),
        ([text("A"), IMAGE, text("B")], "All new", [text("All new"), IMAGE]),
        ([IMAGE], "A cat", [text("A cat"), IMAGE]),
    ],
)
def test_editing_a_message_changes_only_its_text(api, support, before, typed, after):
    api.append("s", user(before))
    edit_form(support, Message).send(content=typed)
    assert api.said("s") == [after]


def test_a_message_is_found_by_its_words(api, support):
    api.append("s", user("The parcel never came"), user("Hello"))
    page = support.get(address(Message, "changelist"), {"q": "parcel"})
    found = page.context["cl"].result_list
    assert [row.text for row in found] == ["The parcel never came"]


def test_a_conflict_keeps_what_was_typed_and_can_then_be_saved(api, support):
    memory = api.remember("Likes tea")
    form = edit_form(support, Memory)
    api.patch(f"memories/{memory['id']}", description="From a colleague")
    again = form.send(content="Likes green tea")
    assert api.facts() == ["Likes tea"]
    form_in(again, "expected_version").send()
    (saved,) = api.memories()
    assert saved["content"] == "Likes green tea"
    assert saved["description"] == "From a colleague"


def test_two_people_editing_one_profile_get_a_conflict(api, support):
    api.post("users", user_id="ann", name="Ann")
    form = edit_form(support, EndUser)
    api.post("users", user_id="ann", name="Anne")
    assert "while you were editing" in form.send(email="ann@example.com").text
    assert EndUser.objects.get().name == "Anne"


def test_a_refusal_keeps_what_was_typed(api, support):
    api.remember("Likes tea")
    api.remember("Likes coffee")
    page = edit_form(support, Memory).send(content="Likes coffee", description="Typed")
    assert "already has this text" in page.text
    assert form_in(page, "expected_version").values["description"] == "Typed"

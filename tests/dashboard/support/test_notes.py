import pytest

from memoryhub.conversations.models import Note, Session
from tests.clients import user
from tests.dashboard.pages import HTMX, form_in


@pytest.fixture
def conversation(api):
    api.append("s", user("Hello"), user("Anyone?"))
    return f"/p/default/conversations/{Session.objects.get().pk}"


def test_adding_a_note_keeps_the_filter_and_the_position(support, conversation):
    address = f"{conversation}?user=ann&at=2"
    response = form_in(support.get(address), "notes").send(text="Called")
    assert response["Location"] == address


@pytest.mark.parametrize("headers", [None, HTMX])
def test_a_blank_note_is_an_error_in_its_form(support, conversation, headers):
    page = form_in(support.get(conversation), "notes").send(headers, text=" \n")
    assert "The note is empty" in page.text
    form_in(page, "text").send(headers, text="Called")
    assert Note.objects.get().text == "Called"


@pytest.mark.parametrize("headers", [None, HTMX])
def test_a_note_that_is_too_long_comes_back(support, conversation, headers):
    text = "é" * 20_000
    page = form_in(support.get(conversation), "notes").send(headers, text=text)
    assert form_in(page, "text").values["text"] == text
    assert not Note.objects.exists()


def test_flagging_a_message_keeps_the_filter(api, support, conversation):
    ref = api.transcript("s")[1]["id"]
    headers = HTMX | {"HX-Current-URL": f"http://testserver{conversation}?user=ann"}
    response = support.post(f"/p/default/messages/{ref}/flag", headers=headers)
    assert response["HX-Redirect"] == f"{conversation}?user=ann&at=2"

"""Pages show images, through a route that serves nothing that could run."""

import re

import pytest

from memoryhub.conversations.models import Image, Message
from tests.clients import content_of
from tests.photos import FORMS, PIXEL, image_url, photo, showing

PHOTO = photo()


def ask(api, *parts):
    answer = api.post("chat", messages=[showing(*parts)], user_id="ann")
    return Message.objects.get(public_id=answer["message_id"])


def transcript(reply):
    return f"/p/default/conversations/{reply.session_id}"


def sources_on(client, address):
    page = content_of(client.get(address))
    return re.findall(r'<img src="([^"]+)"\s+alt="Attached', page)


def shown_on(client, address):
    return [client.get(source).content for source in sources_on(client, address)]


@pytest.fixture
def viewer(signed_in):
    return signed_in("viewer")


@pytest.mark.parametrize("form", FORMS)
def test_a_transcript_shows_each_image(api, viewer, form):
    reply = ask(api, form(PHOTO), form(PIXEL))
    assert shown_on(viewer, transcript(reply)) == [PHOTO, PIXEL]


def test_why_this_reply_shows_the_image_in_the_question_and_the_prompt(api, viewer):
    why = f"/p/default/messages/{ask(api, image_url(PHOTO)).public_id}/why"
    assert shown_on(viewer, why) == [PHOTO, PHOTO]


def test_an_image_that_the_release_stored_inline_shows_too(api, viewer):
    reply = ask(api, image_url(PHOTO))
    Message.objects.filter(role="user").update(body={"content": [image_url(PHOTO)]})
    Image.objects.all().delete()
    assert shown_on(viewer, transcript(reply)) == [PHOTO]


def test_the_content_type_comes_from_the_bytes(api, viewer):
    (source,) = sources_on(viewer, transcript(ask(api, image_url(PIXEL, "text/html"))))
    headers = viewer.get(source).headers
    assert headers["Content-Type"] == "image/png"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("media_type", ["image/svg+xml", "image/png"])
def test_an_svg_is_never_served(api, viewer, media_type):
    reply = ask(api, image_url(b"<svg onload='alert(1)'/>", media_type))
    question = Message.objects.get(role="user")
    assert sources_on(viewer, transcript(reply)) == []
    assert viewer.get(f"/p/default/images/{question.public_id}").status_code == 404


def test_a_remote_address_is_shown_as_text(api, viewer):
    address = "https://example.invalid/a.png"
    reply = ask(api, {"type": "image_url", "image_url": {"url": address}})
    page = content_of(viewer.get(transcript(reply)))
    assert page.count(address) == page.count(f"<code>{address}</code>") == 1


def test_editing_the_words_keeps_the_image(api, signed_in):
    ask(api, image_url(PHOTO))
    ref = Message.objects.get(role="user").public_id
    form = {"content": "A wasp?", "version": 1}
    signed_in("support").post(f"/p/default/messages/{ref}/edit", form)
    edited = showing(image_url(PHOTO), text="A wasp?")
    assert api.get(f"messages/{ref}")["content"] == edited["content"]

"""An image goes when the last message that holds it does."""

import pytest

from memoryhub.conversations import images
from memoryhub.conversations.models import Image, Message
from memoryhub.privacy import retention
from memoryhub.text.images import images_in
from memoryhub.workbench import comparison, sandbox
from memoryhub.workbench.script import Setup
from tests.photos import image_url, photo, showing

PHOTO = image_url(photo())
ASKED = showing(PHOTO)


def parts_in(messages):
    return [image.part for image in images_in(messages)]


@pytest.fixture
def reply(api):
    asked = ASKED | {"created_at": "2020-01-01T00:00:00Z"}
    answer = api.post("chat", messages=[asked], user_id="ann", session_id="s")
    return Message.objects.get(public_id=answer["message_id"])


@pytest.fixture
def question(reply):
    """The path of the message with the photo."""
    return f"messages/{sandbox.question_behind(reply).public_id}"


def expire(api, actor, question):
    retention.set_policy(actor, retention.Policy({"transcript_days": 30}))
    retention.enforce(actor.project)


ENDINGS = {
    "deleted": lambda api, actor, question: api.delete(question),
    "redacted": lambda api, actor, question: api.post(f"{question}/redact"),
    "purged": lambda api, actor, question: api.delete("sessions?user_id=ann"),
    "expired": expire,
    "erased": lambda api, *_: api.post("erasures", user_id="ann", wait=True),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_image_goes_with_its_message_from_forks_too(
    api, actor, reply, question, ending
):
    sandbox.hand_over(actor, reply)
    ENDINGS[ending](api, actor, question)
    assert not Image.objects.exists()


def test_an_image_stays_while_another_message_holds_it(api, question):
    api.append("other", showing(PHOTO, text="And now?"))
    api.delete(question)
    assert parts_in(api.said("other")) == [PHOTO]


def test_erasing_a_user_counts_their_image_and_leaves_anothers(api, reply):
    api.append("other", ASKED, user_id="bob")
    assert api.post("erasures", user_id="ann", wait=True)["counts"]["images"] == 1
    assert api.said("other") == [ASKED["content"]]


def test_a_session_that_gains_a_user_gives_them_its_image(api):
    api.append("a", ASKED, user_id=None)
    api.append("b", ASKED, user_id=None)
    api.chat("It is me", session_id="a")
    assert api.post("erasures", user_id="ann", wait=True)["counts"]["images"] == 1
    assert api.said("b") == [ASKED["content"]]
    api.delete("sessions/b")
    assert not Image.objects.exists()


def test_redacting_a_phrase_leaves_the_image(api, question):
    assert parts_in(api.post(f"{question}/redact", text="this")) == [PHOTO]


def test_a_resent_copy_does_not_bring_a_redacted_image_back(api, reply, question):
    api.post(f"{question}/redact")
    said = [ASKED, reply.as_sent(), showing(text="And?")]
    api.post("chat", messages=said, user_id="ann", session_id="new")
    assert not Image.objects.exists()


def test_an_edit_replaces_an_image_that_no_prompt_shows(api):
    (message,) = api.append("s", ASKED)
    other = [image_url(photo(seed=1))]
    api.patch(f"messages/{message['id']}", content=other)
    assert (api.said("s"), Image.objects.count()) == ([other], 1)


def test_a_recorded_prompt_keeps_an_image_that_was_edited_out(api, reply, question):
    api.patch(question, content="Never mind")
    assert parts_in(api.get(f"contexts/{reply.context.public_id}")) == [PHOTO]
    api.delete(question)
    assert not Image.objects.exists()


def test_a_fork_shows_the_image_without_a_copy_of_it(api, actor, reply):
    fork = sandbox.hand_over(actor, reply)
    assert parts_in(api.said(fork.session.external_id)) == [PHOTO]
    assert Image.objects.count() == 1


def test_a_comparison_shows_the_model_the_image(actor, reply, model):
    fork = sandbox.hand_over(actor, reply)
    comparison.compare(actor, fork.session, [Setup(reply.agent_version)])
    assert parts_in(model.prompt) == [PHOTO]
    assert Image.objects.count() == 1


def test_an_image_that_only_a_discarded_fork_held_is_swept(api, actor, reply, question):
    session = sandbox.hand_over(actor, reply).session
    api.append(session.external_id, showing(PHOTO, text="Again"), user_id=None)
    api.delete(question)
    sandbox.discard(actor, session.user)
    images.drop_unused()
    assert not Image.objects.exists()

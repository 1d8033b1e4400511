"""Customers' ratings, which are theirs like the rest of their data."""

import pytest

from memoryhub.conversations.models import Feedback, Session
from memoryhub.privacy.masking_rules import set_rules
from tests.clients import Api, assistant, content_of, user


@pytest.fixture
def ids(api):
    """Of a question and two replies, in Ann's session "s"."""
    said = [user("Ask Zebedee"), assistant("One"), assistant("Two")]
    return [message["id"] for message in api.append("s", *said, wait=False)]


def rated(api, rating):
    return [row["session_id"] for row in api.all(f"sessions?rating={rating}")]


def test_a_session_has_no_rating_at_first(api, ids):
    assert api.get("sessions/s")["rating"] is None
    assert rated(api, "good") == rated(api, "bad") == []


def test_sending_it_again_replaces_rating_and_comment(api, ids):
    api.post("feedback", session_id="s", rating="bad", comment="Slow")
    again = api.post("feedback", session_id="s", rating="good")
    assert (again["rating"], again["comment"]) == ("good", "")
    assert (rated(api, "good"), rated(api, "bad")) == (["s"], [])


def test_one_bad_reply_makes_the_session_bad(api, ids):
    api.post("feedback", message_id=ids[1], rating="bad")
    api.post("feedback", message_id=ids[2], rating="good")
    assert api.get("sessions/s")["rating"] == "bad"
    assert (rated(api, "good"), rated(api, "bad")) == ([], ["s"])


def test_a_late_retry_does_not_undo_a_newer_rating(api, ids):
    first = {"session_id": "s", "rating": "bad"}
    api.send("POST", "feedback", first, Idempotency_Key="k")
    api.post("feedback", session_id="s", rating="good")
    api.send("POST", "feedback", first, Idempotency_Key="k")
    assert api.get("sessions/s")["rating"] == "good"


def test_a_rating_goes_with_its_reply(api, ids):
    api.post("feedback", message_id=ids[1], rating="bad")
    api.delete(f"messages/{ids[1]}")
    assert api.get("sessions/s")["rating"] is None


def test_what_names_no_reply_or_rating_is_refused(api, ids):
    for status, body in (
        (400, {"rating": "good"}),
        (400, {"session_id": "s", "rating": "fine"}),
        (400, {"message_id": ids[0], "rating": "good"}),
        (400, {"message_id": ids[1], "session_id": "other", "rating": "good"}),
        (404, {"session_id": "other", "rating": "good"}),
        (413, {"session_id": "s", "rating": "good", "comment": "x" * 40_000}),
    ):
        api.error(status, "POST", "feedback", body)
    assert not Feedback.objects.exists()


@pytest.mark.parametrize(("user_id", "status"), [("ann", 201), ("bob", 404)])
def test_a_token_rates_only_its_users_own(api, ids, user_id, status):
    token = Api(api.post("tokens", user_id=user_id)["token"])
    for target in ({"message_id": ids[1]}, {"session_id": "s"}):
        response = token.raw("POST", "feedback", target | {"rating": "bad"})
        assert response.status_code == status


def test_a_comment_is_masked(api, actor, ids):
    set_rules(actor, ["emails"])
    for _ in ("given", "replaced"):
        given = api.post("feedback", session_id="s", rating="bad", comment="a@b.org")
        assert given["comment"] == "[e-mail address]"


def test_a_comment_is_redacted(api, ids):
    api.post("feedback", session_id="s", rating="bad", comment="Zebedee was rude")
    api.post(f"messages/{ids[0]}/redact", text="Zebedee")
    assert "Zebedee" not in Feedback.objects.get().comment


def test_a_rating_is_exported_and_erased(api, ids):
    api.post("feedback", message_id=ids[1], rating="bad", comment="Too slow")
    assert api.get("export?user_id=ann")["feedback"][0]["comment"] == "Too slow"
    assert "Too slow" in content_of(api.raw("GET", "export?user_id=ann&format=html"))
    assert api.post("erasures", user_id="ann", wait=True)["counts"]["feedback"] == 1
    assert not Feedback.objects.exists()


def test_staff_see_ratings_and_metadata_as_text(api, ids, signed_in):
    api.post("feedback", message_id=ids[1], rating="bad", comment="<b>Wrong")
    api.post("feedback", session_id="s", rating="good", comment="Kind")
    api.patch("sessions/s", metadata={"channel": "<i>kiosk"})
    address = f"/p/default/conversations/{Session.objects.get().pk}"
    page = signed_in("support").get(address).text
    for shown in ("&lt;b&gt;Wrong", "Kind", "&lt;i&gt;kiosk"):
        assert shown in page

"""Whoever exports a user chooses whether staff's notes and the prompts go along."""

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations import review
from memoryhub.conversations.models import Session
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from tests.clients import content_of, user

NOTES = ("Rude on the phone", "Wrong answer")
PROMPTS = ("Never offer a refund", "Upsell the gold plan")


@pytest.fixture(autouse=True)
def _conversation(api, actor):
    api.patch("agents/assistant", instructions=PROMPTS[1])
    said = [{"role": "system", "content": PROMPTS[0]}, user("I keep bees")]
    api.post("chat", messages=said, user_id="ann", session_id="s")
    review.add_note(actor, Session.objects.get(), NOTES[0])
    review.raise_flag(actor, Session.objects.get(), reason=NOTES[1])


def held_in(response):
    exported = content_of(response)
    assert "I keep bees" in exported
    return [text for text in (*NOTES, *PROMPTS) if text in exported]


@pytest.mark.parametrize(
    ("query", "held"),
    [
        ("format=html", []),
        ("format=html&notes=true", [*NOTES]),
        ("format=html&prompts=true", [PROMPTS[0]]),
        ("", [*NOTES, *PROMPTS]),
        ("notes=false", [*PROMPTS]),
        ("prompts=false", [*NOTES]),
        ("format=csv&prompts=false", []),
    ],
)
def test_the_api_takes_the_choice(api, query, held):
    assert held_in(api.raw("GET", f"export?user_id=ann&{query}")) == held


@pytest.mark.parametrize(
    ("query", "held"),
    [
        ("format=html", []),
        ("notes=0&prompts=0&format=json", []),
        ("notes=0&prompts=0&notes=1&format=json", [*NOTES]),
    ],
)
def test_the_dashboard_takes_the_choice(signed_in, query, held):
    address = f"/p/default/users/{EndUser.objects.get().pk}/export?{query}"
    assert held_in(signed_in("support").get(address)) == held


def test_an_export_without_them_still_restores(api, api_for, tmp_path):
    exported = api.raw("GET", "export?user_id=ann&notes=false&prompts=false")
    (tmp_path / "ann.json").write_text(content_of(exported))
    other = system_actor(ensure_project("other"), "test")
    import_file(other, tmp_path / "ann.json", Options())
    assert api_for(project="other").said("s") == api.said("s")[1:]

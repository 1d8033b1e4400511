"""A destructive action removes exactly what was counted, and says what it did."""

import pytest
from django.contrib.messages import get_messages

from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import review
from memoryhub.conversations.models import Session
from memoryhub.privacy import tallies
from memoryhub.privacy.models import Tally
from tests.clients import user
from tests.dashboard.pages import form_in

P = "/p/default"


def session(name):
    return Session.objects.get(external_id=name)


def session_ids(api):
    return sorted(row["session_id"] for row in api.all("sessions"))


def counted(client, path):
    return form_in(client.get(f"{P}/{path}"), "tally")


def notice(response):
    return " ".join(str(message) for message in get_messages(response.wsgi_request))


def test_an_older_conversation_that_comes_to_match_is_left(api, actor, support):
    for name in ("older", "flagged"):
        api.append(name, user("Hi"))
    review.raise_flag(actor, session("flagged"))
    form = counted(support, "conversations/purge?flag=open")
    review.raise_flag(actor, session("older"))
    form.send()
    assert session_ids(api) == ["older"]


CHANGES = {
    "a new message": lambda api, actor: api.append("a", user("One more thing")),
    "an edit": lambda api, actor: api.patch(
        f"messages/{api.transcript('a')[0]['id']}", metadata={"keep": True}
    ),
    "a note": lambda api, actor: review.add_note(actor, session("a"), "Keep this"),
    "a flag": lambda api, actor: review.raise_flag(actor, session("a")),
    "a corrected fact": lambda api, actor: api.patch(
        f"memories/{api.memories()[0]['id']}", content="I keep wasps"
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_conversation_that_changed_since_is_spared(api, actor, support, change):
    api.append("a", user("I keep bees"))
    api.append("b", user("Hi"))
    form = counted(support, "conversations/purge")
    CHANGES[change](api, actor)
    assert notice(form.send()) == (
        "Deleted 1 of the counted conversations (2). "
        "Spared 1 that had changed since the count."
    )
    assert session_ids(api) == ["a"]


def test_a_fact_that_was_not_counted_is_not_lost(api, support):
    for name in ("a", "b"):
        api.append(name, user("I keep bees"))
    form = counted(support, f"conversations/{session('a').pk}/delete")
    api.delete("sessions/b")
    form.send()
    assert api.facts() == ["I keep bees"]


def test_a_fact_shared_by_counted_conversations_is_counted_and_goes(api, support):
    for name in ("a", "b"):
        api.append(name, user("I keep bees"))
    page = support.get(f"{P}/conversations/purge")
    assert page.context["counts"]["facts with no other source"] == 1
    form_in(page, "tally").send()
    assert (session_ids(api), api.facts()) == ([], [])


def test_an_older_memory_that_is_muted_after_the_count_is_left(api, support):
    older, muted = api.remember("Older"), api.remember("Muted")
    api.patch(f"memories/{muted['id']}", status="muted")
    form = counted(support, "memories/delete?status=muted")
    api.patch(f"memories/{older['id']}", status="muted")
    form.send()
    assert api.facts(status="all") == ["Older"]


def test_a_memory_that_is_unmuted_after_the_count_is_spared(api, support):
    address = f"memories/{api.remember('Wanted')['id']}"
    api.patch(address, status="muted")
    form = counted(support, "memories/delete?status=muted")
    api.patch(address, status="active")
    assert "Spared 1" in notice(form.send())
    assert api.facts() == ["Wanted"]


def test_muting_covers_what_was_counted(api, support):
    api.remember("Counted")
    form = counted(support, "memories/mute")
    api.remember("Later")
    assert notice(form.send()).startswith("Muted 1 of the counted memories (1).")
    assert api.facts() == ["Later"]


def test_one_conversation_that_changed_is_counted_again(api, support):
    api.append("a", user("Hi"))
    form = counted(support, f"conversations/{session('a').pk}/delete")
    api.append("a", user("Wait"))
    again = form.send()
    assert "It has changed since it was counted" in again.text
    assert again.context["counts"]["messages"] == 2
    form_in(again, "tally").send()
    assert session_ids(api) == []


def test_a_corrected_fact_that_would_go_is_named(api, support):
    api.append("a", user("I keep bees"))
    api.patch(f"memories/{api.memories()[0]['id']}", content="I keep wasps")
    assert "I keep wasps" in support.get(f"{P}/conversations/purge").text


def test_a_colleagues_count_cannot_be_confirmed(api, support, signed_in):
    api.append("a", user("Hi"))
    form = counted(support, "conversations/purge")
    signed_in("admin").post(form.action, {"tally": form.values["tally"]})
    assert session_ids(api) == ["a"]


def test_a_long_purge_ends_in_the_background(api, support, monkeypatch):
    monkeypatch.setattr(tallies, "REQUEST_SECONDS", 0)
    for name in "abc":
        api.append(name, user("Hi"))
    response = counted(support, "conversations/purge").send()
    assert "The other 2 follow" in notice(response)
    api.append("c", user("Still here"))
    tallies.resume_all()
    assert session_ids(api) == ["c"]
    entry = AuditEntry.objects.get(action="bulk.delete_sessions")
    assert entry.details == {"counted": 3, "done": 2, "spared": 1}
    assert Tally.objects.get().status == "done"


def test_active_until_goes_by_the_last_activity(api, support):
    began = user("Hi", created_at="2024-10-01T12:00:00Z")
    api.append("ended", began)
    api.append("goes-on", began, user("Hello again"))
    counted(support, "conversations/purge?until=2024-10-31").send()
    assert session_ids(api) == ["goes-on"]

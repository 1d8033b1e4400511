import re
from dataclasses import replace

import pytest

from memoryhub.accounts.models import EndUser
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Context, ItemList
from memoryhub.memories.models import Memory
from tests.dashboard.pages import form_in

P = "/p/default"
ALLERGY = "I have a severe nut allergy"
NOTE = "Refunds take five days"


def user_page(client):
    return client.get(f"{P}/users/{EndUser.objects.get(external_id='ann').pk}")


def profiles(client):
    return {
        tuple(profile.agents): [memory.content for memory, _ in profile.lines]
        for profile in user_page(client).context["profiles"]
    }


def choice_form(client, memory):
    return form_in(client.get(f"{P}/memories/{memory['id']}"), "profile")


def part(page, name):
    """The text from an element's id to the end of its section or fold."""
    return re.search(rf'id="{name}".*?</(section|details)>', page.text, re.S)[0]


def test_a_line_has_its_reason_and_leads_to_its_source(api, support):
    api.chat(ALLERGY, wait=True)
    shown = part(user_page(support), "profile")
    assert "A need or a constraint" in shown
    assert f"/memories/{Memory.objects.get().public_id}" in shown
    assert "/conversations/" in shown


def test_agents_whose_profiles_differ_are_shown_apart(api, support):
    api.post("agents", name="nurse")
    api.post("agents", name="plain", recall_limit=0)
    api.remember(ALLERGY)
    api.remember("I have epilepsy", agent="nurse")
    shown = profiles(support)
    assert set(shown.pop(("nurse",))) == {ALLERGY, "I have epilepsy"}
    assert shown.pop(("plain",)) == []
    assert list(shown.values()) == [[ALLERGY]]


@pytest.mark.parametrize(
    ("text", "choice", "is_in"), [(NOTE, "pin", True), (ALLERGY, "keep_out", False)]
)
def test_a_choice_changes_page_and_prompt_until_undone(
    api, support, text, choice, is_in
):
    memory = api.remember(text)
    for sent, expected in [(choice, is_in), ("automatic", not is_in)]:
        choice_form(support, memory).send(choice=sent)
        assert list(profiles(support).values()) == [[text] if expected else []]
        prompt = api.post("context", user_id="ann", query="Thanks")
        assert bool(prompt["profile"]) == expected


def test_a_double_click_pins_once_and_is_audited(api, support):
    api.remember(NOTE)
    form = form_in(user_page(support), "profile")
    form.send(choice="pin")
    assert "/users/" in form.send(choice="pin")["Location"]
    assert Memory.objects.get().version == 2
    assert AuditEntry.objects.filter(action="memory.edit").count() == 1


def test_a_colleagues_choice_is_not_overwritten(api, support):
    memory = api.remember(ALLERGY)
    form = choice_form(support, memory)
    api.patch(f"memories/{memory['id']}", in_profile=False)
    page = support.get(form.send(choice="pin")["Location"])
    assert "Someone changed this memory" in page.text
    assert Memory.objects.get().in_profile is False


def test_an_unknown_choice_is_refused(api, support):
    assert choice_form(support, api.remember(NOTE)).send(choice="x").status_code == 400


def test_a_viewer_sees_the_profile_but_no_buttons(api, signed_in):
    api.remember(ALLERGY)
    shown = part(user_page(signed_in("viewer")), "profile")
    assert ALLERGY in shown
    assert "<form" not in shown


def test_why_this_reply_shows_the_parts_apart(api, support):
    for text in (ALLERGY, NOTE, "I work at Hooli"):
        api.remember(text)
    reply = api.chat("Where do I work?")
    page = support.get(f"{P}/messages/{reply['message_id']}/why")
    assert [entry.item.content for entry in page.context["used"]] == ["I work at Hooli"]
    assert ALLERGY in part(page, "profile")
    assert NOTE in part(page, "further")
    assert "Today is" in part(page, "query")
    tokens = page.context["token_parts"]
    assert tokens["further"] > 0
    assert sum(tokens.values()) == Context.objects.get().total_tokens


def test_a_record_without_parts_still_opens(api, support):
    api.remember("I work at Hooli")
    reply = api.chat("Where do I work?")
    stored = ItemList.objects.get()
    stored.save_items([replace(item, part=None) for item in stored.items])
    Context.objects.update(searched=None, tokens={"facts": 9})
    page = support.get(f"{P}/messages/{reply['message_id']}/why")
    assert "I work at Hooli" in part(page, "recalled")
    assert "Nothing was searched for" not in page.text


def test_the_recall_tester_reads_a_follow_up_with_its_turns(admin):
    before = "I bought a kayak\nagent: Nice boat!"
    page = admin.get(f"{P}/recall", {"query": "How much was it?", "before": before})
    assert "I bought a kayak" in part(page, "query")

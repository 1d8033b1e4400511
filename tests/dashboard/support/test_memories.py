"""The list of memories, and the actions on all that it matches."""

from memoryhub.conversations.models import Message
from memoryhub.core import pacing
from memoryhub.dashboard.shared.screen import PAGE_SIZE
from memoryhub.privacy import tallies

P = "/p/default"
DELETE_OLD = f"{P}/memories/delete?tag=old"


def test_a_bulk_action_counts_first_and_covers_every_page_of_the_filter(
    api, admin, monkeypatch
):
    monkeypatch.setattr(pacing, "LONGEST_REST", 0)
    for number in range(PAGE_SIZE + 1):
        api.remember(f"Fact {number}", tags=["old"])
    api.remember("Keep me")
    confirmation = admin.get(DELETE_OLD)
    assert confirmation.context["counts"]["memories"] == PAGE_SIZE + 1
    api.remember("Arrived after the count", tags=["old"])

    admin.post(DELETE_OLD, confirmation.context["form"].initial)
    # On a busy machine, the request leaves the last rows to the background.
    tallies.resume_all()

    assert api.facts() == ["Keep me", "Arrived after the count"]


def test_a_bulk_action_refuses_a_misspelt_filter(api, admin):
    api.remember("Keep me", tags=["old"])
    counted = admin.get(DELETE_OLD).context["form"].initial

    assert admin.post(f"{P}/memories/delete?tga=old", counted).status_code == 400
    assert api.facts() == ["Keep me"]


def test_two_people_editing_one_memory_get_a_conflict(api, admin, support):
    address = f"{P}/memories/{api.remember('tea')['id']}/correct"
    admin.post(address, {"content": "coffee", "version": 1})

    page = support.post(address, {"content": "cocoa", "version": 1})

    for text in ("while you were editing", "coffee", "cocoa"):
        assert text in page.text
    assert api.facts() == ["coffee"]


def test_the_replies_that_used_a_memory_are_listed_without_markdown(api, support):
    memory = api.remember("I keep bees")
    api.chat("Do I keep bees?")
    said = "## Yes\n- You keep **bees**,\n  see [`<b>`](/a)\n```\nhum\n```"
    Message.objects.filter(role="assistant").update(body={"content": said})
    page = support.get(f"{P}/memories/{memory['id']}")
    assert "Yes You keep bees, see &lt;b&gt; hum" in page.text

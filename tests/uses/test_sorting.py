import pytest

from memoryhub.conversations import review
from memoryhub.conversations.models import Flag, Message
from memoryhub.grading.models import Grade
from memoryhub.memories.models import Memory
from memoryhub.quality import counting
from memoryhub.uses.models import MemoryUse, SessionUse

P = "/p/default"
KAYAK = "My kayak is red"
CELLO = "My cello is from Cremona"
NEWEST = "I have a nut allergy"


@pytest.fixture
def staff(signed_in):
    return signed_in("support")


@pytest.fixture
def cello_reply(api):
    """The kayak is in two replies, and the cello in this one."""
    for text in (KAYAK, CELLO, NEWEST):
        api.remember(text)
    for _ in range(2):
        api.chat("What colour is my kayak?")
    reply = api.chat("Where is my cello from?", session_id="cello", wait=True)
    return Message.objects.get(public_id=reply["message_id"])


def listed(client, **query):
    rows = client.get(f"{P}/memories", query).context["page"].rows
    return [memory.content for memory in rows]


def bad_counts():
    counting.catch_up()
    totals = MemoryUse.objects.exclude(bad_replies=0)
    return {Memory.objects.get(pk=one.pk).content: one.bad_replies for one in totals}


def test_the_most_used_come_first_and_the_unused_follow(staff, cello_reply):
    assert listed(staff, sort="used") == [KAYAK, CELLO, NEWEST]
    assert listed(staff, sort="used", text="cello") == [CELLO]


def test_a_bad_rating_puts_its_memory_first_until_it_is_changed(
    api, staff, cello_reply
):
    api.post("feedback", message_id=cello_reply.public_id, rating="bad")
    assert listed(staff, sort="bad") == [CELLO, NEWEST, KAYAK]
    api.post("feedback", message_id=cello_reply.public_id, rating="good")
    assert bad_counts() == {}


def test_a_flag_counts_once_its_verdict_is_wrong(actor, cello_reply):
    review.raise_flag(actor, cello_reply.session, message=cello_reply)
    assert bad_counts() == {}
    Flag.objects.update(verdict="wrong")
    assert bad_counts() == {CELLO: 1}


def test_a_reply_counts_once_however_much_went_wrong(api, cello_reply):
    Grade.objects.create(session=cello_reply.session, verdict="fail")
    assert bad_counts() == {CELLO: 1}
    api.post("feedback", session_id="cello", rating="bad")
    assert bad_counts() == {CELLO: 1}


def test_a_signal_counts_against_the_reply_just_before_it(api, cello_reply):
    api.chat("What colour is my kayak?", session_id="cello")
    api.chat("Let me talk to a real person", session_id="cello", wait=True)
    assert bad_counts() == {KAYAK: 1}


def test_each_count_leads_to_exactly_its_replies(api, staff, cello_reply):
    api.post("feedback", message_id=cello_reply.public_id, rating="bad")
    for memory in staff.get(f"{P}/memories").context["page"].rows[1:]:
        for by, count in [
            ("used", memory.use.replies),
            ("bad", memory.use.bad_replies),
        ]:
            page = staff.get(f"{P}/memories/{memory.public_id}", {"replies": by})
            assert len(page.context["page"].rows) == count


def test_a_deleted_reply_is_no_longer_counted(api, cello_reply):
    api.chat("Thanks", session_id="cello")
    counting.catch_up()
    api.delete(f"messages/{cello_reply.public_id}")
    counting.catch_up()
    assert [total.replies for total in MemoryUse.objects.all()] == [2]


def test_an_erased_user_leaves_no_counts(api, cello_reply):
    counting.catch_up()
    api.post("erasures", user_id="ann", wait=True)
    counting.catch_up()
    assert not MemoryUse.objects.exists()
    assert not SessionUse.objects.exists()


def test_paging_shows_every_memory_once(monkeypatch, api, staff, cello_reply):
    monkeypatch.setattr("memoryhub.dashboard.support.memories.PAGE_SIZE", 1)
    api.remember("Refunds take five days")
    seen = []
    query = {"sort": "used", "cursor": ""}
    while query["cursor"] is not None:
        page = staff.get(f"{P}/memories", query).context["page"]
        seen += [memory.content for memory in page.rows]
        query["cursor"] = page.next_cursor
    assert seen == [KAYAK, CELLO, "Refunds take five days", NEWEST]


def test_another_projects_memories_stay_out(signed_in, cello_reply):
    other = signed_in("admin", project="other")
    assert other.get("/p/other/memories?sort=used").context["page"].rows == []

import pytest

from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message
from memoryhub.memories.models import Memory
from memoryhub.workbench.models import Scenario
from tests.dashboard.pages import form_in
from tests.workbench.complaining import complain, tell

P = "/p/default"
DOG = "My dog is called <b>Biscuit</b>"


def address_of(message):
    return f"{P}/complaints/{message.public_id}"


def ask_for_the_dog(api):
    asked = "What is my dog called?"
    return address_of(complain(api, asked, "No idea.", "I already told you"))


@pytest.fixture
def ignored(api):
    api.remember(DOG)
    return ask_for_the_dog(api)


@pytest.fixture
def muted(api):
    api.patch(f"memories/{api.remember(DOG)['id']}", status="muted")
    return ask_for_the_dog(api)


def test_the_page_names_the_cause_and_keeps_text_as_text(support, muted):
    page = support.get(muted)
    assert "It had been muted" in page.text
    assert "<b>Biscuit" not in page.text
    assert AuditEntry.objects.filter(action="complaint.view").exists()


def test_a_double_click_mends_once(support, muted):
    form = form_in(support.get(muted), "mend")
    form.send()
    page = support.get(form.send()["Location"])
    assert "the agent would be given it" in page.text
    assert Memory.objects.get().version == 3


def test_the_second_of_two_colleagues_is_told(support, signed_in, muted):
    other = signed_in("support", name="other")
    ours, theirs = (form_in(one.get(muted), "mend") for one in (support, other))
    ours.send()
    assert "nothing was done" in other.get(theirs.send()["Location"]).text


def test_support_hands_over_a_scenario_that_developers_see(support, signed_in, ignored):
    other = signed_in("support", name="other")
    for form in [form_in(one.get(ignored), "scenario") for one in (support, other)]:
        form.send()
    scenario = Scenario.objects.get()
    assert scenario.steps[-1]["reply_contains"] == ["biscuit"]
    assert "Handed to developers" in support.get(ignored).text
    assert scenario.name in signed_in("developer").get(f"{P}/scenarios").text


def test_the_suggested_word_is_not_one_of_the_bad_reply(api, support):
    api.remember("Parcels go in the shed")
    reply = "Yes. Where do parcels go?"
    said = complain(api, "Can you deliver?", reply, "I told you where parcels go!")
    assert (
        form_in(support.get(address_of(said)), "scenario").values["mention"] == "shed"
    )


def test_the_scenario_is_erased_with_the_customer(api, support, ignored):
    form_in(support.get(ignored), "scenario").send()
    api.post("erasures", user_id="ann", wait=True)
    assert not Scenario.objects.exists()


def test_a_viewer_gets_no_buttons(signed_in, muted):
    page = signed_in("viewer").get(muted)
    assert "/mend" not in page.text
    assert "A colleague with the Support role" in page.text


def test_staff_may_say_that_it_was_never_said_and_add_it(api, support, ignored):
    form = form_in(support.get(ignored, {"meant": "none"}), "mend")
    assert "error" in form.send(text=" ").text
    form.send(text="I also have a parrot")
    assert "I also have a parrot" in api.facts()


def test_a_choice_that_has_gone_leads_back(support, ignored):
    page = support.get(ignored, {"meant": "mem_gone"}, follow=True)
    assert "Choose again" in page.text


@pytest.mark.parametrize("words", ["?", "the", "\x00", "x" * 500, "犬"])
def test_odd_words_break_nothing(support, ignored, words):
    assert support.get(ignored, {"words": words}).status_code in (200, 400)


def test_a_first_message_has_no_reply_to_check(api, support):
    tell(api, "I'm vegan")
    api.chat("As I told you, I'm vegan", wait=True)
    page = support.get(address_of(Message.objects.filter(role="user").last()))
    assert "No reply came before this message" in page.text


def test_a_reply_is_no_complaint(api, support, ignored):
    reply = Message.objects.get(role="assistant")
    assert support.get(address_of(reply)).status_code == 400

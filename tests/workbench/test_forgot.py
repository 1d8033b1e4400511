from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.conversations.models import Message
from memoryhub.core.errors import Conflict
from memoryhub.memories.models import Memory
from memoryhub.workbench.forgot import handing_over, remedies, tracing
from memoryhub.workbench.forgot.cases import examine
from memoryhub.workbench.forgot.causes import Cause
from memoryhub.workbench.forgot.matching import Confidence
from memoryhub.workbench.forgot.remedies import Action
from memoryhub.workbench.models import Scenario
from memoryhub.workbench.scenarios import run_scenario
from tests.clients import assistant, user
from tests.workbench.complaining import SESSION, complain, set_agent, tell

VEGETARIAN = "I'm vegetarian"
DINNER = ("What should I cook tonight?", "Try a steak.", "I told you I'm vegetarian!")
HOME = ("Where is my parcel going?", "To Bristol.", "I already told you I live in York")
CELLO = ("Any ideas for a trip?", "Go by bike.", "I told you I play the cello")


@pytest.fixture
def mend(actor):
    """Carries out the remedy that is offered, and returns how things then stand."""

    def carry_out(message, expected):
        case = examine(actor, message)
        remedy = remedies.outlook_of(case).remedy
        assert remedy.action == expected
        remedies.mend(actor, case, mark=remedy.mark, text=remedy.text)
        after = examine(actor, Message.objects.get(pk=message.pk))
        assert after.trace.cause == case.trace.cause
        return remedies.outlook_of(after)

    return carry_out


def edit(api, **fields):
    return api.patch(f"memories/{Memory.objects.earliest('pk').public_id}", **fields)


def forget_lessons_of_complaint(message):
    """As if the complaint had taught nothing, so that a remedy is still needed."""
    Memory.objects.filter(sources__message=message).delete()


@pytest.mark.parametrize("model_name", ["Xenova/all-MiniLM-L6-v2", "none"])
def test_a_fact_in_the_profile_was_ignored(api, actor, settings, model_name):
    settings.MEMORYHUB_EMBEDDING_MODEL = model_name
    tell(api, f"I have two cats. {VEGETARIAN}.")
    case = examine(actor, complain(api, *DINNER))
    assert (case.trace.cause, case.confidence) == (Cause.IGNORED, Confidence.SURE)
    assert case.trace.given == tracing.IN_PROFILE
    assert case.trace.statement.saying.sentence == f"{VEGETARIAN}."
    assert remedies.outlook_of(case).remedy is None


def test_a_bare_complaint_is_read_by_what_the_reply_asked(api, actor):
    api.append(SESSION, user("I have two cats"), assistant("What's your order number?"))
    api.append(SESSION, user("88213"), assistant("Thanks."))
    reply = "Could you give me your order number?"
    case = examine(actor, complain(api, "Any news?", reply, "I already told you!"))
    assert case.trace.statement.saying.sentence == "88213"
    assert case.confidence == Confidence.LIKELY
    assert case.trace.cause == Cause.IGNORED


def test_a_complaint_without_a_clue_is_left_to_staff(api, actor):
    tell(api, VEGETARIAN)
    message = complain(api, "Hello", "How can I help?", "You never remember anything")
    assert examine(actor, message).trace is None
    found = examine(actor, message, words="vegetarian")
    assert found.trace.statement.text == VEGETARIAN


def test_words_that_were_passed_over_were_never_learned(api, actor, mend):
    set_agent(api, memory_tokens=60)
    tell(api, "If I had to pick, I would always go for the aisle seat")
    message = complain(
        api, "Book my flight", "Which seat do you prefer?", "I already told you!"
    )
    set_agent(api, memory_tokens=2000)
    trace = examine(actor, message).trace
    assert trace.cause == Cause.NEVER_LEARNED
    assert "hypothetical" in trace.detail
    outlook = mend(message, Action.ADD)
    assert outlook.is_given
    assert "aisle" in outlook.memory.sources.get().sentence


def test_a_message_that_left_the_window_is_said_to_have(api, actor):
    set_agent(api, max_messages=2, recall_limit=0)
    tell(api, "Please leave it by the green shed", session=SESSION)
    tell(api, "Thanks", session=SESSION)
    message = complain(api, "Done?", "It's at the door.", "I said by the green shed")
    trace = examine(actor, message).trace
    assert trace.cause == Cause.NEVER_LEARNED
    assert tracing.OUT_OF_VIEW in trace.detail


def test_a_superseded_fact_is_restored_over_its_successor(api, actor, mend):
    tell(api, "I live in York")
    tell(api, "I live in Bristol", session="later")
    message = complain(api, "Where do I live?", "In Bristol.", "No, that's wrong")
    york = Memory.objects.get(content="I live in York")
    assert examine(actor, message).trace.cause == Cause.WRONG
    case = examine(actor, message, meant=york.public_id)
    assert case.trace.cause == Cause.SUPERSEDED
    remedy = remedies.outlook_of(case).remedy
    assert [one.content for one in remedy.replaces] == ["I live in Bristol"]
    remedies.mend(actor, case, mark=remedy.mark)
    assert api.facts() == ["I live in York"]


@pytest.mark.parametrize("recorded", [True, False])
def test_the_cause_is_as_it_was_then_though_the_complaint_mended_it(
    api, actor, recorded
):
    tell(api, "I live in York")
    tell(api, "I live in Bristol", session="later")
    message = complain(api, *HOME, recorded=recorded)
    api.append(SESSION, assistant("Sorry!"), user("I live in York"))
    case = examine(actor, message)
    assert case.trace.cause == Cause.SUPERSEDED
    outlook = remedies.outlook_of(case)
    assert (outlook.remedy, outlook.is_given) == (None, True)


@pytest.mark.parametrize(
    ("change", "cause", "action"),
    [
        ({"status": "muted"}, Cause.MUTED, Action.UNMUTE),
        ({"status": "superseded"}, Cause.SUPERSEDED, Action.RESTORE),
        ({"until": "2020-01-31"}, Cause.ENDED, Action.RENEW),
        ({"access": "write"}, Cause.NOT_READABLE, Action.ALLOW),
    ],
)
def test_a_memory_out_of_use_is_put_back(api, actor, mend, change, cause, action):
    tell(api, "My dog is called Biscuit")
    edit(api, **change)
    asked = "What is my dog called?"
    message = complain(api, asked, "I don't know.", "I already told you")
    assert examine(actor, message).trace.cause == cause
    outlook = mend(message, action)
    assert (outlook.remedy, outlook.is_given) == (None, True)


def test_a_mute_after_the_reply_is_not_blamed(api, actor):
    tell(api, VEGETARIAN)
    message = complain(api, *DINNER)
    edit(api, status="muted")
    assert examine(actor, message).trace.cause == Cause.IGNORED


def test_a_deleted_memory_is_told_from_one_never_learned(api, actor):
    tell(api, VEGETARIAN)
    api.delete(f"memories/{Memory.objects.get().public_id}")
    assert examine(actor, complain(api, *DINNER)).trace.cause == Cause.DELETED


def test_a_correction_by_staff_is_named(api, actor):
    tell(api, VEGETARIAN)
    edit(api, content="I love barbecues", reason="Rang us")
    trace = examine(actor, complain(api, *DINNER)).trace
    assert trace.cause == Cause.CORRECTED
    assert "Rang us" in trace.detail


def test_another_agents_fact_is_copied_for_this_agent_only(api, actor, mend):
    api.post("agents", name="nurse", private_memory=True)
    tell(api, "I have epilepsy", agent="nurse")
    asked = "What medical condition do I have?"
    message = complain(api, asked, "I don't know.", "I told you about my epilepsy")
    forget_lessons_of_complaint(message)
    assert examine(actor, message).trace.cause == Cause.ANOTHER_AGENTS
    assert mend(message, Action.ADD).memory.agent.name == "assistant"


def test_a_fact_beyond_the_limit_was_ranked_low_and_is_pinned(api, actor, mend):
    set_agent(api, recall_limit=1, memory_tokens=120)
    api.remember("I played the cello at a wedding in 2019")
    for place in ("Rome", "Oslo", "Lima"):
        api.remember(f"I took a trip to {place} in 2018")
    message = complain(api, *CELLO[:2], "I told you about the cello")
    assert examine(actor, message).trace.cause == Cause.RANKED_LOW
    assert mend(message, Action.PIN).is_given


def test_a_fact_that_found_no_room_was_cut(api, actor):
    set_agent(api, memory_tokens=90)
    api.remember("My kayak " + "is long and red and very heavy and " * 12 + "cost 640")
    message = complain(api, "My kayak?", "Which one?", "I told you about my kayak")
    assert examine(actor, message).trace.cause == Cause.CUT


def test_an_agent_without_recall_is_named(api, actor):
    tell(api, VEGETARIAN)
    set_agent(api, recall_limit=0)
    case = examine(actor, complain(api, *DINNER))
    assert case.trace.cause == Cause.MEMORY_OFF
    assert remedies.outlook_of(case).remedy is None


def test_a_reply_without_a_record_is_not_guessed_at(api, actor):
    tell(api, VEGETARIAN)
    message = complain(api, *DINNER, recorded=False)
    assert examine(actor, message).trace.cause == Cause.NO_RECORD


def test_another_value_is_not_taken_for_the_one_that_is_meant(api, actor):
    tell(api, "I'm allergic to peanuts")
    message = complain(api, "A snack?", "Tahini.", "I told you I'm allergic to sesame")
    case = examine(actor, message)
    assert (case.trace.cause, case.confidence) == (Cause.NEVER_SAID, Confidence.LIKELY)
    assert "peanuts" in case.others[0].trace.statement.text


def test_only_a_namesakes_words_are_searched(api, actor):
    for user_id in ("ann", "ann-app"):
        api.post("users", user_id=user_id, email="ann@example.com")
    tell(api, VEGETARIAN, session="bobs", user_id="bob")
    message = complain(api, *DINNER)
    assert examine(actor, message).trace.cause == Cause.NEVER_SAID
    past = (timezone.now() - timedelta(days=1)).isoformat()
    api.append("app", user(VEGETARIAN, created_at=past), user_id="ann-app")
    case = examine(actor, message)
    assert (case.trace.cause, case.confidence) == (Cause.OTHER_USER, Confidence.LIKELY)
    assert case.trace.statement.user.external_id == "ann-app"


def test_a_conversation_without_a_user_has_no_remedy(api, actor):
    case = examine(actor, complain(api, *DINNER, user_id=None))
    assert case.trace.cause == Cause.NO_USER
    assert remedies.outlook_of(case).remedy is None


def test_a_memory_that_they_deny_is_taken_out_of_use(api, actor, mend):
    # Read-only, or the complaint itself would retire it.
    api.remember("I'm vegan", access="read")
    reply = "As you're vegan, try the dal."
    message = complain(api, "Lunch?", reply, "I never said I was vegan")
    trace = examine(actor, message).trace
    assert (trace.cause, trace.statement.text) == (Cause.WRONG, "I'm vegan")
    assert mend(message, Action.RETIRE).is_put_right
    assert "I'm vegan" not in api.facts()


def test_a_wrong_memory_is_corrected_to_what_they_say(api, mend):
    api.remember("My name is Anna", access="read")
    message = complain(api, "Hi", "Hello Anna!", "I told you my name is Ann, not Anna")
    forget_lessons_of_complaint(message)
    mend(message, Action.CORRECT)
    assert api.facts() == ["My name is Ann"]


def test_a_secret_is_never_offered_as_a_memory(api, actor):
    tell(api, "My password is hunter2")
    message = complain(api, "Log me in", "What's your password?", "I already told you")
    case = examine(actor, message)
    assert "hunter2" not in case.trace.statement.text
    assert remedies.outlook_of(case).remedy is None


def test_a_remedy_that_is_no_longer_the_one_shown_does_nothing(api, actor):
    tell(api, VEGETARIAN)
    edit(api, status="muted")
    case = examine(actor, complain(api, *DINNER[:2], "I told you about my diet"))
    mark = remedies.outlook_of(case).remedy.mark
    edit(api, description="A colleague was here")
    with pytest.raises(Conflict):
        remedies.mend(actor, case, mark=mark)
    assert api.facts(status="muted") == [VEGETARIAN]


def test_the_scenario_fails_until_the_agent_is_mended(api, actor):
    tell(api, VEGETARIAN)
    api.remember("I have epilepsy", access="write")
    set_agent(api, recall_limit=0)
    scenario = handing_over.hand_over(actor, examine(actor, complain(api, *DINNER)))
    assert [memory["content"] for memory in scenario.memories] == [VEGETARIAN]
    assert not run_scenario(actor, scenario, scenario.agent.published).passed
    set_agent(api, recall_limit=8)
    scenario = Scenario.objects.get()
    assert run_scenario(actor, scenario, scenario.agent.published).passed


def test_the_scenario_of_a_superseded_fact_says_both_again(api, actor):
    tell(api, "I live in York")
    tell(api, "I live in Bristol", session="later")
    scenario = handing_over.hand_over(actor, examine(actor, complain(api, *HOME)))
    said = [step["say"] for step in scenario.steps]
    assert said == ["I live in York", "I live in Bristol", HOME[0]]
    run = run_scenario(actor, scenario, scenario.agent.published)
    assert run.failures == ["Step 3: No memory in the prompt holds “york”."]


def test_what_an_import_learns_from_the_complaint_was_not_said_before(api, actor):
    question, reply, _ = DINNER
    api.append(SESSION, user(question), assistant(reply), user(f"No. {VEGETARIAN}."))
    case = examine(actor, Message.objects.latest("pk"))
    assert case.trace.cause == Cause.NEVER_SAID
    assert remedies.outlook_of(case).memory.content == VEGETARIAN


def test_a_relatives_fact_is_not_taken_for_the_customers(api, actor):
    tell(api, "My sister is vegetarian")
    assert examine(actor, complain(api, *DINNER)).trace.cause == Cause.NEVER_SAID

"""How a prompt's memory is filled, dated and placed."""

import random
from datetime import date, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone

from memoryhub.chat.prompting import quoting
from memoryhub.chat.prompting.block import Block
from memoryhub.conversations.models import Context, ContextItem, ItemList, Message
from memoryhub.text.tokens import cautious_tokens
from tests.clients import assistant, user
from tests.model_server import calls

AGENT = "agents/assistant"
ALLERGY = "I have a severe nut allergy"
PARCELS = [f"Parcel {number} went to the depot by the old mill" for number in range(24)]


def texts(items):
    return [item["content"] for item in items]


def ask(api, query, **fields):
    return api.post("context", user_id="ann", query=query, **fields)


@pytest.mark.parametrize("seed", range(20))
def test_a_block_with_its_wrapping_never_passes_its_limit(seed):
    chance = random.Random(seed)
    limit = chance.randrange(400)
    block = Block(is_split=seed % 2 == 0)
    block.add_date(quoting.today_line(date(2025, 3, 5)), limit)
    items = []
    for position in range(30):
        words = chance.choices(
            ["a", "1,", "wonderful", "<", "北京"], k=chance.randrange(20)
        )
        item = ContextItem(
            position=position, part="further", rendered="- ", content=" ".join(words)
        )
        items.append(item)
        day = date(2025, 3, chance.randint(1, 4))
        block.add(quoting.Line(item, chance.choice(list(quoting.Section)), day), limit)
    layout = block.still_layout() + block.changing_layout()
    pieces = [items[one].shown if isinstance(one, int) else one for one in layout]
    assert cautious_tokens("".join(pieces)) <= block.size <= limit


@pytest.mark.parametrize("name", ["system", "User", 'Bo": "x', "a\nb"])
def test_a_speakers_name_cannot_pose_as_a_role_or_a_line(name):
    label = quoting.message_label(Message(role="assistant", body={"name": name}))
    assert label.startswith('assistant "')
    assert "\n" not in label


@pytest.fixture
def parcels(api):
    api.append("s", *map(user, PARCELS), learn=False)


def test_the_budget_is_filled_past_the_cut_and_the_record_is_bounded(api, parcels):
    api.patch(AGENT, memory_tokens=250, instructions="")
    context = ask(api, "Explain compound interest")
    assert 230 < cautious_tokens(context["messages"][0]["content"]) <= 250
    assert context["recalled"] == []
    assert len(context["further"]) > 8
    assert [item["reason"] for item in context["dropped"]] == ["budget"] * 5


def test_only_a_recall_limit_other_than_eight_caps_the_count(api, parcels):
    assert len(ask(api, "Which parcels went to the depot?")["recalled"]) == len(PARCELS)
    api.patch(AGENT, recall_limit=9)
    context = ask(api, "Which parcels went to the depot?")
    assert (len(context["recalled"]), context["further"]) == (9, [])


def test_small_talk_gets_only_the_profile(api, parcels):
    api.remember(ALLERGY)
    context = ask(api, "Thanks a lot!")
    assert texts(context["profile"]) == [ALLERGY]
    assert "Parcel" not in str(context)


def test_a_message_is_shown_without_the_fact_that_has_a_line(api):
    api.append("s", user(f"{ALLERGY}. Please book the Orchid for Friday."))
    prompt = api.prompt("Which restaurant did I ask you to book?")
    assert prompt.count("nut allergy") == prompt.count("Orchid") == 1


def test_what_the_window_holds_is_recalled_but_not_said_again(api):
    api.append("s", user(ALLERGY), assistant("Noted"), user("What am I allergic to?"))
    context = api.post("context", session_id="s")
    assert str(context["messages"]).count("nut allergy") == 1
    assert texts(context["recalled"]) == [ALLERGY]


def test_what_no_longer_stands_does_not_fill_spare_room(api):
    said = ["I live in Leeds", "I keep bees", "I drive a Volvo", "I play the cello"]
    for number, text in enumerate(said):
        api.append(f"s{number}", user(text), assistant(f"So: {text[2:]}, I see."))
    _, bees, volvo, cello = (f"memories/{memory['id']}" for memory in api.memories())
    api.append("s4", user("I have moved to York"))
    api.delete(bees)
    api.patch(volvo, status="muted")
    api.patch(cello, expires_at=(timezone.now() - timedelta(days=1)).isoformat())
    prompt = api.prompt("Explain compound interest")
    assert [
        word for word in ("Leeds", "bees", "Volvo", "cello") if word in prompt
    ] == []


def test_a_message_fills_spare_room_without_its_fact_that_waits_for_review(api):
    api.append("s", user("I keep bees. Please book the Orchid for Friday."))
    api.patch(f"memories/{api.memories()[0]['id']}", status="pending")
    context = ask(api, "Explain compound interest")
    assert texts(context["further"]) == ["… Please book the Orchid for Friday."]


def test_a_cleared_history_does_not_fill_spare_room(api, parcels):
    api.delete("sessions/s/history")
    assert "Parcel" not in api.prompt("Explain compound interest", session_id="s")


def test_a_line_is_stored_once_and_scrubbed_alone(api, parcels):
    context = ask(api, "Explain compound interest")
    assert {item.rendered for item in ItemList.objects.get().items} == {"user: "}
    api.delete(f"messages/{api.transcript('s')[3]['id']}")
    before = context["messages"][0]["content"]
    after = api.get(f"contexts/{context['id']}")["messages"][0]["content"]
    assert after == before.replace(f'user: "{PARCELS[3]}"', "[deleted]")


def test_the_record_of_a_follow_up_loses_a_deleted_turn(api):
    said = [user("I bought a red kayak"), assistant("Nice"), user("How much was it?")]
    first, *_ = api.append("s", *said, learn=False)
    api.post("context", session_id="s")
    assert "kayak" in str(Context.objects.get().searched)
    api.delete(f"messages/{first['id']}")
    assert "kayak" not in str(Context.objects.get().searched)


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
def test_the_prompt_says_the_users_day(api, zone):
    api.post("users", user_id="ann", time_zone=zone)
    today = timezone.localdate(timezone=ZoneInfo(zone))
    assert api.prompt("Hello").endswith(f"Today is {today:%A}, {today}.")


def test_with_nothing_remembered_own_instructions_get_the_date_when_it_matters(api):
    api.patch(AGENT, instructions="Be brief.")
    assert api.prompt("Hello") == "Be brief."
    assert "Today is " in api.prompt("Book a table for tomorrow")
    assert "Today is " in api.prompt("What day is it?")


def test_an_agent_without_memory_or_tokens_for_it_adds_nothing(api):
    api.remember(ALLERGY)
    api.post("agents", name="off", memory=False, instructions="Be brief.")
    api.post("agents", name="poor", memory_tokens=0, instructions="Be brief.")
    assert api.prompt("Food?", agent="off") == "Be brief."
    assert api.prompt("Food?", agent="poor") == "Be brief."


def test_what_has_ended_reads_as_past_and_not_as_its_message(api):
    api.append("s", user("I have a cold this week", created_at="2024-03-05T10:00:00Z"))
    prompt = api.prompt("Explain compound interest")
    (line,) = [line for line in prompt.splitlines() if "cold" in line]
    assert "past: ended 2024-03" in line


@pytest.fixture
def still(api, parcels):
    api.patch(AGENT, memory_position="last_message", memory_tokens=260)
    for text in [ALLERGY, *(f"I like the paintings of Miro {n}" for n in range(8))]:
        api.remember(text)


def test_the_system_message_stays_still_whatever_is_asked(api, model, still):
    systems = set()
    for said in ["Where is parcel 3?", "Thanks!", "Do I like Miro 0?", "Food ideas?"]:
        api.chat(said, session_id="t", wait=True)
        system, *history, newest = model.prompt
        systems.add(system["content"])
        assert "<memory>" not in str(history)
        assert newest["content"].startswith("Today is ")
        assert newest["content"].endswith(f"\n\n{said}")
    (system,) = systems
    assert ALLERGY in system
    assert "Today is" not in str([api.transcript("t"), api.history("t")])


def test_recall_stays_beside_the_question_in_a_tool_loop(api, model, still):
    model.will(calls("get_variable", name="tone"), "At the depot")
    reply = api.chat("Where is parcel 3?")
    _, question, call, result = model.prompt
    assert PARCELS[3] in question["content"]
    assert (call["role"], result["role"]) == ("assistant", "tool")
    assert api.get(f"contexts/{reply['context_id']}")["messages"] == model.prompt


def test_without_a_question_the_recall_is_a_message_of_its_own(api, still):
    system, memory = ask(api, "Where is parcel 3?")["messages"]
    assert "Parcel" not in system["content"]
    assert memory["role"] == "user" and PARCELS[3] in memory["content"]


@pytest.mark.parametrize("setting", [{"memory_tokens": -1}, {"memory_position": "top"}])
def test_a_bad_setting_is_refused_by_name(api, setting):
    assert api.error(400, "PATCH", AGENT, setting)["field"] in setting

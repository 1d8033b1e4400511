import json
from datetime import timedelta
from html import unescape
from re import findall

import pytest
from django.utils import timezone

from memoryhub.agents.versions import change_agent, find_agent, latest_version
from memoryhub.conversations.models import Message, Session
from memoryhub.dashboard.workbench.playground_chat import UNSAVED_PROMPT
from memoryhub.memories.models import Memory
from memoryhub.workbench import sandbox
from tests.clients import assistant, content_of, user
from tests.dashboard.pages import form_in
from tests.model_server import Answer, calls

PLAYGROUND = "/p/default/playground"
REMEMBER_BEES = calls("remember", fact="I keep bees")


class Tab:
    def __init__(self, client):
        self.client = client

    def open(self, **query):
        return self.client.get(PLAYGROUND, {"session": "s", **query}, follow=True)

    def post(self, query="", **fields):
        """Returns the response unread: its reply is in flight until it is read."""
        return self.client.post(f"{PLAYGROUND}/send?session=s&{query}", fields)

    def send(self, query="", **fields):
        """Returns the last line of the reply."""
        return last_line(self.post(query, **fields))


def last_line(response):
    return json.loads(content_of(response).splitlines()[-1])


def roles():
    return list(Message.objects.order_by("seq").values_list("role", flat=True))


@pytest.fixture
def tab(signed_in):
    return Tab(signed_in("developer"))


def test_after_stop_a_tool_does_not_run(tab, model):
    model.will(REMEMBER_BEES)
    stopped = tab.post(message="I keep bees")
    tab.post(stop="1")
    assert last_line(stopped) == {"error": "This reply was stopped."}
    assert (roles(), Memory.objects.count()) == (["user"], 0)


@pytest.mark.parametrize("late", [REMEMBER_BEES, Answer("Late")])
def test_a_stopped_reply_adds_nothing_after_its_retry(tab, model, late):
    model.will("Retried", late)
    stopped = tab.post(message="I keep bees")
    tab.post(stop="1")
    tab.send(retry="1")
    assert "error" in last_line(stopped)
    assert roles() == ["user", "assistant"]


def test_after_a_hang_up_a_tool_does_not_run(tab, model):
    model.will(REMEMBER_BEES)
    response = tab.post(message="I keep bees")
    while not model.requests:
        next(response.streaming_content)
    response.close()
    assert roles() == ["user"]
    assert "data-retry" in tab.open().text


def test_a_failure_after_a_tool_round_can_be_retried(tab, model):
    model.will(REMEMBER_BEES, Answer("Down", status=401), "Saved")
    tab.send(message="I keep bees")
    assert "data-retry" in tab.open().text
    tab.send(retry="1")
    assert roles() == ["user", "assistant", "tool", "assistant"]


def test_a_second_tab_offers_no_retry_while_a_reply_is_written(tab):
    tab.post(message="Hi")
    page = tab.open().text
    assert "A reply is being written" in page
    assert "data-retry" not in page


@pytest.mark.parametrize("fields", [{"retry": "1"}, {"message": "Hi"}])
def test_a_second_tab_cannot_double_a_running_turn(tab, fields):
    running = tab.post(message="Hi")
    assert tab.post(**fields).status_code == 409
    content_of(running)
    assert roles() == ["user", "assistant"]


def test_a_retry_of_an_answered_message_is_refused(tab):
    tab.send(message="Hi")
    assert tab.post(retry="1").status_code == 409
    assert tab.send(message="And now?")["done"]


def test_a_reply_whose_server_died_can_be_retried(tab):
    tab.post(message="Hi")
    Session.objects.update(reply_seen_at=timezone.now() - timedelta(minutes=1))
    assert "data-retry" in tab.open().text
    assert tab.send(retry="1")["done"]


@pytest.mark.parametrize("session", ["", "s"])
def test_changing_the_agent_starts_a_new_session(api, tab, session):
    api.post("agents", name="other")
    tab.send(message="Hi")
    bench = tab.open(agent="other", session=session).context["bench"]
    assert bench.session is None
    assert bench.session_id != "s"


def test_an_old_tab_cannot_give_a_session_to_another_agent(api, tab):
    api.post("agents", name="other")
    tab.send(message="Hi")
    assert tab.post("agent=other", message="Hello").status_code == 409


def test_a_listed_session_opens_with_its_own_agent(api, tab):
    api.post("agents", name="other")
    tab.send(message="Hi")
    ((_, _, address),) = tab.open(agent="other").context["sessions"]
    assert tab.client.get(address).context["bench"].session_id == "s"


def test_an_unsaved_prompt_is_used_and_the_reply_says_so(tab, model):
    tab.send(message="Hi", instructions="Talk like a pirate.")
    assert model.prompt[0]["content"] == "Talk like a pirate."
    assert "a prompt that is not saved" in tab.open().text


@pytest.mark.parametrize("publish", [False, True])
def test_a_prompt_that_met_a_conflict_is_kept_and_can_be_saved(actor, tab, publish):
    form = form_in(tab.open(), "latest")
    agent = find_agent(actor.project)
    change_agent(actor, agent, publish=publish, instructions="A colleague's words")
    page = form.send(instructions="My words")
    assert "A colleague's words" in unescape(page.text)
    assert latest_version(agent).number == 2
    form_in(page, "latest").send()
    assert latest_version(agent).instructions == "My words"


def test_every_hand_over_can_be_reached(api, actor, tab):
    reply = Message.objects.get(public_id=api.chat("Hi")["message_id"])
    forks = {sandbox.hand_over(actor, reply).pk for _ in range(10)}
    first = tab.open().text
    (older,) = findall(r'rel="next"\s+href="([^"]+)"', first)
    second = tab.client.get(PLAYGROUND + unescape(older)).text
    assert {int(pk) for pk in findall(r"/forks/(\d+)", first + second)} == forks


def test_with_redis_down_the_history_is_said_to_come_from_the_transcript(tab, redis):
    redis.stop()
    tab.send("backend=redis", message="Hi")
    inspector = tab.open(backend="redis").text.partition('id="inspector"')[2]
    assert inspector.index("redis history backend failed") < inspector.index("Recalled")
    assert "the transcript, because its backend failed" in inspector


def test_with_memory_off_the_model_gets_what_the_page_shows(api, tab, model):
    tab.send(message="One")
    api.patch("agents/assistant", memory=False)
    tab.send(message="Three", earlier=json.dumps([["Two", "Yes"]]))
    assert model.prompt[1:] == [
        user("One"),
        assistant("Fine."),
        user("Two"),
        assistant("Yes"),
        user("Three"),
    ]


@pytest.mark.parametrize("earlier", ["{", "7", "[[1]]", "[[1, 2]]"])
def test_a_malformed_conversation_is_refused(api, tab, earlier):
    api.patch("agents/assistant", memory=False)
    assert tab.post(message="Hi", earlier=earlier).status_code == 400


def test_compare_begins_on_the_playgrounds_model(tab, model):
    tab.send("model=builtin", message="Hi")
    page = tab.client.get("/p/default/compare?session=s&model=builtin")
    form_in(page, "left-model").send()
    assert model.received == []


def test_with_memory_off_the_last_line_has_the_warnings(api, tab):
    api.patch("agents/assistant", memory=False)
    last = tab.send(message="Hi", instructions="Talk like a pirate.")
    assert UNSAVED_PROMPT in last["warnings"]

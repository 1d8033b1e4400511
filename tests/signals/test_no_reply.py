from datetime import timedelta

import pytest
from django.utils import timezone

from memoryhub.signals.sweep import check_all
from memoryhub.signals.unanswered import GRACE
from tests.clients import assistant, tool_call, tool_result, user
from tests.model_server import Answer

OPENING = (user("Hello"), assistant("Hi!"))
QUESTION = user("When do you open?")
TURN = {"message": "When do you open?", "user_id": "ann", "session_id": "s"}


@pytest.fixture
def wait_out_the_grace(monkeypatch):
    def wait():
        later = timezone.now() + GRACE + timedelta(seconds=1)
        monkeypatch.setattr(timezone, "now", lambda: later)
        check_all()

    return wait


@pytest.fixture
def failed_turn(api, model):
    model.will(Answer("Bad request", status=400))
    assert api.raw("POST", "chat", TURN).status_code >= 400


@pytest.mark.usefixtures("failed_turn")
def test_a_failed_turn_is_marked_by_the_time_its_error_returns(marks):
    assert marks() == [(1, "no_reply")]


@pytest.mark.usefixtures("failed_turn")
def test_a_failure_stays_when_the_conversation_goes_on(api, marks):
    api.chat("Do you sell stamps?", session_id="s", wait=True)
    assert marks() == [(1, "no_reply")]


@pytest.mark.usefixtures("failed_turn")
def test_a_late_reply_withdraws_it(api, marks):
    api.append("s", assistant("At nine."))
    assert marks() == []


@pytest.mark.parametrize("content", ["", " \n", "<think>Hm</think>"])
def test_an_empty_reply_is_none(api, marks, content):
    api.append("s", QUESTION, assistant(content))
    assert marks() == [(1, "no_reply")]


def test_an_app_has_time_to_append_its_reply(api, marks):
    api.append("s", *OPENING, QUESTION)
    assert marks() == []


def test_it_is_marked_once_that_time_is_over(api, marks, wait_out_the_grace):
    api.append("s", *OPENING, QUESTION)
    wait_out_the_grace()
    assert marks() == [(3, "no_reply")]


@pytest.mark.parametrize(
    "messages",
    [
        (*OPENING, QUESTION, assistant("At nine.")),
        (*OPENING, user("Great, thanks!")),
        (*OPENING, user("No, that's all. Bye")),
        (*OPENING, QUESTION, tool_call()),
        (*OPENING, QUESTION, tool_call(), tool_result()),
        (user("I keep bees"), QUESTION),
    ],
    ids=["answered", "thanks", "goodbye", "tool call", "tool result", "memory only"],
)
def test_what_awaits_no_reply(api, marks, wait_out_the_grace, messages):
    for message in messages:
        api.append("s", message)
    wait_out_the_grace()
    assert marks() == []


def test_a_deleted_reply_was_still_given(api, marks, wait_out_the_grace):
    *_, reply = api.append("s", *OPENING, QUESTION, assistant("At nine."))
    api.delete(f"messages/{reply['id']}")
    wait_out_the_grace()
    assert marks() == []


def test_an_imported_question_needs_no_wait(load, marks):
    load(QUESTION)
    check_all()
    assert marks() == [(1, "no_reply")]


def test_an_imported_goodbye_is_not_marked(load, marks):
    load(QUESTION, assistant("At nine."), user("ok thank you"))
    check_all()
    assert marks() == []


def test_a_later_import_of_the_reply_withdraws_it(load, marks):
    load(QUESTION)
    check_all()
    load(QUESTION, assistant("At nine."))
    check_all()
    assert marks() == []

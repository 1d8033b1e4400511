"""A message of many facts is learned by a job, in order, a little at a time."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.conversations.models import Session
from memoryhub.core.queue import Job
from memoryhub.learning import learner
from memoryhub.server.jobs import HANDLERS, RECOVERY
from tests.clients import user

COUNT = learner.FACTS_PER_MESSAGE + 5
MANY = " ".join(f"I own {number} stamps from set S{number}." for number in range(COUNT))


@pytest.fixture(autouse=True)
def _no_rest(monkeypatch):
    monkeypatch.setattr("memoryhub.core.pacing.BACKGROUND_REST", 0)


def run_jobs():
    for session in Session.objects.order_by("pk"):
        HANDLERS[Job.LEARN](session.pk)


def test_the_request_leaves_them_to_a_job(api):
    assert api.chat(MANY)["learning"] == "pending"
    assert api.facts() == []
    run_jobs()
    assert len(api.facts()) == COUNT


def test_the_request_makes_no_more_queries_for_more_facts(api):
    def queries(text, user_id):
        with CaptureQueriesContext(connection) as captured:
            api.chat(text, user_id)
        # The search index takes a row for each passage, whatever facts it holds.
        statements = [str(query["sql"]) for query in captured]
        return sum("conversations_passage" not in sql for sql in statements)

    queries("Hello", "first")
    assert queries(f"{MANY} " * 8, "bob") == queries(MANY, "ann")


def test_a_request_that_waits_gets_them_all(api):
    reply = api.chat(MANY, wait=True)
    assert (reply["learning"], len(reply["learned"])) == ("done", COUNT)


def test_the_sweep_finds_them_if_the_job_is_lost(api):
    api.chat(MANY)
    for chore in RECOVERY[Job.LEARN]:
        chore()
    assert len(api.facts()) == COUNT


def test_a_later_message_still_supersedes(api):
    api.chat(f"I live in Leeds. {MANY}", session_id="s")
    api.chat("I live in Porto", session_id="s")
    run_jobs()
    assert api.facts(status="superseded") == ["I live in Leeds"]


@pytest.mark.parametrize("session_id", ["s", "another"])
def test_an_order_to_forget_covers_what_is_still_unread(api, session_id):
    api.chat(MANY, session_id="s")
    api.chat("Forget everything I told you", session_id=session_id)
    run_jobs()
    assert api.facts(status="all") == []


def test_a_backlog_of_messages_is_shared_with_a_job(api, monkeypatch):
    monkeypatch.setattr(learner, "FACTS_PER_REQUEST", 2)
    said = [user(f"I own {number} hives") for number in range(4)]
    api.append("s", *said, wait=False)
    api.chat("Hello", session_id="s")
    assert len(api.facts()) == 2
    run_jobs()
    assert len(api.facts()) == 4

"""Background work waits as long as a model's server asks, and then goes on."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.utils import timezone

from memoryhub.conversations.models import ModelUsage, Session
from memoryhub.core import queue
from memoryhub.core.queue import Job
from memoryhub.pipeline import jobs
from memoryhub.providers import retries
from memoryhub.providers.embeddings.embedder import Embedder, embedder
from memoryhub.providers.models import Pause, Retry
from tests.clients import assistant, user
from tests.model_server import Answer

BUSY = Answer("Slow down", status=429, headers={"Retry-After": "600"})


@pytest.fixture
def long_session(api, model):
    """Makes a session that is due a summary, and returns its primary key."""
    api.patch("agents/assistant", max_messages=2, summarize=True, extractor="off")

    def make(name="s"):
        said = [user("My booking is 77120."), assistant("Thanks."), user("Hm")]
        api.append(name, *said, assistant("Yes?"), wait=False)
        return Session.objects.get(external_id=name).pk

    return make


def seconds_to_wait():
    return (Retry.objects.get().due_at - timezone.now()).total_seconds()


def let_the_wait_pass():
    past = timezone.now() - timedelta(seconds=1)
    Retry.objects.update(due_at=past)
    Pause.objects.update(until=past)


def queued():
    queue.take(Job.SUMMARIZE, most=10_000)
    retries.enqueue_due()
    return queue.take(Job.SUMMARIZE)


def test_a_summary_waits_as_asked_and_is_then_made(model, long_session):
    pk = long_session()
    model.will(BUSY, "They have a booking.")
    jobs.summarize(pk)
    jobs.summarize(pk)
    assert (len(model.received), queued()) == (1, [])
    assert seconds_to_wait() == pytest.approx(600, abs=100)
    let_the_wait_pass()
    assert queued() == [pk]
    jobs.summarize(pk)
    assert Session.objects.get().summary == "They have a booking."
    assert not Retry.objects.exists()


def test_other_sessions_wait_for_that_model_too(model, long_session):
    first, second = long_session("one"), long_session("two")
    model.will(BUSY)
    jobs.summarize(first)
    jobs.summarize(second)
    assert len(model.received) == 1
    let_the_wait_pass()
    assert set(queued()) == {first, second}


def test_waits_that_nobody_named_grow_and_then_end(model, long_session):
    pk = long_session()
    model.otherwise = Answer("Overloaded", status=503)
    for seconds in retries.BACKOFF_SECONDS:
        before = timezone.now()
        jobs.summarize(pk)
        assert Retry.objects.get().due_at >= before + timedelta(seconds=seconds)
        let_the_wait_pass()
    jobs.summarize(pk)
    assert not Retry.objects.exists()


def test_a_refused_key_is_not_tried_again(model, long_session):
    model.will(Answer("No", status=401))
    jobs.summarize(long_session())
    assert not Retry.objects.exists()


def test_a_retry_that_the_queue_lost_is_queued_again(model, long_session):
    pk = long_session()
    model.will(BUSY)
    jobs.summarize(pk)
    let_the_wait_pass()
    assert (queued(), queued()) == ([pk], [])
    Retry.objects.update(queued_at=timezone.now() - 2 * retries.LOST_AFTER)
    assert queued() == [pk]


def test_a_retry_ends_when_its_job_has_run_and_not_asked_for_more(model, long_session):
    pk = long_session()
    model.will(BUSY)
    jobs.summarize(pk)
    retries.ran(Job.SUMMARIZE, [pk], timezone.now())
    assert Retry.objects.exists()
    let_the_wait_pass()
    retries.ran(Job.SUMMARIZE, [pk], timezone.now())
    assert not Retry.objects.exists()


def test_a_summarys_tokens_are_stored(long_session):
    jobs.summarize(long_session())
    usage = ModelUsage.objects.get()
    assert (usage.purpose, usage.prompt_tokens) == ("summary", 11)


def test_embedding_waits_as_asked_even_over_a_restart(project, model_server, settings):
    settings.MEMORYHUB_EMBEDDING_MODEL = f"scripted-{uuid4()}"
    settings.MEMORYHUB_EMBEDDING_URL = model_server.url
    embedder().load()
    model_server.embedding_wait = 600
    assert embedder().embed(["Hello"]) is None
    model_server.embedding_wait = None
    restarted = Embedder(embedder().name, embedder().conventions, remote=True)
    embedder().load()
    restarted.load()
    assert len(model_server.embedding_requests) == 2
    let_the_wait_pass()
    restarted.load()
    assert restarted.embed(["Hello"])

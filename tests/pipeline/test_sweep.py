"""No worker runs in these tests, so every job is as good as lost."""

import pytest

from memoryhub.core.queue import Job
from memoryhub.pipeline import jobs, sweep
from memoryhub.pipeline.embedding import waiting_count
from tests.clients import user
from tests.model_server import Answer


def test_a_stored_queue_keeps_its_job_names():
    assert {"embed", "learn", "summarize", "erase"} <= {job.value for job in Job}


@pytest.mark.parametrize("job", [jobs.embed, jobs.finish_learning, jobs.summarize])
def test_a_job_for_a_deleted_session_does_nothing(project, job):
    job(404)


def test_the_sweep_learns_from_an_unread_message(api):
    api.append("s", user("I live in Oslo"), wait=False)
    assert api.facts() == []
    sweep.resume_unread_messages()
    assert api.facts() == ["I live in Oslo"]


def test_the_sweep_takes_a_message_to_its_model(api, model):
    model.extractions.append(Answer('{"facts": ["I live in Oslo"]}'))
    api.chat("I live in Oslo")
    assert api.facts() == []
    sweep.resume_messages_for_model()
    assert api.facts() == ["I live in Oslo"]


def test_the_sweep_embeds_a_passage_only_once_its_job_is_overdue(api):
    api.append("s", user("Hello there"), wait=False)
    vectors = sweep.VectorSweep()
    vectors.run()
    assert waiting_count() == 1
    vectors.run()
    assert waiting_count() == 0

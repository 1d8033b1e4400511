"""A request and a job may both come for a message, and take turns at its facts."""

from memoryhub.core import pacing
from memoryhub.learning import applying, learner
from tests.clients import user

FACTS = ["I live in Paris", *(f"I own {n} stamps from set S{n}" for n in range(6))]
SAID = ". ".join(FACTS) + "."


def test_each_new_fact_is_reported_as_learned_whoever_stored_it(
    api, project, monkeypatch
):
    api.chat("I live in Rome", session_id="s")

    def let_another_worker_finish(seconds):
        monkeypatch.setattr(pacing, "rest_after", lambda seconds: None)
        learner.learn(project.sessions.get(), wait_for_model=True)

    monkeypatch.setattr(applying, "SLICE_SECONDS", 0)
    monkeypatch.setattr(pacing, "rest_after", let_another_worker_finish)
    api.chat(SAID, session_id="s")

    lessons = project.sessions.get().messages.get(seq=3).lessons
    assert [lesson["outcome"] for lesson in lessons] == ["learned"] * len(FACTS)
    assert len(lessons[0]["replaces"]) == 1


def test_a_fact_from_an_earlier_message_is_still_reported_as_known(api, project):
    api.append("s", user("I keep bees"), user("I keep bees"))
    (lesson,) = project.sessions.get().messages.get(seq=2).lessons
    assert lesson["outcome"] == "known"

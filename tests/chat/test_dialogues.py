import pytest

from benchmarks.dialogues import DIALOGUES


@pytest.fixture(params=["Xenova/all-MiniLM-L6-v2", "none"])
def _with_and_without_vectors(request, project, settings):
    settings.MEMORYHUB_EMBEDDING_MODEL = request.param


@pytest.mark.usefixtures("_with_and_without_vectors")
@pytest.mark.parametrize(("said", "asked", "answer"), DIALOGUES)
def test_a_new_session_knows_what_was_said(api, said, asked, answer):
    api.chat(said)
    assert answer in api.chat(asked)["reply"]
    assert answer not in api.chat(asked, user_id="bob")["reply"]


@pytest.mark.usefixtures("_with_and_without_vectors")
def test_among_many_facts_each_question_gets_its_own_answer_or_none(api):
    alices = [dialogue for dialogue in DIALOGUES if "Bob" not in dialogue]
    for said in dict.fromkeys(said for said, _, _ in alices):
        api.chat(said)
    for _, asked, answer in alices:
        assert answer in api.chat(asked)["reply"], asked
    reply = api.chat("What is my shoe size?")["reply"]
    assert reply == "I don't remember anything about that."


@pytest.mark.parametrize(("said", "asked", "answer"), DIALOGUES)
def test_a_model_is_shown_the_answer(api, model, said, asked, answer):
    api.chat(said, wait=True)
    api.chat(asked)
    assert answer in model.prompt[0]["content"]


def test_two_users_each_get_their_own_name(api):
    api.chat("My name is Alice")
    api.chat("My name is Bob", user_id="bob")
    reply = api.chat("What's my name?", user_id="bob")["reply"]
    assert "Bob" in reply
    assert "Alice" not in reply

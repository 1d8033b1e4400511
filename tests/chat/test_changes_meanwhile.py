"""A turn holds no lock between its steps, so staff may redact in between."""

import pytest

from memoryhub.chat import turn
from memoryhub.chat.prompting import building
from memoryhub.chat.tool_loop import ToolLoop
from tests.clients import Api, assistant, user


@pytest.fixture
def redact_after(api, monkeypatch):
    """Has staff redact an earlier message, just after a step of the next turn."""
    stored = api.append("s", user("Is mango the word?"), assistant("Yes"))

    def arrange(module, step_name):
        step = getattr(module, step_name)

        def step_and_redact(*args, **options):
            monkeypatch.setattr(module, step_name, step)
            result = step(*args, **options)
            Api(api.key).post(f"messages/{stored[0]['id']}/redact", text="mango")
            return result

        monkeypatch.setattr(module, step_name, step_and_redact)

    return arrange


@pytest.mark.parametrize("said", ["Remember that I keep bees", "How are you?"])
@pytest.mark.parametrize(
    ("module", "step_name"),
    [(turn.intake, "store"), (turn, "learn"), (building, "build")],
    ids=["taking in", "learning", "building"],
)
def test_text_redacted_before_the_prompt_is_recorded_reaches_no_model(
    api, model, redact_after, module, step_name, said
):
    redact_after(module, step_name)
    answer = api.chat(said, session_id="s")
    assert user("Is [redacted] the word?") in model.prompt
    assert "mango" not in str(model.prompt)
    assert "mango" not in str(api.get(f"contexts/{answer['context_id']}"))


def test_a_reply_to_a_prompt_that_was_redacted_since_is_not_stored(
    api, model, redact_after
):
    redact_after(building, "build_and_record")
    api.error(409, "POST", "chat", {"message": "How are you?", "session_id": "s"})
    assert api.said("s")[-1] == "How are you?"


def test_text_redacted_in_a_session_with_no_user_reaches_no_model(
    api, model, monkeypatch
):
    asked = api.post("sessions/s/messages", messages=[user("Is mango the word?")])
    build = building.build

    def build_and_redact(situation):
        monkeypatch.setattr(building, "build", build)
        prompt = build(situation)
        api.post(f"messages/{asked['results'][0]['id']}/redact", text="mango")
        return prompt

    monkeypatch.setattr(building, "build", build_and_redact)
    api.post("chat", message="How are you?", session_id="s")
    assert user("Is [redacted] the word?\n\nHow are you?") in model.prompt


def test_a_late_reply_to_an_edited_question_stays_out_of_the_history(
    api, model, monkeypatch
):
    before = [user("Hi"), assistant("Hello")]
    api.append("s", *before)
    run = ToolLoop.run

    def edit_and_run(loop):
        monkeypatch.setattr(ToolLoop, "run", run)
        edited = [*before, user("And Porto?")]
        Api(api.key).post("chat", messages=edited, session_id="s")
        return run(loop)

    monkeypatch.setattr(ToolLoop, "run", edit_and_run)
    model.will("Rainy", "Sunny")
    late = api.post("chat", messages=[*before, user("And Faro?")], session_id="s")
    assert late["reply"] == "Sunny"
    api.chat("Thanks", session_id="s")
    assert model.prompt[-3:] == [user("And Porto?"), assistant("Rainy"), user("Thanks")]
    assert "Sunny" in api.said("s")

import pytest

from tests.model_server import calls


@pytest.mark.parametrize("access", ["read", "write"])
@pytest.mark.parametrize("order", ["Forget my risk", "Forget everything about me"])
def test_chat_removes_only_what_agents_may_read_and_change(api, access, order):
    api.remember("high", name="risk", access=access)
    api.chat(order)
    assert api.facts() == ["high"]


def test_the_reply_does_not_show_that_a_write_only_variable_exists(api):
    api.remember("high", name="risk", access="write")
    assert (
        api.chat("Forget my risk")["reply"]
        == api.chat("Forget my risk", "bob")["reply"]
    )


def test_a_models_tool_cannot_remove_a_write_only_variable(api, model):
    memory = api.remember("high", name="risk", access="write")
    model.will(calls("forget", fact=memory["id"]), "Done")
    api.chat("Please drop that")
    assert api.facts() == ["high"]


def test_a_model_cannot_forget_in_answer_to_a_question(api, model):
    api.remember("I keep bees")
    model.will(calls("forget", fact="everything"), "No")
    api.chat("Will you forget everything I told you?")
    assert api.facts() == ["I keep bees"]


def test_forgetting_many_is_one_entry_in_the_audit_log(api, monkeypatch):
    monkeypatch.setattr("memoryhub.learning.forgetting.MOST_AUDITED_SINGLY", 1)
    api.chat("I keep bees. I live in Leeds.")
    api.chat("Forget everything I told you")
    (entry,) = api.all("audit?action=memory.delete")
    assert (api.facts(), entry["details"]) == ([], {"memories": 2})

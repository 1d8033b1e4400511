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


NAME, HOME, DOG = "My name is Alice", "I live in Paris", "My dog's name is Rex"


@pytest.mark.parametrize(
    ("order", "left"),
    [
        ("Forget my name and where I live", [DOG]),
        ("Please forget my name and address", [DOG]),
        ("Forget my name and my dog", [HOME]),
        ("Forget my name, my address and my dog's name", []),
        ("Forget that I live in Paris and that I have a dog", [NAME]),
        ("Forget that my dog and my cat hate Paris", [NAME, HOME, DOG]),
    ],
)
def test_an_order_that_lists_things_forgets_each(api, order, left):
    api.chat(f"{NAME}. {HOME}. {DOG}.")
    api.chat(order)
    assert sorted(api.facts()) == sorted(left)


@pytest.mark.parametrize("said", ["Don't forget my name.", "Remember my address"])
def test_a_plea_to_keep_a_fact_stores_nothing_new(api, said):
    api.chat(said)
    assert api.facts() == []


@pytest.mark.parametrize(
    ("fact", "said"),
    [
        ("I like the blue one best", "forget about the blue one"),
        ("I love pizza", "forget the pizza"),
        (HOME, "Forget Paris"),
        ("I'm vegan", "don't forget I'm vegan"),
        (DOG, "Forget my name"),
        ("I'm allergic to dogs", "Forget my dog"),
        ("I love pizza", "Forget my diet"),
        ("My colleague has a PhD", "Forget my job"),
        ("My wife's phone number is 555-0101", "Forget my phone number"),
        ("I live in York", "Forget that I live in New York"),
    ],
)
def test_a_guess_removes_nothing(api, fact, said):
    api.remember(fact)
    api.chat(said)
    assert api.facts() == [fact]


@pytest.mark.parametrize(
    ("fact", "order"),
    [
        ("I'm vegan", "Forget my diet"),
        ("I'm based in Leeds", "Forget that I live in Leeds"),
        ("I'm a nurse", "Forget my job"),
    ],
)
def test_an_order_may_name_a_fact_in_other_words(api, fact, order):
    api.remember(fact)
    api.chat(order)
    assert api.facts() == []


def test_an_order_with_an_exception_is_refused_with_the_reason(api):
    api.chat(f"{NAME}. {HOME}.")
    reply = api.chat("Forget everything except my name")["reply"]
    assert "I haven't forgotten anything" in reply
    assert len(api.facts()) == 2


@pytest.mark.parametrize(
    ("fact", "asked"),
    [
        (DOG, "What is my name?"),
        (NAME, "What's my dog's name?"),
        ("My sister lives in Rome", "Where do I live?"),
    ],
)
def test_a_question_is_not_answered_with_someone_elses_fact(api, fact, asked):
    api.chat(fact)
    assert api.chat(asked)["reply"] == "I don't remember anything about that."

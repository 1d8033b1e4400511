"""What clients send to /v1: each conversation is one session, each turn stored once."""

import json

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsBase

from memoryhub.api.protocols import completion_request
from tests.clients import assistant, content_of, tool_result, user
from tests.model_server import Answer

PATH = "/v1/chat/completions"
WEATHER = {"name": "weather", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": WEATHER}]
OPEN_WEBUI = {"X_OpenWebUI_User_Id": "ann", "X_OpenWebUI_Chat_Id": "chat-1"}


def system(content):
    return {"role": "system", "content": content}


def call(arguments, call_id="call_1"):
    function = {"name": "weather", "arguments": arguments}
    return {"id": call_id, "type": "function", "function": function}


@pytest.fixture
def send(api, model):
    api.patch("agents/assistant", extractor="builtin")

    def post(*messages, headers=None, **fields):
        body = {"model": "assistant", "user": "ann", "messages": messages, **fields}
        return api.send("POST", PATH, body, **headers or {})["choices"][0]["message"]

    return post


@pytest.fixture
def stored(api):
    """The contents of the only session's messages. A replaced one is in brackets."""

    def read():
        (session,) = api.all("sessions")
        return [
            [row.get("content")] if row.get("replaced") else row.get("content")
            for row in api.transcript(session["session_id"])
        ]

    return read


def results_in(prompt):
    """Each tool result's text, by the arguments of the call that it answers."""
    arguments = {
        each["id"]: json.loads(each["function"]["arguments"])["city"]
        for message in prompt
        for each in message.get("tool_calls", [])
    }
    return {
        arguments[message["tool_call_id"]]: message["content"]
        for message in prompt
        if message["role"] == "tool"
    }


OSLO = call('{"city": "Tromsø", "days": 1.0}')
REWRITTEN = call('{"days":1,"city":"Troms\\u00f8"}')


@pytest.mark.parametrize("headers", [{}, {"x_session_id": "s"}])
def test_a_call_that_the_client_wrote_anew_is_the_same(send, model, stored, headers):
    model.will(Answer("", [OSLO]), "Cold")
    send(user("Weather?"), tools=TOOLS, headers=headers)
    resent = assistant("", tool_calls=[REWRITTEN], refusal=None, name="bot")
    said = [user("Weather?"), resent, tool_result("-3")]
    send(*said, tools=TOOLS, headers=headers)
    reply = assistant([{"type": "text", "text": "<think>Hm</think>\nCold"}])
    send(*said, reply, user("Thanks"), tools=TOOLS, headers=headers)
    assert stored() == ["Weather?", None, "-3", "Cold", "Thanks", "Fine."]


def test_results_find_calls_that_the_client_renamed_and_reordered(send, model, stored):
    rome, oslo = '{"city": "Rome"}', '{"city": "Oslo"}'
    model.will(Answer("", [call(rome, "a"), call(oslo, "b")]))
    send(user("Weather?"), tools=TOOLS)
    resent = assistant(None, tool_calls=[call(oslo, "x"), call(rome, "y")])
    results = [tool_result("Cold", "x"), tool_result("Warm", "y")]
    send(user("Weather?"), resent, *results, tools=TOOLS)
    assert results_in(model.prompt) == {"Oslo": "Cold", "Rome": "Warm"}
    assert stored() == ["Weather?", None, "Cold", "Warm", "Fine."]


def test_a_call_that_a_person_edited_replaces_the_models(send, model, stored):
    model.will(Answer("", [OSLO]))
    send(user("Weather?"), tools=TOOLS)
    edited = assistant(None, tool_calls=[call('{"city": "Rome"}')])
    send(user("Weather?"), edited, tool_result("Warm"), tools=TOOLS)
    assert results_in(model.prompt) == {"Rome": "Warm"}
    assert stored() == ["Weather?", [None], None, "Warm", "Fine."]


def test_a_tool_loop_with_no_user_is_one_session(send, model, stored):
    model.will(Answer("", [OSLO]))
    reply = send(user("Weather?"), tools=TOOLS, user=None)
    send(user("Weather?"), reply, tool_result("-3"), tools=TOOLS, user=None)
    assert stored() == ["Weather?", None, "-3", "Fine."]


def test_strangers_who_open_alike_never_share_a_session(api, send):
    reply = send(user("Hi"), user=None)
    send(user("Hi"), reply, user("My secret"), user=None)
    assert len(api.all("sessions")) == 2


def test_of_two_strangers_who_answer_one_call_the_later_gets_a_new_session(
    api, send, model, monkeypatch
):
    model.will(Answer("", [OSLO]))
    said = [user("Balance?"), send(user("Balance?"), tools=TOOLS, user=None)]
    find = completion_request.continued_session

    def find_and_be_overtaken(*arguments):
        monkeypatch.undo()
        found = find(*arguments)
        send(*said, tool_result("12"), tools=TOOLS, user=None)
        return found

    monkeypatch.setattr(completion_request, "continued_session", find_and_be_overtaken)
    send(*said, tool_result("99"), tools=TOOLS, user=None)
    results = [api.said(row["session_id"])[2] for row in api.all("sessions")]
    assert sorted(results) == ["12", "99"]


def test_a_reply_stopped_while_it_streamed_stays_in_its_session(
    api, send, model, stored
):
    model.will("Once upon a time")
    body = {"model": "assistant", "user": "ann", "messages": [user("A story")]}
    stream = api.raw("POST", PATH, body | {"stream": True})
    next(stream.streaming_content)
    stream.close()
    send(user("A story"), assistant("Once"), user("Shorter"))
    assert stored() == ["A story", "Once", "Shorter", "Fine."]


def test_the_part_of_a_reply_that_was_seen_replaces_the_whole(send, model, stored):
    model.will("Once upon a time")
    send(user("A story"))
    send(user("A story"), assistant("Once up…"), user("Shorter"))
    assert stored() == ["A story", ["Once upon a time"], "Once up…", "Shorter", "Fine."]


def test_a_retry_after_a_failure_stores_nothing_twice(api, send, model, stored):
    model.will(Answer("Too long", status=400))
    said = [system("Be brief"), user("Hi"), system("Answer in French")]
    api.error(
        400, "POST", PATH, {"model": "assistant", "user": "ann", "messages": said}
    )
    send(*said)
    assert stored() == ["Be brief", "Hi", "Answer in French", "Fine."]


def test_a_new_system_prompt_replaces_the_last(send, model, stored):
    reply = send(system("It is noon"), user("Hi"))
    send(system("It is one"), user("Hi"), reply, user("And?"))
    assert "It is one" in str(model.prompt)
    assert "noon" not in str(model.prompt)
    assert stored() == [["It is noon"], "Hi", "Fine.", "It is one", "And?", "Fine."]


def test_an_instruction_put_amid_resent_turns_is_kept_once(send, model, stored):
    said = [user("Hi"), system("Be kind"), send(user("Hi")), user("And?")]
    send(*said, send(*said), user("So?"))
    assert "Be kind" in str(model.prompt)
    assert stored().count("Be kind") == 1


@pytest.mark.parametrize(
    "opening", [[assistant("Welcome!")], [user("2+2"), assistant("4")]]
)
def test_an_apps_fixed_opening_does_not_join_two_conversations(api, send, opening):
    send(*opening, user("I live in Oslo"))
    send(*opening, user("What time is it?"))
    assert len(api.all("sessions")) == 2
    assert api.facts() == ["I live in Oslo"]


def test_an_answered_question_that_is_asked_again_begins_a_session(api, send):
    send(user("Hi"))
    send(user("Hi"))
    assert len(api.all("sessions")) == 2


def test_a_question_resent_without_its_findings_stays_in_its_session(send, stored):
    reply = send(user("Found: open at nine.\nWhen?"))
    send(user("When?"), reply, user("Thanks"))
    assert stored()[2:] == ["When?", "Fine.", "Thanks", "Fine."]


def test_an_erased_tool_loop_is_refused_however_it_is_resent(api, send, model):
    model.will(Answer("", [OSLO]), "Cold")
    reply = send(user("Weather?"), tools=TOOLS)
    send(user("Weather?"), reply, tool_result("-3"), tools=TOOLS)
    api.post("erasures", user_id="ann", wait=True)
    rewritten = [assistant("", tool_calls=[REWRITTEN]), tool_result("-3")]
    for middle in (rewritten, [assistant("Cold")]):
        said = [user("Weather?"), *middle, user("Thanks")]
        body = {"model": "assistant", "user": "ann", "messages": said}
        api.error(410, "POST", PATH, body)


def test_every_parameter_of_the_protocol_reaches_the_model(send, model):
    understood = {*completion_request.OURS, "n", "tools", "functions", "function_call"}
    names = CompletionCreateParamsBase.__annotations__.keys() - understood
    options = {name: f"the {name}" for name in names}
    send(user("Hi"), **options)
    assert {name: model.requests[-1].get(name) for name in names} == options


def test_custom_tools_and_a_providers_own_are_passed_on(send, model):
    tools = [{"type": "custom", "custom": {"name": "sql"}}, {"type": "web_search"}]
    send(user("Hi"), tools=tools)
    assert model.requests[-1]["tools"][:2] == tools


@pytest.mark.parametrize("field", ["tools", "functions"])
def test_a_tool_with_no_name_is_refused(api, field):
    body = {"model": "assistant", "messages": [user("Hi")], field: [{"function": {}}]}
    assert api.error(400, "POST", PATH, body)["param"] == field


def test_a_loop_with_the_older_functions_works(send, model, stored):
    model.will(Answer("", [OSLO]))
    reply = send(user("Weather?"), functions=[WEATHER], function_call="auto")
    assert reply["function_call"] == OSLO["function"]
    result = {"role": "function", "name": "weather", "content": "-3"}
    send(user("Weather?"), reply, result, functions=[WEATHER])
    assert results_in(model.prompt) == {"Tromsø": "-3"}
    assert stored() == ["Weather?", None, "-3", "Fine."]


def test_a_streamed_call_has_the_older_form_too(api, model):
    model.will(Answer("", [OSLO]))
    body = {"model": "assistant", "messages": [user("Hi")], "functions": [WEATHER]}
    stream = content_of(api.raw("POST", PATH, body | {"stream": True}))
    assert '"finish_reason": "function_call"' in stream
    assert '"function_call": {"name": "weather"' in stream
    assert "tool_calls" not in stream


def test_a_reply_can_be_continued(send, model, stored):
    model.will("Once upon", " a time")
    reply = send(user("A story"))
    send(user("A story"), reply)
    assert "Once upon" in str(model.prompt)
    send(user("A story"), assistant("Once upon a time"), user("Thanks"))
    assert stored()[3:] == ["Once upon a time", "Thanks", "Fine."]


def test_instructions_alone_are_answered_and_not_stored(api, send, model):
    assert send(system("Greet the customer"))["content"] == "Fine."
    assert "Greet the customer" in str(model.prompt)
    assert api.all("sessions") == []


def test_open_webuis_headers_name_the_user_and_the_session(api, send):
    send(user("I live in Oslo"), user=None, headers=OPEN_WEBUI)
    assert api.get("sessions/chat-1")["user_id"] == "ann"
    assert api.facts() == ["I live in Oslo"]


def test_open_webui_can_ask_for_the_first_reply_again(send, model, stored):
    model.will("Hello", "Hey")
    send(user("Hi"), headers=OPEN_WEBUI)
    send(user("Hi"), headers=OPEN_WEBUI)
    assert stored() == ["Hi", ["Hello"], "Hey"]


HISTORY = "<chat_history>\nUSER: I live in Rome\n</chat_history>"


@pytest.mark.parametrize(
    ("prompt", "headers"),
    [
        (f"### Task:\nGive this a title.\n{HISTORY}", OPEN_WEBUI),
        (f"### Task:\nGive this some tags.\n{HISTORY}", {"x_user_id": "ann"}),
        (f"An admin's own wording.\n{HISTORY}", OPEN_WEBUI),
        ("Name this: I live in Rome", OPEN_WEBUI | {"X_OpenWebUI_Task": "title"}),
        ("I live in Rome", OPEN_WEBUI | {"X_OpenWebUI_Chat_Id": "temporary:4"}),
    ],
)
def test_open_webuis_own_prompts_are_answered_and_leave_nothing(
    api, send, model, stored, prompt, headers
):
    send(user("I live in Oslo"), user=None, headers=OPEN_WEBUI)
    model.will('{"title": "Home"}')
    assert send(user(prompt), user=None, headers=headers)["content"]
    assert model.prompt[-1] == user(prompt)
    assert stored() == ["I live in Oslo", "Fine."]
    assert api.facts() == ["I live in Oslo"]


@pytest.mark.parametrize(
    "question",
    [
        "### Task:\nWrite a poem",
        f"### Task:\nUse this.\n<context>\n{HISTORY}\n</context>\nWho is it?",
    ],
)
def test_a_question_that_only_looks_like_a_task_is_stored(send, stored, question):
    send(user(question), headers=OPEN_WEBUI)
    assert stored() == [question, "Fine."]


def test_people_in_one_channel_each_have_their_own_session(api, send):
    for name in ("ann", "bob"):
        send(user("Hi"), user=name, headers={"X_OpenWebUI_Chat_Id": "channel:1"})
    assert {row["user_id"] for row in api.all("sessions")} == {"ann", "bob"}

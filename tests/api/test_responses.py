"""OpenAI's Responses protocol, in process. OpenAI's own types check the answers."""

import json
from typing import get_args

import pytest
from openai.types.responses import Response, ResponseStreamEvent

from memoryhub.conversations.models import Message, Session
from tests.clients import Api, content_of, events, user
from tests.model_server import Answer, calls
from tests.photos import data_url, input_image, photo

PATH = "/v1/responses"
WEATHER = {"type": "function", "name": "weather", "parameters": {}, "strict": True}
# OpenAI's class for each type of event.
EVENTS = {
    get_args(kind.model_fields["type"].annotation)[0]: kind
    for kind in get_args(get_args(ResponseStreamEvent)[0])
}


def body(said, **fields):
    return {"model": "assistant", "user": "ann", "input": said, **fields}


def respond(api, said, **fields):
    response = api.send("POST", PATH, body(said, **fields))
    Response.model_validate(response)
    return response


def after(api, previous, said, **fields):
    return respond(api, said, previous_response_id=previous["id"], **fields)


def stream(api, said, **fields):
    text = content_of(api.raw("POST", PATH, body(said, stream=True, **fields)))
    told = [data for _, data in events(text)]
    for number, data in enumerate(told):
        assert EVENTS[data["type"]].model_validate(data).sequence_number == number
    return told


def text_of(response):
    return response["output"][-1]["content"][0]["text"]


def session_of(response):
    return response["memoryhub"]["session_id"]


def spoken_to(model):
    return [message["content"] for message in model.prompt[1:]]


def output(call_id="call_1", value="Dry"):
    return {"type": "function_call_output", "call_id": call_id, "output": value}


def references(response):
    return [{"type": "item_reference", "id": one["id"]} for one in response["output"]]


def test_a_fact_comes_back_in_another_conversation(api):
    first = respond(api, "I live in Lisbon")
    second = respond(api, "Where do I live?")
    assert "Lisbon" in text_of(second)
    assert session_of(first) != session_of(second)


def test_staff_can_open_why_this_reply(api, signed_in):
    respond(api, "I live in Lisbon")
    (reply,) = respond(api, "Where do I live?", instructions="Be brief")["output"]
    page = signed_in("admin").get(f"/p/default/messages/{reply['id']}/why")
    assert "I live in Lisbon" in content_of(page)


def test_without_a_provider_the_default_agent_stands_in_for_openais_models(api):
    response = respond(api, "Hi", model="gpt-5")
    assert "no model provider" in response["memoryhub"]["warnings"][0]
    error = api.error(404, "POST", PATH, body("Hi", model="asistant"))
    assert error["code"] == "model_not_found"


def test_a_stream_has_the_documented_events_in_order(api, model):
    model.will(Answer("Look", calls("weather", city="Rome").calls))
    told = stream(api, "Weather?", tools=[WEATHER])
    assert [data["type"].removeprefix("response.") for data in told] == [
        *["created", "in_progress", "output_item.added", "content_part.added"],
        *["output_text.delta", "output_text.done", "content_part.done"],
        *["output_item.done", "output_item.added", "function_call_arguments.delta"],
        *["function_call_arguments.done", "output_item.done", "completed"],
    ]
    assert told[2]["item"]["content"] == []
    assert told[-1]["response"]["output"] == [told[7]["item"], told[11]["item"]]
    assert told[0]["response"]["id"] == told[-1]["response"]["id"]


def test_a_failure_amid_a_stream_ends_it_as_failed(api, model):
    model.will(Answer("Half of it", cut_short=True))
    *_, error, failed = stream(api, "Hi")
    assert (error["type"], error["code"]) == ("error", error["error"]["code"])
    assert failed["response"]["status"] == "failed"
    assert not Message.objects.filter(role="assistant").exists()


def test_a_failure_before_a_stream_has_a_status(api, model):
    model.will(Answer("Slow down", status=429, headers={"Retry-After": "3"}))
    response = api.raw("POST", PATH, body("Hi", stream=True))
    assert (response.status_code, response["Retry-After"]) == (429, "3")


def test_a_reply_that_is_cut_off_is_incomplete(api, model):
    model.will(Answer("So far", finish="length"))
    last = stream(api, "Hi", max_output_tokens=16)[-1]
    assert last["type"] == "response.incomplete"
    assert last["response"]["incomplete_details"] == {"reason": "max_output_tokens"}
    assert model.requests[-1]["max_tokens"] == 16


def test_a_refusal_is_a_part_of_its_own(api, model):
    model.otherwise = Answer("", message={"refusal": "I won't"})
    for response in (respond(api, "Hi"), stream(api, "Hi")[-1]["response"]):
        assert response["output"][0]["content"] == [
            {"type": "refusal", "refusal": "I won't"}
        ]


def test_usage_citations_and_logprobs_are_the_models(api, model):
    usage = {"prompt_tokens": 9, "completion_tokens": 4}
    usage["completion_tokens_details"] = {"reasoning_tokens": 3}
    cited = {
        "url": "https://example.com",
        "title": "E",
        "start_index": 0,
        "end_index": 1,
    }
    notes = {"annotations": [{"type": "url_citation", "url_citation": cited}]}
    token = {"token": "Yes", "logprob": -0.5, "bytes": [89], "top_logprobs": []}
    model.otherwise = Answer(
        "Yes", usage=usage, message=notes, logprobs={"content": [token]}
    )
    for response in (respond(api, "Hi"), stream(api, "Hi")[-1]["response"]):
        assert response["usage"]["total_tokens"] == 13
        assert response["usage"]["output_tokens_details"] == {"reasoning_tokens": 3}
        (part,) = response["output"][0]["content"]
        assert part["annotations"] == [{"type": "url_citation", **cited}]
        assert part["logprobs"] == [token]


def test_tools_and_settings_reach_the_model_in_its_form(api, model):
    schema = {"name": "out", "schema": {"type": "object"}, "strict": True}
    respond(
        api,
        "Hi",
        tools=[WEATHER],
        tool_choice={"type": "function", "name": "weather"},
        text={"format": {"type": "json_schema", **schema}},
        reasoning={"effort": "low"},
        include=["reasoning.encrypted_content"],
        temperature=0,
    )
    sent = dict(model.requests[-1])
    del sent["model"], sent["messages"], sent["stream"]
    function = {"name": "weather", "parameters": {}, "strict": True}
    assert sent == {
        "tools": [{"type": "function", "function": function}],
        "tool_choice": {"type": "function", "function": {"name": "weather"}},
        "response_format": {"type": "json_schema", "json_schema": schema},
        "reasoning_effort": "low",
        "temperature": 0,
    }


def test_a_model_that_refuses_hints_still_gets_the_token_limit(api, model):
    rename = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    model.refuses = {
        "reasoning_effort": Answer("Unrecognized: reasoning_effort", status=400),
        "max_tokens": Answer(rename, status=400),
    }
    respond(api, "Hi", reasoning={"effort": "low"}, max_output_tokens=20)
    assert model.requests[-1]["max_completion_tokens"] == 20


def test_a_custom_tool_is_called_and_answered(api, model):
    custom = {"name": "sql", "input": "SELECT 1"}
    model.will(Answer("", [{"id": "c", "type": "custom", "custom": custom}]))
    first = stream(api, "Hi", tools=[{"type": "custom", "name": "sql"}])[-1]["response"]
    assert first["output"][0]["input"] == "SELECT 1"
    result = output("c", "1") | {"type": "custom_tool_call_output"}
    second = respond(api, [user("Hi"), *first["output"], result])
    assert api.said(session_of(first)) == ["Hi", None, "1", text_of(second)]


def test_an_image_reaches_the_model(api, model):
    respond(api, [user([{"type": "input_text", "text": "See"}, input_image(photo())])])
    assert spoken_to(model)[0][1]["image_url"] == {"url": data_url(photo())}


def test_a_previous_response_brings_its_whole_conversation(api, model):
    response = respond(api, [user(f"Line {number}") for number in range(30)])
    after(api, response, "More", user=None)
    assert spoken_to(model)[0].startswith("Line 0")
    assert api.said(session_of(response))[30:] == ["Fine.", "More", "Fine."]


def test_instructions_are_not_carried_over_but_system_messages_are(api, model):
    said = [{"role": "developer", "content": "Use metres"}, user("Hi")]
    first = respond(api, said, instructions="Speak French")
    assert "Speak French" in model.prompt[0]["content"]
    after(api, first, "More")
    assert "Speak French" not in json.dumps(model.prompt)
    assert "Use metres" in model.prompt[0]["content"]


def test_the_same_words_after_a_previous_response_are_a_new_turn(api, model):
    first = respond(api, "Next", instructions="Count")
    after(
        api,
        after(api, first, "Next", instructions="Count"),
        "Next",
        instructions="Count",
    )
    assert api.said(session_of(first)) == ["Count", *["Next", "Fine."] * 3]


def test_an_older_response_is_continued_without_what_followed_it(api, model):
    model.will("A", "B", "C", "D")
    first = respond(api, "One")
    second = after(api, first, "Two")
    after(api, first, "Other")
    assert spoken_to(model) == ["One", "A", "Other"]
    after(api, second, "Back")
    assert spoken_to(model) == ["One", "A", "Two", "B", "Back"]


def test_a_retry_after_a_failure_stores_the_question_once(api, model):
    model.will("A", Answer(status=500), "B")
    first = respond(api, "One")
    api.error(502, "POST", PATH, body("Two", previous_response_id=first["id"]))
    after(api, first, "Two")
    assert api.said(session_of(first)) == ["One", "A", "Two", "B"]


@pytest.mark.parametrize("repeats_call", [False, True])
def test_an_output_answers_the_previous_responses_call(api, model, repeats_call):
    ours = calls("recall", query="home").calls[0] | {"id": "call_0"}
    model.will(Answer("", [ours, *calls("weather", city="Rome").calls]))
    api.patch("agents/assistant", tools=True)
    first = respond(api, "Weather?", tools=[WEATHER])
    repeated = first["output"] if repeats_call else []
    after(api, first, [*repeated, output()], tools=[WEATHER])
    transcript = api.transcript(session_of(first))
    roles = [one["role"] for one in transcript if not one.get("replaced")]
    assert roles == ["user", "assistant", "tool", "tool", "assistant"]
    assert len(transcript) == 5


def test_references_stand_for_a_reply_and_its_calls(api, model):
    thought = {"reasoning_content": "Hmm"}
    model.will(Answer("Look", calls("weather", city="Rome").calls, message=thought))
    first = respond(api, "Weather?", tools=[WEATHER], user=None)
    respond(api, [user("Weather?"), *references(first), output()], user=None)
    assert api.said(session_of(first)) == ["Weather?", "Look", "Dry", "Fine."]


def test_a_reference_to_a_redacted_reply_does_not_bring_it_back(api, model):
    model.will("The code is 4711")
    first = respond(api, "Code?")
    api.post(f"messages/{first['output'][0]['id']}/redact")
    respond(api, [user("Code?"), *references(first), user("Again?")])
    assert "4711" not in json.dumps(model.prompt)
    assert len(api.said(session_of(first))) == 4


def test_a_conversation_goes_on_after_a_reference_to_an_unfinished_reply(api, model):
    model.will(Answer("Half of it", cut_short=True))
    unfinished = stream(api, "One")[-1]["response"]
    said = [user("One"), *references(unfinished), user("Two")]
    second = respond(api, said)
    respond(api, [*said, *references(second), user("Three")])
    assert api.said(session_of(second)) == ["One", "Two", "Fine.", "Three", "Fine."]


def test_with_memory_off_reasoning_goes_back_by_way_of_the_client(api, model):
    api.patch("agents/assistant", memory=False)
    signed = calls("weather").calls[0] | {"extra_content": {"signature": "abc"}}
    model.will(Answer("", [signed], message={"reasoning_content": "Hmm"}))
    first = respond(api, "Weather?", tools=[WEATHER])
    respond(api, [user("Weather?"), *first["output"], output()], tools=[WEATHER])
    assert model.prompt[2]["reasoning_content"] == "Hmm"
    assert model.prompt[2]["tool_calls"] == [signed]


@pytest.mark.parametrize("asker", ["another user", "another project", "erased"])
def test_only_its_own_user_finds_a_response(api, api_for, asker):
    first = respond(api, "I live in Lisbon")
    user_id = "bob" if asker == "another user" else "ann"
    if asker == "another project":
        api = api_for(project="other")
    if asker == "erased":
        api.post("erasures", user_id="ann", wait=True)
    stored = Message.objects.count()
    chained = body("Hi", user=user_id, previous_response_id=first["id"])
    assert (
        api.error(400, "POST", PATH, chained)["code"] == "previous_response_not_found"
    )
    resent = [user("I live in Lisbon"), *references(first), user("Hi")]
    assert (
        api.error(404, "POST", PATH, body(resent, user=user_id))["param"]
        == "input[1].id"
    )
    assert Message.objects.count() == stored


def test_with_store_off_the_turn_is_kept_but_cannot_be_continued(api):
    first = respond(api, "I live in Lisbon", store=False)
    assert api.facts() == ["I live in Lisbon"]
    api.error(400, "POST", PATH, body("Hi", previous_response_id=first["id"]))


def test_headers_name_the_user_and_the_session(api):
    for said in ("One", "Two"):
        api.send("POST", PATH, body(said, user=None), x_user_id="bo", x_session_id="s")
    assert api.get("sessions/s")["user_id"] == "bo"
    assert api.said("s")[::2] == ["One", "Two"]


def test_a_repeat_with_its_key_gets_the_same_response(api, model):
    sent = body("Two", previous_response_id=respond(api, "One")["id"])
    first, again = (api.send("POST", PATH, sent, Idempotency_Key="k") for _ in "12")
    assert again == first
    assert len(model.requests) == 2


def test_a_browser_token_is_refused(api):
    browser = Api(api.post("tokens", user_id="ann")["token"])
    assert browser.error(403, "POST", PATH, body("Hi"))["type"] == "permission_error"


REFUSED = {
    "background": {"background": True},
    "conversation": {"conversation": "conv_1"},
    "messages": {"messages": []},
    "previous_response_id": {"previous_response_id": "resp_nothing"},
    "tools[0].type": {"tools": [{"type": "web_search"}]},
    "tools[0].name": {"tools": [{"type": "function", "function": {"name": "a"}}]},
    "tool_choice": {"tool_choice": {"type": "function", "name": "absent"}},
    "tool_choice.type": {"tool_choice": {"type": "file_search"}},
    "text.format.type": {"text": {"format": {"type": "yaml"}}},
    "input": {"input": [user("Hi"), output("call_9")]},
    "input[0]": {"input": ["Hi"]},
    "input[0].role": {"input": [{"role": "tool", "content": "Hi"}]},
    "input[1].type": {"input": [user("Hi"), {"type": "web_search_call"}]},
    "input[0].content[0].type": {"input": [user([{"type": "input_video"}])]},
    "input[0].content[0].file_id": {
        "input": [user([{"type": "input_image", "file_id": "f"}])]
    },
}


def test_what_cannot_be_done_is_named_in_openais_shape_and_stores_nothing(api):
    empty = [("input", {"input": said}) for said in (None, "", [], 7)]
    for param, fields in [*REFUSED.items(), *empty]:
        error = api.error(400, "POST", PATH, body("Hi") | fields)
        assert (error["param"], error["type"]) == (param, "invalid_request_error")
    assert not Session.objects.exists()


def test_a_response_that_another_overtook_keeps_its_own_question(api, model):
    model.will("A", "B", "C", "D")
    first = respond(api, "One")
    slow = body("Two", previous_response_id=first["id"], stream=True)
    begun = api.raw("POST", PATH, slow)
    after(api, first, "Other")
    _, completed = events(content_of(begun))[-1]
    after(api, completed["response"], "Back")
    assert spoken_to(model) == ["One", "A", "Two", "B", "Back"]


def test_a_reply_that_is_brought_back_keeps_its_prompt(api, model):
    first = respond(api, "One")
    second = after(api, first, "Two")
    after(api, first, "Other")
    after(api, second, "Back")
    transcript = api.transcript(session_of(first))
    standing = [one for one in transcript if not one.get("replaced")]
    assert standing[3]["context_id"] == second["memoryhub"]["context_id"]


def test_a_route_that_only_openai_has_is_refused_in_its_shape(api):
    error = api.error(404, "GET", f"{PATH}/resp_1")
    assert error["type"] == "invalid_request_error"
    assert "POST responses" in error["message"]

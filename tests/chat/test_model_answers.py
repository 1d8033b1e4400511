"""What a model sends reaches the caller, the record and the model's next round."""

import json
from dataclasses import replace

import httpx
import openai
import pytest
from django.core.handlers.wsgi import WSGIHandler

from memoryhub.agents.connections import save_connection
from memoryhub.conversations.models import Context, Message, ModelUsage
from memoryhub.privacy.masking_rules import set_rules
from tests.clients import assistant, content_of, events, tool_result, user
from tests.model_server import USAGE, Answer, calls

both_ways = pytest.mark.parametrize("stream", [False, True])
QUESTION = [user("I keep bees. How warm is it?")]
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {}}}
# Long enough for the rule for secrets, and with a run of digits like a card's.
SIGNATURE = "sk-Zm9vYmFy4111111111111111+QmF6UXV4Q29yZ2VHcmF1bHQ9x7="
SIGNED = {"google": {"thought_signature": SIGNATURE}}
REASONING = {
    "reasoning_content": "I need a tool.",
    "reasoning_details": [
        {"type": "reasoning.text", "text": "A tool.", "signature": SIGNATURE}
    ],
}
BUSY = Answer("Slow down", status=429, headers={"Retry-After": "7"})


def thinking_of(*answers):
    """One answer with the calls of these, signed as Gemini would sign it."""
    made = [
        answer.calls[0] | {"id": f"call_{number}"}
        for number, answer in enumerate(answers)
    ]
    made[0]["extra_content"] = SIGNED
    return Answer("", made, message=REASONING)


@pytest.fixture
def ask(api, model):
    """Asks through OpenAI's own client, and returns the whole completion."""
    client = openai.OpenAI(
        base_url="http://localhost/v1",
        api_key=api.key,
        max_retries=0,
        http_client=httpx.Client(transport=httpx.WSGITransport(WSGIHandler())),
    )

    def send(messages=QUESTION, *, stream=False, **options):
        options |= {"model": "assistant", "user": "ann", "messages": messages}
        if not stream:
            return client.chat.completions.create(**options).to_dict()
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        options["stream_options"] = {"include_usage": True}
        for chunk in client.chat.completions.create(stream=True, **options):
            state.handle_chunk(chunk)
        return state.current_completion_snapshot.to_dict(warnings=False)

    return send


def message_of(completion):
    return completion["choices"][0]["message"]


def calling(model):
    """The message with tool calls in the model's last prompt."""
    (message,) = [one for one in model.prompt if one.get("tool_calls")]
    return message


def only_session(api):
    (session,) = api.all("sessions")
    return session["session_id"]


@both_ways
def test_reasoning_goes_back_with_a_memory_tools_call(model, ask, stream):
    model.will(thinking_of(calls("recall", query="bees")), "Warm")
    ask(stream=stream)
    assert calling(model).items() >= REASONING.items()
    assert calling(model)["tool_calls"][0]["extra_content"] == SIGNED


@both_ways
def test_reasoning_reaches_the_caller_and_goes_back_without_their_help(
    model, ask, stream
):
    model.will(thinking_of(calls("weather")), "Warm")
    message = message_of(ask(stream=stream, tools=[WEATHER]))
    assert message.items() >= REASONING.items()
    bare = assistant(None, tool_calls=[calls("weather").calls[0] | {"id": "call_0"}])
    ask([*QUESTION, bare, tool_result("12", "call_0")], tools=[WEATHER])
    assert calling(model).items() >= REASONING.items()
    assert calling(model)["tool_calls"][0]["extra_content"] == SIGNED


@both_ways
def test_our_call_beside_the_callers_is_run_and_keeps_the_signature(
    api, model, ask, stream
):
    both = thinking_of(calls("set_variable", name="hives", value="4"), calls("weather"))
    model.will(both, "Warm")
    message = message_of(ask(stream=stream, tools=[WEATHER]))
    (call,) = message["tool_calls"]
    assert (call["function"]["name"], call["extra_content"]) == ("weather", SIGNED)
    assert "4" in api.facts()
    ask([*QUESTION, message, tool_result("12", call["id"])], tools=[WEATHER])
    assert calling(model)["tool_calls"] == both.calls
    roles = [row["role"] for row in api.transcript(only_session(api))]
    assert roles == ["user", "assistant", "tool", "tool", "assistant"]


@both_ways
def test_a_replay_has_the_callers_calls_and_the_usage(model, ask, stream):
    model.will(thinking_of(calls("recall", query="bees"), calls("weather")))
    same = {"tools": [WEATHER], "extra_headers": {"Idempotency-Key": "k"}}
    first, again = ask(stream=stream, **same), ask(stream=stream, **same)
    assert again["choices"][0]["finish_reason"] == "tool_calls"
    assert message_of(again)["tool_calls"] == message_of(first)["tool_calls"]
    assert again["usage"] == USAGE


def test_masking_covers_reasoning_and_spares_signatures(actor, model, ask):
    set_rules(actor, ["secrets", "cards", "emails"])
    changed = {"type": "reasoning.text", "text": "Ask bo@example.com", "signature": "x"}
    (unchanged,) = REASONING["reasoning_details"]
    reasoning = {"reasoning_content": "Ask bo@example.com"}
    reasoning["reasoning_details"] = [unchanged, changed]
    model.will(replace(thinking_of(calls("recall", query="x")), message=reasoning))
    ask()
    sent = calling(model)
    assert sent["reasoning_content"] == "Ask [e-mail address]"
    assert sent["reasoning_details"] == [
        unchanged,
        {"type": "reasoning.text", "text": "Ask [e-mail address]"},
    ]
    assert sent["tool_calls"][0]["extra_content"] == SIGNED


def test_a_redaction_reaches_stored_reasoning(api, model, ask):
    reasoning = {"reasoning": "They keep bees"}
    reasoning["reasoning_details"] = [{"type": "reasoning.summary", "summary": "bees"}]
    model.will(replace(thinking_of(calls("recall", query="x")), message=reasoning))
    ask()
    question = api.transcript(only_session(api))[0]
    api.post(f"messages/{question['id']}/redact", text="bees")
    assert "bees" not in content_of(api.raw("GET", "export"))


@both_ways
def test_thinking_is_given_to_the_caller_and_never_stored(api, model, ask, stream):
    model.will("<think>Quokkas, hm.</think>\n\nWarm")
    message = message_of(ask(stream=stream))
    assert message["content"] == "Warm"
    assert message["reasoning_content"] == "Quokkas, hm."
    assert "Quokka" not in content_of(api.raw("GET", "export"))


def test_a_reply_that_is_all_thinking_has_a_warning(api, model):
    model.will(Answer("<think>They keep", finish="length"))
    answer = api.chat("Hi")
    assert answer["reply"] == ""
    assert "still thinking" in answer["warnings"][0]


def test_thinking_that_a_client_stores_is_in_the_transcript_alone(api):
    api.patch("agents/assistant", max_messages=2, summarize=True)
    thought = assistant("<think>Maybe 3 quokkas.</think>You have 4 hives.")
    api.append("s", user("Hi"), thought, user("And?"), thought)
    assert api.said("s")[1] == thought["content"]
    history = json.dumps(api.get("sessions/s/history"))
    found = json.dumps(api.post("search", query="quokkas hives", user_id="ann"))
    for text in (history, found):
        assert "hives" in text
        assert "Maybe" not in text


def test_text_before_a_memory_tools_call_stays_with_the_call(api, model):
    model.will(replace(calls("recall", query="bees"), text="Let me look."), "Warm")
    assert api.chat("Hi", session_id="s")["reply"] == "Warm"
    assert api.said("s")[1] == "Let me look."


def test_streamed_it_is_a_paragraph_and_is_recognised_when_resent(api, model, ask):
    model.will(replace(calls("recall", query="bees"), text="Let me look."), "Warm")
    text = message_of(ask(stream=True))["content"]
    assert text == "Let me look.\n\nWarm"
    ask([*QUESTION, assistant(text), user("Thanks")])
    assert api.said(only_session(api))[3:] == ["Warm", "Thanks", "Fine."]


@both_ways
def test_a_refusal_passes_through(api, model, ask, stream):
    model.will(Answer("", message={"refusal": "I can't do that."}))
    message = message_of(ask(stream=stream))
    assert (message.get("content"), message["refusal"]) == (None, "I can't do that.")
    ask([*QUESTION, message, user("Why?")])
    assert len(api.transcript(only_session(api))) == 4


def test_a_refusal_is_the_reply_at_a_door_that_has_only_text(api, model):
    model.will(Answer("", message={"refusal": "I can't do that."}))
    response = api.raw("POST", "chat", {"message": "Hi", "stream": True})
    *deltas, (_, done) = events(content_of(response))
    assert "".join(delta["text"] for _, delta in deltas) == "I can't do that."
    assert done["reply"] == "I can't do that."


@both_ways
def test_logprobs_and_annotations_pass_through(model, ask, stream):
    token = {"token": "Warm", "logprob": -0.1, "bytes": None, "top_logprobs": []}
    cited = {
        "url": "https://example.com",
        "title": "",
        "start_index": 0,
        "end_index": 4,
    }
    notes = {"annotations": [{"type": "url_citation", "url_citation": cited}]}
    model.will(Answer("Warm", message=notes, logprobs={"content": [token]}))
    (choice,) = ask(stream=stream, logprobs=True)["choices"]
    assert choice["logprobs"]["content"] == [token]
    assert choice["message"]["annotations"] == notes["annotations"]


@both_ways
def test_a_custom_tools_call_passes_through(model, ask, stream):
    call = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "SELECT 1"}}
    model.will(Answer("", [call]))
    completion = ask(
        stream=stream, tools=[{"type": "custom", "custom": {"name": "sql"}}]
    )
    assert message_of(completion)["tool_calls"][0].items() >= call.items()


@both_ways
def test_usage_is_summed_over_rounds_and_stored(api, model, ask, stream):
    usage = USAGE | {"prompt_tokens_details": {"cached_tokens": 4}}
    model.will(replace(calls("recall", query="x"), usage=usage), Answer(usage=usage))
    total = {name: 2 * count for name, count in USAGE.items()}
    total["prompt_tokens_details"] = {"cached_tokens": 8}
    assert ask(stream=stream)["usage"] == total
    assert api.get(f"contexts/{Context.objects.get().public_id}")["usage"] == total
    assert ModelUsage.objects.get().details == total


def test_stored_usage_says_whose_it_is_and_goes_with_the_user(api, actor, model):
    save_connection(actor, name="own", base_url=model.url, model="m", is_default=True)
    api.chat("Hi", session_id="s")
    fields = ["purpose", "connection", "model", "agent_version__number"]
    row = ModelUsage.objects.values_list(*fields, "session__external_id").get()
    assert row == ("chat", "own", "m", 1, "s")
    assert api.post("erasures", user_id="ann", wait=True)["counts"]["model_usage"] == 1
    assert not ModelUsage.objects.exists()


def test_an_agent_without_memory_has_its_tokens_counted(api, model):
    api.patch("agents/assistant", memory=False)
    api.chat("Hi")
    assert ModelUsage.objects.get(session=None).prompt_tokens == 11


@both_ways
def test_a_turn_that_fails_late_has_its_status_and_its_tokens(model, ask, stream):
    model.will(calls("recall", query="x"), BUSY)
    with pytest.raises(openai.RateLimitError):
        ask(stream=stream)
    assert ModelUsage.objects.get().details == Context.objects.get().usage == USAGE


@both_ways
@pytest.mark.parametrize("status", [429, 503])
def test_the_caller_gets_the_providers_status_and_wait(model, ask, stream, status):
    model.will(replace(BUSY, status=status))
    with pytest.raises(openai.APIStatusError, match="Slow down") as raised:
        ask(stream=stream)
    assert raised.value.status_code == status
    assert raised.value.response.headers["Retry-After"] == "7"


def test_the_chat_route_keeps_its_code_and_adds_the_wait(api, model):
    model.will(BUSY, BUSY)
    response = api.raw("POST", "chat", {"message": "Hi"})
    assert response.json()["error"]["code"] == "model_rate_limited"
    assert (response.status_code, response["Retry-After"]) == (502, "7")
    response = api.raw("POST", "chat", {"message": "Hi", "stream": True})
    assert events(content_of(response))[-1][1]["retry_after"] == 7


def test_staff_see_why_a_turn_failed_until_it_is_answered(api, model, signed_in):
    model.will(BUSY)
    api.raw("POST", "chat", {"message": "Hi", "user_id": "ann", "session_id": "s"})
    question = Message.objects.get()
    staff = signed_in("support")
    conversation = f"/p/default/conversations/{question.session_id}"
    why = f"/p/default/messages/{question.public_id}/why"
    assert why in staff.get(conversation).text
    assert "Slow down" in staff.get(why).text
    api.chat("Hi", session_id="s")
    assert "Slow down" not in staff.get(conversation).text


def test_a_servers_quote_of_the_prompt_goes_with_what_it_quotes(api, model):
    memory = api.remember("I keep bees")
    model.will(Answer("Bad input: I keep bees", status=400))
    api.raw("POST", "chat", {"message": "What do I keep?", "user_id": "ann"})
    address = f"contexts/{Context.objects.get().public_id}"
    assert "Bad input" in api.get(address)["error"]["message"]
    api.delete(f"memories/{memory['id']}")
    assert "bees" not in json.dumps(api.get(address))

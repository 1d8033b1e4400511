"""What reaches a model through each door. The scripted server checks every prompt."""

import json

import httpx
import pytest

from memoryhub.api.sdk_items.forms import as_message
from memoryhub.conversations.models import Context
from memoryhub.text.tokens import total_tokens
from tests.clients import assistant, content_of, tool_call, tool_result, user
from tests.model_server import Answer, ModelServer, calls
from tests.prompt_rules import broken_rules

AGENT = "agents/assistant"
AUDIO = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}


def system(content):
    return {"role": "system", "content": content}


def dialogue(length):
    """Messages by turns, which end with the user's."""
    speakers = [assistant, user] if length % 2 == 0 else [user, assistant]
    return [speakers[n % 2](f"Line {n}.") for n in range(length)]


def complete(api, messages, model="assistant"):
    """Sends the messages to /v1, and returns the warnings."""
    body = {"model": model, "messages": messages, "user": "ann"}
    answer = api.send("POST", "/v1/chat/completions", body, x_session_id="s")
    return answer["memoryhub"]["warnings"]


def test_a_conversation_outlasts_its_window(api, model):
    for number in range(6):
        api.chat(f"Line {number}", session_id="s")
    assert model.prompt[1] == user("Line 2")


def test_a_conversation_goes_on_after_a_failure(api, model):
    model.will(Answer("No", status=400))
    api.raw("POST", "chat", {"message": "One", "session_id": "s", "user_id": "ann"})
    api.chat("Two", session_id="s")
    assert model.prompt[1:] == [user("One\n\nTwo")]
    assert api.said("s") == ["One", "Two", "Fine."]


def test_a_greeting_stays_in_a_window_that_is_just_full(api, model):
    api.append("s", *dialogue(8)[:-1])
    api.chat("Q", session_id="s")
    assert assistant("Line 0.") in model.prompt


def test_a_callers_system_prompt_joins_the_memory(api, model):
    api.remember("My name is Alice")
    complete(api, [system("Be brief."), user("What's my name?"), system("In French.")])
    instructions = model.prompt[0]["content"]
    assert all(text in instructions for text in ("Alice", "Be brief.", "In French."))


def test_an_agent_without_memory_sends_a_valid_prompt(api, model):
    api.patch(AGENT, memory=False)
    complete(api, [system("Be brief."), assistant("Hi"), user("One"), user("Two")])
    assert model.prompt[-2:] == [assistant("Hi"), user("One\n\nTwo")]


@pytest.mark.parametrize(
    ("limit", "shown"),
    [({}, 11), ({"max_messages": 4}, 3), ({"max_tokens": 1}, 1)],
)
def test_an_agent_without_memory_keeps_to_its_own_window(api, model, limit, shown):
    api.patch(AGENT, memory=False, **limit)
    said = dialogue(11)
    warnings = complete(api, [system("Be brief."), *said])
    assert model.prompt[1:] == said[-shown:]
    assert "Be brief." in model.prompt[0]["content"]
    assert (f"not shown {11 - shown} of the 12" in str(warnings)) == bool(limit)


@pytest.mark.parametrize("name", ["scripted", "mistral-small", "gemma-3-4b"])
def test_items_of_the_agents_sdk_make_the_same_valid_prompt_for_context_and_chat(
    api, model, settings, name
):
    settings.MEMORYHUB_MODEL = name
    items = [
        {"role": "user", "content": [{"type": "input_text", "text": "Weather?"}]},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "web.run", "arguments": ""},
        {"type": "function_call_output", "call_id": "c", "output": "Rain"},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Wet"}]},
        {"role": "user", "content": "Thanks"},
    ]
    api.append("s", *map(as_message, items))
    context = api.post("context", session_id="s")
    api.chat("Thanks", session_id="s")
    assert context["messages"] == model.prompt
    assert "Rain" in str(model.prompt)


def test_a_record_shows_the_last_round_as_it_was_sent(api, model):
    api.append("s", system("Be brief."), assistant("Hi"), user("One"))
    thinking = calls("recall", query="tea")
    thinking.message = {"reasoning_content": "Let me look."}
    model.will(thinking, thinking)
    answer = api.chat("Two", session_id="s")
    assert api.get(f"contexts/{answer['context_id']}")["messages"] == model.prompt
    assert model.prompt[-2]["reasoning_content"] == "Let me look."


def test_masking_spares_the_signatures_that_go_back_with_a_call(api, model, project):
    project.masking_rules = ["cards", "secrets", "emails", "phones"]
    project.save()
    signature = "CpcBAdHtim9+415-555-0132/sk-Qw3rTy8uIo0pAs5dFg7hJk2lZx4cVb6nM1=="
    signed = calls("recall", query="tea")
    signed.calls[0]["extra_content"] = {"google": {"thought_signature": signature}}
    signed.message = {
        "reasoning_details": [{"data": signature, "signature": signature}]
    }
    model.will(signed)
    api.chat("Q")
    assert json.dumps(model.prompt).count(signature) == 3


def test_why_this_reply_shows_what_was_sent(api, model, signed_in):
    api.append("s", user("One"))
    answer = api.chat("Two", session_id="s")
    page = signed_in("admin").get(f"/p/default/messages/{answer['message_id']}/why")
    assert "One\n\nTwo" in content_of(page)


def test_an_older_record_shows_what_was_sent_then(api):
    api.append("s", user("Q"))
    context_id = api.post("context", session_id="s")["id"]
    sent_then = [system("Be brief."), assistant("A"), user("One"), user("Two")]
    window = [[seq, message] for seq, message in enumerate(sent_then, 1)]
    Context.objects.update(window=window, in_pieces=None)
    assert api.get(f"contexts/{context_id}")["messages"][1:] == sent_then


def test_deleting_one_of_two_joined_messages_scrubs_only_that_one(api):
    first, _ = api.append("s", user("One"), user("Two"))
    context_id = api.post("context", session_id="s")["id"]
    api.delete(f"messages/{first['id']}")
    recorded = api.get(f"contexts/{context_id}")["messages"]
    assert recorded[1:] == [user("[deleted]\n\nTwo")]


def test_a_redaction_reaches_a_callers_instructions_in_a_record(api):
    first, _ = api.append("s", system("The code is mango."), user("Q"))
    context_id = api.post("context", session_id="s")["id"]
    api.post(f"messages/{first['id']}/redact", text="mango")
    assert "mango" not in str(api.get(f"contexts/{context_id}"))


def test_appended_thinking_is_in_the_transcript_alone(api):
    api.append("s", user("Q"), assistant("<think>Hm</think>A", reasoning_content="Hm"))
    assert api.history("s") == [user("Q"), assistant("A")]
    assert api.said("s")[1] == "<think>Hm</think>A"


def test_the_budget_counts_what_shaping_adds(api):
    loop = [user("Q"), tool_call(), tool_result()]
    api.patch(AGENT, max_messages=50)
    api.append("s", assistant("Hi"), *loop * 4, user("Q"), learn=False)
    for budget in range(100, 400, 37):
        context = api.post("context", session_id="s", max_tokens=budget)
        assert broken_rules(context["messages"]) == []
        assert total_tokens(context["messages"]) <= context["tokens"] <= budget


def test_a_loop_of_seven_calls_reaches_the_model_whatever_the_window(api, model):
    api.patch(AGENT, max_messages=4)
    loop = [user("Q")]
    for call_id in "abcdefg":
        loop += [tool_call(call_id), tool_result(call_id=call_id)]
    assert complete(api, loop) == []
    assert model.prompt[1:] == loop


@pytest.mark.parametrize("backend", ["database", "memory"])
def test_a_callers_history_reaches_the_model_whole(api, model, backend):
    api.patch(AGENT, backend=backend)
    sent = dialogue(21)
    complete(api, sent)
    sent += [assistant("Fine."), user("More")]
    assert complete(api, sent) == []
    assert model.prompt[1:] == sent


def test_a_caller_who_sends_only_the_new_message_gets_the_usual_window(api, model):
    api.append("s", *dialogue(21), assistant("A"))
    assert complete(api, [user("More")]) == []
    assert len(model.prompt[1:]) == 7


def test_turns_that_the_caller_has_trimmed_stay_out(api, model):
    sent = dialogue(31)
    complete(api, sent)
    trimmed = [*sent[:2], *sent[18:], assistant("Fine."), user("More")]
    assert complete(api, trimmed) == []
    assert model.prompt[1:] == trimmed


def test_the_agents_own_window_cuts_a_callers_history_with_a_warning(api, model):
    api.patch(AGENT, max_messages=4)
    sent = dialogue(21)
    (warning,) = complete(api, [*sent[:2], system("Be brief."), *sent[2:]])
    assert model.prompt[1:] == sent[-3:]
    assert "Be brief." in model.prompt[0]["content"]
    assert "18 of the 22" in warning


def test_a_window_set_for_the_installation_cuts_it_too(api, model, settings):
    settings.AGENT_MEMORY_WINDOW_IS_SET = True
    assert complete(api, dialogue(21))
    assert model.prompt[1:] == dialogue(21)[-7:]


@pytest.mark.parametrize("memory", [True, False])
def test_a_cut_by_the_budget_is_a_warning(api, model, memory):
    api.patch(AGENT, context_tokens=120, memory=memory)
    (warning,) = complete(api, dialogue(41))
    assert "of the 41" in warning
    assert total_tokens(model.prompt) <= 120


def test_a_record_lists_a_long_cut_as_one_item(api, model):
    api.patch(AGENT, context_tokens=120)
    complete(api, dialogue(41))
    dropped = api.get(f"contexts/{Context.objects.get().public_id}")["dropped"]
    (cut,) = [item["content"] for item in dropped if item["kind"] == "turn"]
    assert "messages, from 1 to" in cut


def test_a_result_without_its_call_is_left_out_with_a_warning(api, model):
    (warning,) = complete(api, [user("Q"), assistant("A"), tool_result()])
    assert "no call" in warning
    assert model.prompt[-1]["role"] == "user"


def test_what_a_caller_resends_after_a_history_is_cleared_reaches_the_model(api, model):
    sent = [system("Be brief."), *dialogue(11)]
    complete(api, sent)
    api.delete("sessions/s/history")
    complete(api, [*sent, assistant("Fine."), user("More")])
    assert model.prompt[1:-2] == dialogue(11)
    assert model.prompt[0]["content"].count("Be brief.") == 1


def test_a_resend_brings_back_nothing_that_was_deleted_or_redacted(api, model):
    sent = dialogue(21)
    complete(api, sent)
    stored = api.transcript("s")
    api.delete(f"messages/{stored[0]['id']}")
    api.post(f"messages/{stored[2]['id']}/redact", text="Line 2.")
    complete(api, [*sent, assistant("Fine."), user("More")])
    assert "Line 0." not in str(model.prompt)
    assert "Line 2." not in str(model.prompt)
    assert "Line 1." in str(model.prompt)


def test_an_instruction_that_the_caller_has_dropped_is_not_sent(api, model):
    complete(api, [user("Q"), system("It is noon.")])
    complete(api, [user("Q"), assistant("Fine."), user("More"), system("It is late.")])
    assert "noon" not in str(model.prompt)


BOOKING = [user("My booking is 77120."), assistant("Noted.")]


def test_a_summary_is_left_out_while_the_caller_sends_all_that_it_covers(api, model):
    api.patch(AGENT, summarize=True, recall_limit=0)
    complete(api, BOOKING + dialogue(21))
    assert str(model.prompt).count("77120") == 1


def test_a_summary_stands_for_what_the_budget_cuts_from_a_callers_history(api, model):
    api.patch(AGENT, summarize=True, recall_limit=0, context_tokens=600)
    complete(api, BOOKING + dialogue(101))
    assert "77120" in model.prompt[0]["content"]


def test_a_callers_sound_reaches_the_model_that_it_chose(api, model):
    assert complete(api, [user([AUDIO])], model="scripted-audio") == []
    assert model.prompt[-1] == user([AUDIO])


def test_a_note_and_a_warning_stand_for_stored_sound(api, model):
    api.append("s", user([AUDIO]), assistant("A"))
    assert api.chat("Q", session_id="s")["warnings"]
    assert "input_audio" in model.prompt[1]["content"][0]["text"]


def test_the_scripted_server_refuses_a_call_that_lost_its_reasoning():
    asking = tool_call()
    with ModelServer() as server:
        server.will(Answer("", asking["tool_calls"], message={"reasoning": "Hm"}))
        for messages in ([user("Q")], [user("Q"), asking, tool_result()]):
            body = json.dumps({"model": "scripted", "messages": messages})
            url = f"{server.url}/chat/completions"
            response = httpx.post(url, content=body, trust_env=False, verify=False)
        assert response.status_code == 400
        assert "Reasoning" in server.complaints.pop()

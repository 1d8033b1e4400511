"""A server's errors are read as it means them, and its refusals are learned."""

from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from memoryhub.core import health
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.connect import model_at
from memoryhub.providers.waits import asked_wait
from tests.clients import tool_call, tool_result, user
from tests.model_server import Answer
from tests.providers.test_chat_models import read_to_end

HI = [user("Hi")]
TOOLS = [{"type": "function", "function": {"name": "recall"}}]
WHILE_REASONING = (
    "Function tools with reasoning_effort are not supported for gpt-5.6 in "
    "/v1/chat/completions. To use function tools, use /v1/responses or set "
    "reasoning_effort to 'none'."
)
OURS = {"tools": TOOLS, "temperature": 0.2, "response_format": {"type": "json_object"}}
REFUSALS = [
    ("tools", 404, "No endpoints found that support tool use."),
    ("tools", 400, WHILE_REASONING),
    ("tools", 400, "registry.ollama.ai/library/gemma3:4b does not support tools"),
    ("tools", 400, '"auto" tool choice requires --enable-auto-tool-choice'),
    ("tools", 500, "tools param requires --jinja flag"),
    ("temperature", 400, "Unsupported value: 'temperature' does not support 0.2"),
    ("response_format", 400, "This response_format type is unavailable now"),
    ("response_format", 400, "Bad request"),
]


def failure_of(model, **options):
    with pytest.raises(ModelFailure) as raised:
        model.complete(HI, **options)
    return raised.value


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "7", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "1e99"}, 86_400),
        ({"retry-after": "soon"}, None),
        ({"retry-after": "nan", "retry-after-ms": "-1"}, None),
        ({}, None),
    ],
)
def test_the_wait_is_read_from_the_headers(headers, seconds):
    assert asked_wait(headers) == seconds


def test_a_wait_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    assert asked_wait({"retry-after": date}) == pytest.approx(3600, abs=300)


@pytest.mark.parametrize(
    ("status", "is_transient"),
    [(429, True), (500, True), (503, True), (400, False), (401, False), (404, False)],
)
def test_only_a_busy_or_broken_server_is_worth_another_try(
    small, model_server, status, is_transient
):
    model_server.will(Answer("No", status=status))
    assert failure_of(small).is_transient == is_transient


def test_geminis_wait_is_read_from_its_body(small, model_server):
    error = {"message": "Quota exceeded", "details": [{"retryDelay": "34s"}]}
    model_server.will(Answer(status=429, error=[{"error": error}]))
    assert failure_of(small).retry_after == 34


@pytest.mark.parametrize("status", [400, 401, 429, 503])
@pytest.mark.parametrize(
    "error",
    [
        [{"error": {"code": 400, "message": "Try a smaller picture"}}],
        {"error": "Try a smaller picture"},
        {"detail": "Try a smaller picture"},
    ],
)
def test_the_servers_words_are_found_however_they_are_wrapped(
    small, model_server, status, error
):
    model_server.will(Answer(status=status, error=error))
    assert failure_of(small).message.endswith(": Try a smaller picture")


def test_an_error_after_the_status_200_is_read_too(small, model_server):
    model_server.will(Answer(status=201, error={"error": {"code": 429}}))
    assert failure_of(small).code == failures.RATE_LIMITED


@pytest.mark.parametrize("key", ["a", "e", "none"])
def test_a_short_key_leaves_the_message_readable(model_server, key):
    model_server.will(Answer(f"There is none for a test. Key: {key}", status=400))
    message = failure_of(model_at(model_server.url, "small", key)).message
    assert message.endswith("There is none for a test. Key: [key]")


def test_the_list_of_failing_parts_has_the_cause_but_no_quote(small, model_server):
    model_server.will(Answer("Too many for Ann", status=429))
    failure_of(small)
    (listed,) = health.failures()
    assert "rate limited" in listed.message
    assert "Ann" not in listed.message


@pytest.mark.parametrize(("setting", "status", "said"), REFUSALS)
def test_a_refusal_of_our_setting_is_learned_once(
    small, model_server, setting, status, said
):
    model_server.refuses[setting] = Answer(said, status=status)
    for _ in range(2):
        assert small.preferring(**OURS).complete(HI).left_out == {setting}
    assert [setting in body for body in model_server.received] == [True, False, False]


@pytest.mark.parametrize(("setting", "status", "said"), REFUSALS)
def test_a_refusal_of_the_callers_setting_is_the_callers_to_see(
    small, model_server, setting, status, said
):
    model_server.refuses[setting] = Answer(said, status=status)
    own = {setting: OURS[setting]}
    failure = failure_of(small.preferring(**own), **own)
    assert said in failure.message
    assert failure.code != failures.NOT_FOUND
    assert len(model_server.received) == 1
    assert not health.failures()


def test_a_server_that_refuses_stream_options_is_streamed_without(small, model_server):
    refused = {"loc": ["body", "stream_options"], "msg": "Extra inputs not permitted"}
    error = {"message": {"detail": [refused]}}
    model_server.refuses["stream_options"] = Answer(status=422, error=error)
    for _ in range(2):
        assert read_to_end(small.stream(HI))[1].text == "Fine."
    assert len(model_server.received) == 3


@pytest.mark.parametrize(
    "said", ["Failed to call a function", "Invalid schema for function: not supported"]
)
def test_a_complaint_about_one_request_is_not_learned(small, model_server, said):
    model_server.will(Answer(said, status=400))
    assert small.preferring(tools=TOOLS).complete(HI).left_out == {"tools"}
    assert not small.preferring(tools=TOOLS).complete(HI).left_out


def test_a_refusal_is_not_learned_if_the_setting_was_not_the_cause(small, model_server):
    model_server.will(*[Answer("Tools are not supported", status=400)] * 2)
    failure_of(small.preferring(tools=TOOLS))
    assert not small.preferring(tools=TOOLS).complete(HI).left_out


def test_a_refusal_holds_for_one_model_at_one_effort(small, model_server):
    model_server.will(Answer(WHILE_REASONING, status=400))
    with_tools = small.preferring(tools=TOOLS)
    assert with_tools.complete(HI).left_out
    assert not with_tools.complete(HI, reasoning_effort="none").left_out
    assert not with_tools.serving("large").complete(HI).left_out


def test_another_providers_reasoning_is_left_out_once_refused(small, model_server):
    said = "'messages.1': property 'reasoning_details' is unsupported"
    model_server.will(Answer(said, status=400))
    call = tool_call(call_id="abcdefghi") | {"reasoning_content": "Hm."}
    messages = [*HI, call | {"reasoning_details": [{}]}, tool_result("4", "abcdefghi")]
    for _ in range(2):
        small.complete(messages)
    assert [body["messages"][1] for body in model_server.received[1:]] == [call, call]


def test_a_server_that_breaks_on_our_tools_is_asked_without(small, model_server):
    model_server.will(Answer("Cannot use tools with stream", status=500))
    assert read_to_end(small.preferring(tools=TOOLS).stream(HI))[1].text == "Fine."


def test_a_missing_model_is_not_a_refusal_of_tools(model_server):
    model_server.will(Answer("No endpoints found for functiongemma.", status=404))
    model = model_at(model_server.url, "functiongemma", "").preferring(tools=TOOLS)
    assert failure_of(model).code == failures.NOT_FOUND

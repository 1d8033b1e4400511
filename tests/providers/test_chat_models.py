"""What a chat model's callers can rely on: whole answers, and failures with codes."""

import pytest

from memoryhub.core import health
from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.connect import model_at
from memoryhub.providers.chat.model import Completion
from memoryhub.providers.chat.remote import RemoteModel
from tests.clients import user
from tests.model_server import Answer, calls

KEY = "sk-quokka"


@pytest.fixture
def failure_from(model_server):
    def ask(answer):
        model_server.will(answer)
        with pytest.raises(ModelFailure) as raised:
            model_at(model_server.url, "small", KEY).complete([user("Hi")])
        return raised.value

    return ask


def read_to_end(stream):
    pieces = []
    while True:
        try:
            pieces.append(next(stream))
        except StopIteration as end:
            return pieces, end.value


@pytest.mark.parametrize(
    ("status", "said", "code"),
    [
        (400, "Unknown parameter", failures.REFUSED),
        (400, "The context window is full", failures.CONTEXT_TOO_LONG),
        (403, "No", failures.KEY_REFUSED),
        (404, "No such model", failures.NOT_FOUND),
        (429, "Too many tool calls", failures.RATE_LIMITED),
        (500, "Out of memory", failures.OTHER_ERROR),
    ],
)
def test_a_servers_error_becomes_a_code(failure_from, status, said, code):
    failure = failure_from(Answer(said, status=status))
    assert failure.code == code
    assert not isinstance(failure, failures.ToolsRefused)


@pytest.mark.parametrize(
    ("status", "code"), [(400, failures.REFUSED), (500, failures.OTHER_ERROR)]
)
def test_a_refusal_of_tools_is_told_apart(failure_from, status, code):
    failure = failure_from(Answer("Tools are not supported", status=status))
    assert isinstance(failure, failures.ToolsRefused)
    assert failure.code == code


def test_a_failure_never_quotes_the_key(failure_from):
    assert KEY not in failure_from(Answer(f"Bad {KEY}", status=500)).message


def test_a_streamed_tool_call_is_put_together(model_server):
    answer = calls("recall", query="bees")
    model_server.will(answer)
    model = model_at(model_server.url, "small", KEY)
    _, completion = read_to_end(model.stream([user("Hi")]))
    assert completion.tool_calls == answer.calls


class Echo(RemoteModel):
    """The least that another protocol has to supply."""

    def request(self, messages, options):
        return Completion(messages[-1]["content"], finish_reason="stop")

    def request_stream(self, messages, options):
        yield messages[-1]["content"]
        return self.request(messages, options)

    def explain(self, error):
        return ModelFailure("There was nothing to echo.", code=failures.UNREACHABLE)


def test_another_protocol_streams():
    pieces, completion = read_to_end(Echo("echo", "", "").stream([user("Hi")]))
    assert pieces == ["Hi"]
    assert completion.text == "Hi"


def test_another_protocol_is_listed_as_failing_until_it_answers():
    model = Echo("echo", "", "")
    with pytest.raises(ModelFailure):
        model.complete([])
    assert health.is_failing("chat model")
    model.complete([user("Hi")])
    assert not health.is_failing("chat model")

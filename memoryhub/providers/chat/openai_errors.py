"""Explains what went wrong in a call by OpenAI's protocol.

Servers share no codes for their errors, so their own words are read here, and only
here.
"""

import json
import re
from typing import Any

from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures, roles
from memoryhub.providers.chat.openai_answers import ErrorInAnswer
from memoryhub.providers.chat.remote import RemoteModel
from memoryhub.providers.waits import asked_wait
from memoryhub.text.repair import repair

ABOUT_LENGTH = re.compile(
    r"context.{0,20}(length|window|size)|too (long|many tokens)|maximum.{0,30}tokens",
    re.IGNORECASE,
)
# The settings that MemoryHub adds, and how servers name them. Tools come late, since
# an error that lists what a model does support mentions them. One that names them with
# a reasoning effort is about the tools.
SETTINGS = {
    "stream_options": re.compile("stream_options|include_usage", re.IGNORECASE),
    "temperature": re.compile("temperature", re.IGNORECASE),
    "response_format": re.compile(
        "response.?format|json.(schema|mode)|structured.output", re.IGNORECASE
    ),
    roles.SYSTEM: re.compile(
        r"(system|developer) (role|message|prompt|instruction)s? (is |are )?not "
        r"(supported|enabled)|does not support 'system'",
        re.IGNORECASE,
    ),
    # Our prompts alternate, so a template that says this has counted a tool's result.
    roles.TOOL: re.compile("roles must alternate user/assistant", re.IGNORECASE),
    "tools": re.compile("tool|function", re.IGNORECASE),
    "reasoning_effort": re.compile("reasoning.?effort|support thinking", re.IGNORECASE),
    "verbosity": re.compile("verbosity", re.IGNORECASE),
    "max_tokens": re.compile(r"use\W+max_completion_tokens", re.IGNORECASE),
}
UNSUPPORTED = re.compile(
    r"n[o']t (\w+ )?(support|enabled|allowed|permitted|available)|unsupported"
    r"|unrecognized|unknown (field|name|param)|deprecated|no endpoints found"
    r"|requires --|must alternate user/assistant|only .{0,30}(allowed|supported)",
    re.IGNORECASE,
)
# The server has tools, and minds how one request uses or describes them.
ABOUT_ONE_USE = re.compile(
    r"messages\W|tool_call_id|tools\W\d|schema|signature|parallel|failed_generation",
    re.IGNORECASE,
)
# OpenRouter has the model, but not with something that the request needs.
NO_ROUTE = re.compile("no endpoints found that", re.IGNORECASE)
# A key of a message that another provider's model may have left in the history.
REASONING_KEY = re.compile(
    r"reasoning_content|reasoning_details|extra_content|(?<=['\"`.])reasoning\b"
)
# Gemini gives its wait in the body.
RETRY_DELAY = re.compile(r'"retryDelay": "([\d.]+)s"')
LONGEST_QUOTE = 300
LONGEST_READ = 2000
# A shorter key, such as "x" or "none", is also a part of ordinary words.
DISTINCTIVE_KEY_LENGTH = 8


def explain(error: Exception, model: RemoteModel) -> ModelFailure:
    # Imported here: it takes half a second, and the default install never needs it.
    import openai

    server = f"The model server at {model.host}"
    # By name, since a stream raises the errors of the SDK's HTTP library unwrapped.
    kind = type(error).__name__
    kind_of_cause = type(error.__cause__).__name__
    if "Timeout" in kind:
        return ModelFailure(
            f"{server} timed out. Try again, or raise MEMORYHUB_MODEL_TIMEOUT.",
            code=failures.TIMEOUT,
            cause="its server timed out",
            is_transient=True,
        )
    if "Protocol" in kind or "Protocol" in kind_of_cause or kind == "ReadError":
        return ModelFailure(
            f"{server} cut its reply short. Send the message again.",
            code=failures.CUT_SHORT,
            cause="its reply was cut short",
            is_transient=True,
        )
    if isinstance(error, openai.APIConnectionError):
        return ModelFailure(
            f"{server} could not be reached. Check its address and that it runs.",
            code=failures.UNREACHABLE,
            cause="its server could not be reached",
            is_transient=True,
        )
    if isinstance(error, openai.APIStatusError):
        headers = error.response.headers
        return _explain_body(model, error.status_code, error.body, asked_wait(headers))
    if isinstance(error, openai.APIError | ErrorInAnswer):
        return _explain_body(model, _status_in(error.body), error.body, None)
    return ModelFailure(
        f"{server} sent something that is not a chat reply. Check its address.",
        cause="its server sent something that is not a chat reply",
    )


def _status_in(body: Any) -> int | None:
    """The status that an error names itself, when it came after a 200."""
    code = body.get("code") if isinstance(body, dict) else None
    if isinstance(code, int) and 400 <= code < 600:
        return code
    return None


def _words(body: Any) -> str:
    """The message in an error, however the server has wrapped it."""
    if isinstance(body, list):
        return "; ".join(filter(None, map(_words, body)))
    if not isinstance(body, dict):
        return str(body or "")
    if "msg" in body and isinstance(body.get("loc"), list):
        # From a server that checks its requests with pydantic.
        place = ".".join(map(str, body["loc"]))
        return f"{place}: {body['msg']}"
    said = _words(body.get("error") if "message" not in body else body["message"])
    said = said or _words(body.get("detail")) or json.dumps(body, ensure_ascii=False)
    # OpenRouter says only "Provider returned error", and has the provider's words here.
    metadata = body.get("metadata")
    if isinstance(metadata, dict) and metadata.get("raw"):
        return f"{said}: {metadata['raw']}"
    return said


def _without_key(said: str, api_key: str) -> str:
    if len(api_key) >= DISTINCTIVE_KEY_LENGTH:
        return said.replace(api_key, "[key]")
    if not api_key:
        return said
    as_a_key = rf"((?i:key|token|bearer|provided)\W{{1,4}}){re.escape(api_key)}(?!\w)"
    return re.sub(as_a_key, r"\1[key]", said)


def _explain_body(
    model: RemoteModel, status: int | None, body: Any, wait: float | None
) -> ModelFailure:
    """Explains an error that the server sent. One inside a stream may lack a status."""
    said = " ".join(_without_key(repair(_words(body)), model.api_key).split())
    quote = said[:LONGEST_QUOTE] or "no reason given"
    failure = _by_status(model, status, said[:LONGEST_READ], quote)
    if failure.code in (*failures.MAYBE_UNSUPPORTED, failures.NOT_FOUND) and not wait:
        # The model's name may hold a setting's, as "functiongemma" does.
        about = said[:LONGEST_READ]
        if _setting_named_in(model.name):
            about = about.replace(model.name, "")
        if isinstance(body, dict) and body.get("param") in list(SETTINGS):
            about = f"{body['param']}: {about}"
        failure = _refusal_of_a_setting(model, status, about, quote) or failure
    failure.provider_status = status
    if failure.is_transient:
        if wait is None and (delay := RETRY_DELAY.search(json.dumps(body))):
            wait = asked_wait({"retry-after": delay[1]})
        if wait is not None:
            failure.ask_to_wait(wait)
    return failure


def _by_status(
    model: RemoteModel, status: int | None, said: str, quote: str
) -> ModelFailure:
    server = f"The model server at {model.host}"
    if status in (401, 403):
        return ModelFailure(
            f"{server} refused the API key ({status}). Set a valid key for it. "
            f"It said: {quote}",
            code=failures.KEY_REFUSED,
            cause="its server refused the API key",
        )
    if status == 429:
        return ModelFailure(
            f"{server} is rate limited or out of quota (429). Wait and retry. "
            f"It said: {quote}",
            code=failures.RATE_LIMITED,
            cause="its server is rate limited or out of quota",
            is_transient=True,
        )
    if ABOUT_LENGTH.search(said) and status not in (408, 502, 503, 504):
        return ModelFailure(
            f"The prompt is too long. Lower the agent's token limits. ({quote})",
            code=failures.CONTEXT_TOO_LONG,
            cause="the prompt is too long for it",
        )
    if status == 404 and not NO_ROUTE.search(said):
        return ModelFailure(
            f"{server} has no model '{model.name}' at that address (404): {quote}",
            code=failures.NOT_FOUND,
            cause="its server has no such model",
        )
    if not status:
        return ModelFailure(
            f"{server} answered with an error: {quote}",
            cause="its server broke off with an error",
            is_transient=True,
        )
    message = f"{server} answered with an error ({status}): {quote}"
    if status in (400, 404, 422):
        cause = "its server refused the request"
        return ModelFailure(message, code=failures.REFUSED, cause=cause)
    return ModelFailure(
        message,
        cause=f"its server answered with the status {status}",
        is_transient=status >= 500 or status == 408,
    )


def _setting_named_in(text: str) -> str | None:
    key = REASONING_KEY.search(text)
    if key and UNSUPPORTED.search(text):
        return key[0]
    return next((name for name in SETTINGS if SETTINGS[name].search(text)), None)


def _refusal_of_a_setting(
    model: RemoteModel, status: int | None, said: str, quote: str
) -> ModelFailure | None:
    setting = _setting_named_in(said)
    if setting is None:
        return None
    is_unsupported = bool(UNSUPPORTED.search(said))
    # OpenRouter refuses tools with a 404, and llama-server with a 500.
    broke_on_tools = setting == "tools" and status in (500, None)
    if status not in (400, 422) and not is_unsupported and not broke_on_tools:
        return None
    kind = failures.ToolsRefused if setting == "tools" else failures.SettingRefused
    code = failures.REFUSED if status in (400, 404, 422) else failures.OTHER_ERROR
    answered = f" ({status})" if status else ""
    failure = kind(
        f"The model server at {model.host} refused the request's {setting}{answered}: "
        f"{quote}",
        code=code,
        cause=f"its server refused the request's {setting}",
        is_transient=broke_on_tools and not is_unsupported,
    )
    failure.setting = setting
    if setting == "tools":
        failure.is_lasting = is_unsupported and not ABOUT_ONE_USE.search(said)
    elif setting in ("reasoning_effort", "verbosity"):
        # The next caller may ask for a level that the model has.
        failure.is_lasting = is_unsupported and "value" not in said.lower()
    else:
        # Another agent's temperature may be within the server's range.
        failure.is_lasting = is_unsupported or setting != "temperature"
    return failure

"""Turns what went wrong in a call to a chat model into a code and some advice."""

import re
from typing import Any
from urllib.parse import urlsplit

from memoryhub.core.errors import ModelFailure
from memoryhub.text.repair import repair

OVERLONG = re.compile(
    r"context.{0,20}(length|window|size)|too (long|many tokens)|maximum.{0,30}tokens",
    re.I,
)
LONGEST_QUOTE = 300


def explain(error: Exception, model: str, base_url: str, api_key: str) -> ModelFailure:
    import openai

    server = f"The model server at {urlsplit(base_url).netloc.rpartition('@')[2]}"
    kind = type(error).__name__
    if "Timeout" in kind:
        return ModelFailure(
            f"{server} timed out. Try again, or raise MEMORYHUB_MODEL_TIMEOUT.",
            code="model_timeout",
        )
    if "Protocol" in kind + type(error.__cause__).__name__ or kind == "ReadError":
        return ModelFailure(
            f"{server} cut its reply short. Send the message again.",
            code="model_cut_short",
        )
    if isinstance(error, openai.APIConnectionError):
        return ModelFailure(
            f"{server} could not be reached. Check its address and that it runs.",
            code="model_unreachable",
        )
    if not isinstance(error, openai.APIError):
        return ModelFailure(
            f"{server} sent something that is not a chat reply. Check its address."
        )
    status = getattr(error, "status_code", None)
    return _explain_answer(server, model, status, _quote(error, api_key))


def _quote(error: Any, api_key: str) -> str:
    """What the server said, without the key."""
    body = error.body if isinstance(error.body, dict) else {}
    said = repair(str(body.get("message") or body.get("detail") or error.message))
    if api_key:
        said = said.replace(api_key, "[key]")
    return said[:LONGEST_QUOTE]


def _explain_answer(
    server: str, model: str, status: int | None, said: str
) -> ModelFailure:
    if status in (401, 403):
        return ModelFailure(
            f"{server} refused the API key ({status}). Set a valid key for it.",
            code="model_key_refused",
        )
    if status == 429:
        return ModelFailure(
            f"{server} is rate limited or out of quota (429). Wait and retry.",
            code="model_rate_limited",
        )
    if OVERLONG.search(said):
        return ModelFailure(
            f"The prompt is too long. Lower the agent's token limits. ({said})",
            code="model_context_too_long",
        )
    if status == 404:
        return ModelFailure(
            f"{server} has no model '{model}' at that address (404): {said}",
            code="model_not_found",
        )
    code = "model_refused" if status in (400, 422) else "model_error"
    shown_status = f" ({status})" if status else ""
    return ModelFailure(
        f"{server} answered with an error{shown_status}: {said}", code=code
    )

"""Chooses the protocol in which a model's server is spoken to."""

from memoryhub.providers.chat.model import ChatModel
from memoryhub.providers.chat.openai_protocol import OpenAIModel
from memoryhub.providers.chat.quirks import Quirks


def model_at(
    base_url: str,
    name: str,
    api_key: str,
    *,
    is_capable: bool = True,
    connection: str = "",
    quirks: Quirks | None = None,
) -> ChatModel:
    """The model of that name at that address. Nothing is sent until it is called."""
    return OpenAIModel(
        name,
        base_url,
        api_key,
        is_capable=is_capable,
        connection=connection,
        quirks=quirks or Quirks(),
    )

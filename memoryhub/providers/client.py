"""Builds the OpenAI SDK's client, for chat and embedding servers alike."""

from functools import lru_cache
from typing import Any

CONNECT_SECONDS = 5


@lru_cache(maxsize=32)
def make_client(base_url: str, api_key: str, timeout: float) -> Any:
    # Imported here: it takes half a second, and the default install never needs it.
    import openai

    return openai.OpenAI(
        base_url=base_url,
        # Given no key, the SDK would send OPENAI_API_KEY to this address.
        api_key=api_key or "none",
        timeout=openai.Timeout(timeout, connect=CONNECT_SECONDS),
        max_retries=0,
    )

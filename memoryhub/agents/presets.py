"""Providers whose chat models speak OpenAI's protocol.

They name no model, since vendors retire them. The form offers the server's own list.
"""

from typing import NamedTuple


class Preset(NamedTuple):
    label: str
    base_url: str
    hint: str


PRESETS = {
    "openai": Preset(
        "OpenAI", "https://api.openai.com/v1", "Enter a key, then list the models."
    ),
    "azure": Preset(
        "Azure OpenAI",
        "https://YOUR-RESOURCE.openai.azure.com/openai/v1",
        "Put your resource's name in the address. The model is the name of your "
        "deployment.",
    ),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "Enter a workspace's key, then list the models.",
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "Enter a key from Google AI Studio, then list the models.",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "https://openrouter.ai/api/v1",
        "A model's name has the form vendor/model.",
    ),
    "ollama": Preset(
        "Ollama",
        "http://localhost:11434/v1",
        "A model that you have pulled. No key is needed. Ollama may cut a long prompt "
        "without saying so: set OLLAMA_CONTEXT_LENGTH above the agent's token budget.",
    ),
    "vllm": Preset(
        "vLLM",
        "http://localhost:8001/v1",
        "The model that it serves. Start vLLM with --port 8001, since both default "
        "to 8000. Memory tools also need its --enable-auto-tool-choice and "
        "--tool-call-parser.",
    ),
    "other": Preset(
        "Another compatible address",
        "",
        "The address is the part before /chat/completions.",
    ),
}

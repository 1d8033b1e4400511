"""Decides which of our own settings go with a call, and learns which are refused.

Stored reasoning counts as one, since it may have come from another provider's model.
So do the system and tool roles, which some chat templates lack.
"""

from collections.abc import Collection

from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures, roles
from memoryhub.providers.chat.model import REASONING_KEYS, ChatModel, Json, Messages

LONGEST_EFFORT = 20


def _reasoning_keys_in(messages: Messages) -> set[str]:
    holders = list(messages)
    for message in messages:
        holders += message.get("tool_calls") or []
    return {key for holder in holders for key in REASONING_KEYS if key in holder}


def _without(keys: set[str], holder: Json) -> Json:
    """A message, or one of its tool calls, without those keys."""
    kept = {key: value for key, value in holder.items() if key not in keys}
    if kept.get("tool_calls"):
        kept["tool_calls"] = [_without(keys, call) for call in kept["tool_calls"]]
    return kept


def rewritten(left_out: Collection[str], messages: Messages) -> Messages:
    """The prompt as it goes to a server that refuses those settings.

    Recorded prompts are read through this too, so a change here would alter them.
    """
    refused_keys = set(REASONING_KEYS).intersection(left_out)
    messages = [_without(refused_keys, message) for message in messages]
    refused_roles = roles.optional_in(messages).intersection(left_out)
    return roles.without(refused_roles, messages)


class Preferences:
    """The preferred settings of one call, through its tries."""

    def __init__(
        self, model: ChatModel, messages: Messages, options: Json, quirks: set[str]
    ) -> None:
        self._messages = messages
        self._model = model
        self._options = options
        self._wanted = {
            name: value
            for name, value in model.preferred.items()
            if name == "tools" or name not in options
        }
        self._optional = self._wanted.keys() | _reasoning_keys_in(messages)
        self._optional |= roles.optional_in(messages)
        self.left_out = {name for name in self._optional if self._quirk(name) in quirks}
        if roles.would_lose_system(model.name, messages):
            self.left_out.add(roles.SYSTEM)
        self._to_learn: set[str] = set()

    def _quirk(self, setting: str) -> str:
        # OpenAI's models refuse tools and a temperature only while they reason.
        effort = (self._wanted | self._options).get("reasoning_effort")
        if isinstance(effort, str) and effort.isalpha():
            return f"refuses {setting} at effort {effort[:LONGEST_EFFORT]}"
        return f"refuses {setting}"

    def next_try(self) -> tuple[Messages, Json]:
        """The messages and options to send."""
        wanted = self._wanted.items()
        ours = {name: value for name, value in wanted if name not in self.left_out}
        if "max_tokens" in self.left_out:
            # A limit is never dropped. OpenAI's newer models know it by this name.
            ours["max_completion_tokens"] = self._wanted["max_tokens"]
        if "tools" in ours:
            ours["tools"] = [*self._options.get("tools", []), *ours["tools"]]
        return rewritten(self.left_out, self._messages), self._options | ours

    def give_way(self, failure: ModelFailure) -> bool:
        """Leaves out the setting that was refused. False if none of ours was."""
        if isinstance(failure, failures.SettingRefused):
            setting, is_lasting = failure.setting, failure.is_lasting
        elif failure.code == failures.REFUSED:
            # Servers without structured output have too many ways of saying so.
            setting, is_lasting = "response_format", True
        else:
            return False
        if setting not in self._optional - self.left_out:
            return False
        if is_lasting and self._options.get(setting):
            # The caller's own would be refused again.
            return False
        self.left_out.add(setting)
        if is_lasting:
            self._to_learn.add(setting)
        return True

    def learn(self) -> None:
        """Records the refusals, which a try that succeeded has confirmed."""
        for setting in self._to_learn:
            self._model.quirks.add(self._model.digest, self._quirk(setting))

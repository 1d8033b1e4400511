"""Decides which of our own settings go with a call, and learns which are refused."""

from memoryhub.core.errors import ModelFailure
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.model import ChatModel, Json

LONGEST_EFFORT = 20


class Preferences:
    """The preferred settings of one call, through its tries."""

    def __init__(self, model: ChatModel, options: Json, quirks: set[str]) -> None:
        self._model = model
        self._options = options
        self._wanted = {
            name: value
            for name, value in model.preferred.items()
            if name == "tools" or name not in options
        }
        self.left_out = {name for name in self._wanted if self._quirk(name) in quirks}
        self._to_learn: set[str] = set()

    def _quirk(self, setting: str) -> str:
        # OpenAI's models refuse tools and a temperature only while they reason.
        effort = self._options.get("reasoning_effort")
        if isinstance(effort, str) and effort.isalpha():
            return f"refuses {setting} at effort {effort[:LONGEST_EFFORT]}"
        return f"refuses {setting}"

    def _in_use(self) -> Json:
        wanted = self._wanted.items()
        return {name: value for name, value in wanted if name not in self.left_out}

    def options(self) -> Json:
        """All that the next try sends, besides its messages."""
        ours = self._in_use()
        if "tools" in ours:
            ours["tools"] = [*self._options.get("tools", []), *ours["tools"]]
        return self._options | ours

    def give_way(self, failure: ModelFailure) -> bool:
        """Leaves out the setting that was refused. False if none of ours was."""
        if isinstance(failure, failures.SettingRefused):
            setting, is_lasting = failure.setting, failure.is_lasting
        elif failure.code == failures.REFUSED:
            # Servers without structured output have too many ways of saying so.
            setting, is_lasting = "response_format", True
        else:
            return False
        if setting not in self._in_use():
            return False
        if is_lasting and self._options.get(setting):
            # The caller's own tools would be refused again.
            return False
        self.left_out.add(setting)
        if is_lasting:
            self._to_learn.add(setting)
        return True

    def learn(self) -> None:
        """Records the refusals, which a try that succeeded has confirmed."""
        for setting in self._to_learn:
            self._model.quirks.add(self._model.digest, self._quirk(setting))

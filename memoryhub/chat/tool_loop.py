"""Asks a model for a reply, and runs the memory tools that it calls on the way."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Any

from memoryhub.chat import tools
from memoryhub.chat.prompt import Prompt
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.request import ChatRequest
from memoryhub.core.warnings import warn
from memoryhub.providers.chat.failures import ToolsRefused
from memoryhub.providers.chat.model import ChatModel, Completion, Streaming

MOST_TOOL_ROUNDS = 4
MOST_CALLS_A_ROUND = 20
TOOLS_REFUSED = "This model's server refused tools, so the reply was made without."

Tool = dict[str, Any]


@dataclass
class ToolLoop:
    """One reply's rounds with a model: ask, run the memory tools, and ask again."""

    request: ChatRequest
    model: ChatModel
    prompt: Prompt
    # None if the agent has memory off.
    recorder: Recorder | None
    stream: bool
    # The model's text from every round so far.
    said: str = ""
    # The memory tools that the next request offers.
    _offered: list[Tool] = field(default_factory=list)

    def run(self) -> Generator[str, None, Completion | None]:
        """Yields the text as it comes. Returns None if the model never answered."""
        self._offered = self._memory_tools()
        for round_number in range(MOST_TOOL_ROUNDS + 1):
            if round_number == MOST_TOOL_ROUNDS:
                self._offered = []
            completion = yield from self._ask()
            self.said += completion.text
            for_caller = self._calls_for_caller(completion)
            if for_caller or not completion.tool_calls:
                return replace(completion, text=self.said, tool_calls=for_caller)
            if not self._offered:
                break
            if self.stream:
                # Only a write tells the server that the caller has hung up.
                yield ""
            assert self.recorder is not None
            self.recorder.run_tools(completion.tool_calls[:MOST_CALLS_A_ROUND])
        return None

    def _callers_tool_names(self) -> set[str]:
        theirs = self.request.options.get("tools", [])
        return {tool.get("function", {}).get("name") for tool in theirs}

    def _calls_for_caller(self, completion: Completion) -> list[Tool]:
        theirs = self._callers_tool_names()
        calls = completion.tool_calls
        return [call for call in calls if call["function"]["name"] in theirs]

    def _memory_tools(self) -> list[Tool]:
        """The tools to offer. One of the caller's takes the place of its namesake."""
        if self.recorder is None or self.recorder.session.user is None:
            return []
        if not self.recorder.version.tools or not self.model.is_capable:
            return []
        # A caller who forces a tool means one of their own.
        if self.request.options.get("tool_choice", "auto") != "auto":
            return []
        theirs = self._callers_tool_names()
        ours = tools.definitions()
        return [tool for tool in ours if tool["function"]["name"] not in theirs]

    def _ask(self) -> Streaming:
        """Asks the model; and again, without memory tools, if those are refused."""
        try:
            return (yield from self._call())
        except ToolsRefused:
            if not self._offered:
                raise
        self._offered = []
        warn(TOOLS_REFUSED)
        return (yield from self._call())

    def _call(self) -> Streaming:
        options = dict(self.request.options)
        temperature = self.prompt.context.agent_version.temperature
        if temperature is not None:
            options.setdefault("temperature", temperature)
        if self._offered:
            options["tools"] = [*options.get("tools", []), *self._offered]
        if self.stream:
            return (yield from self.model.stream(self.prompt.messages, **options))
        return self.model.complete(self.prompt.messages, **options)

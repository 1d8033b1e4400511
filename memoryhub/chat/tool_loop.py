"""Asks a model for a reply, and runs the memory tools that it calls on the way."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from memoryhub.chat import tools
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.replies import tool_name
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import images
from memoryhub.core.errors import ModelFailure
from memoryhub.core.warnings import warn
from memoryhub.providers.chat import roles
from memoryhub.providers.chat.model import (
    REASONING_KEYS,
    ChatModel,
    Completion,
    Piece,
    Streaming,
    text_of,
)
from memoryhub.providers.chat.thoughts import BETWEEN_PARTS
from memoryhub.providers.chat.usage import add_usage

MOST_TOOL_ROUNDS = 4
MOST_CALLS_A_ROUND = 20
# The warning for each setting of ours that a reply had to do without.
LEFT_OUT = {
    "tools": "This model's server refused tools, so the reply was made without.",
    "temperature": (
        "This model's server refused the agent's temperature, so its own was used."
    ),
    roles.SYSTEM: (
        "This model would refuse or drop the system message, so that text was sent at "
        "the start of the user's first message."
    ),
    roles.TOOL: (
        "This model's server refused tool calls and results as messages, so they were "
        "sent as the assistant's and the user's text."
    ),
    **dict.fromkeys(
        REASONING_KEYS,
        "This model's server refused the reasoning that was stored with earlier tool "
        "calls, so the prompt was sent without.",
    ),
}
NOT_RUN = "The model called a memory tool that it wasn't offered, which was not run."

Tool = dict[str, Any]


@dataclass
class ToolLoop:
    """One reply's rounds with a model: ask, run the memory tools, and ask again.

    The tokens of every round are added up in the prompt's context.
    """

    request: ChatRequest
    model: ChatModel
    prompt: Prompt
    # None if the agent has memory off.
    recorder: Recorder | None
    stream: bool
    # The text that the caller was streamed, over all rounds.
    shown: str = ""
    # Calls of memory tools that came in one answer with calls of the caller's.
    calls_to_run: list[Tool] = field(default_factory=list)
    # The memory tools that the next request offers.
    _offered: list[Tool] = field(default_factory=list)

    def run(self) -> Generator[Piece, None, Completion | None]:
        """Yields the answer as it comes. Returns None if the model never answered."""
        self._offered = self._memory_tools()
        for round_number in range(MOST_TOOL_ROUNDS + 1):
            if round_number == MOST_TOOL_ROUNDS:
                self._offered = []
            completion = yield from self._ask()
            calls = completion.tool_calls
            theirs = [call for call in calls if self._is_callers(call)]
            if theirs or not calls:
                return self._last_answer(completion, theirs)
            if not self._offered:
                break
            if self.stream:
                # Only a write tells the server that the caller has hung up.
                yield ""
            assert self.recorder is not None
            some = replace(completion, tool_calls=calls[:MOST_CALLS_A_ROUND])
            self.recorder.run_tools(some)
        return None

    def _last_answer(self, completion: Completion, theirs: list[Tool]) -> Completion:
        """Keeps our calls beside the caller's, since the model signed them as one."""
        calls = completion.tool_calls
        ours = [call for call in calls if call not in theirs]
        if self._offered:
            self.calls_to_run = ours[:MOST_CALLS_A_ROUND]
        elif ours:
            warn(NOT_RUN)
        kept = [call for call in calls if call in theirs or call in self.calls_to_run]
        if kept and "extra_content" in calls[0]:
            kept[0].setdefault("extra_content", calls[0]["extra_content"])
        return replace(completion, tool_calls=kept)

    def _is_callers(self, call: Tool) -> bool:
        """A caller who has tools also gets a call of one that nobody has."""
        theirs = self.request.tool_names
        name = tool_name(call)
        return name in theirs or (bool(theirs) and name not in tools.TOOLS)

    def _memory_tools(self) -> list[Tool]:
        """The tools to offer. One of the caller's takes the place of its namesake."""
        if self.recorder is None or self.recorder.session.user is None:
            return []
        if not self.recorder.version.tools or not self.model.is_capable:
            return []
        # A caller who forces a tool means one of their own.
        if self.request.options.get("tool_choice", "auto") != "auto":
            return []
        theirs = self.request.tool_names
        ours = tools.definitions(self.recorder.version.remember)
        return [tool for tool in ours if tool_name(tool) not in theirs]

    def _ask(self) -> Streaming:
        context = self.prompt.context
        try:
            completion = yield from self._call()
        except ModelFailure as failure:
            context.usage = add_usage(context.usage, failure.usage)
            context.left_out = sorted(failure.left_out)
            raise
        context.usage = add_usage(context.usage, completion.usage)
        context.left_out = sorted(completion.left_out)
        for setting, warning in LEFT_OUT.items():
            if setting in completion.left_out:
                warn(warning)
        if "tools" in completion.left_out:
            self._offered = []
        return completion

    def _call(self) -> Streaming:
        model = self.model.preferring(**self.request.preferences)
        temperature = self.prompt.context.agent_version.temperature
        if temperature is not None:
            model = model.preferring(temperature=temperature)
        if self._offered:
            model = model.preferring(tools=self._offered)
        messages = images.filled(self.prompt.context.session_id, self.prompt.shaped)
        options = self.request.options
        if self.stream:
            return (yield from self.show(model.stream(messages, **options)))
        return model.complete(messages, **options)

    def show(self, pieces: Streaming) -> Streaming:
        """Passes on one round, whose text begins a paragraph after an earlier one's."""
        needs_break = bool(self.shown)
        with closing(pieces):
            while True:
                try:
                    piece = next(pieces)
                except StopIteration as end:
                    return end.value
                text = text_of(piece)
                if text and needs_break:
                    needs_break = False
                    self.shown += BETWEEN_PARTS
                    yield BETWEEN_PARTS
                self.shown += text
                yield piece

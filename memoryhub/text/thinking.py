"""Tells a model's thinking, between `<think>` tags, from its reply.

A chat template may supply the opening tag, so that only the closing one is in the
text, and a model that runs out of tokens never closes it. A tag that is in code, in
quotes or in the middle of a sentence is only being talked about, and stays.
"""

import re
from typing import NamedTuple

# The keys of an assistant's message that must go back to the model with its tool calls.
REASONING_KEYS = (
    "reasoning_content",
    "reasoning",
    "reasoning_details",
    "extra_content",
)
OPENING = "<think>"
CLOSING = "</think>"
TAG = re.compile(f"({OPENING}|{CLOSING})")
# How the text before a tag ends, if the tag is a word of a sentence or is quoted.
BEFORE_A_MENTION = re.compile(r"""(?:[\w,] |(?:^|[\s:,\[{])["'“‘(])\Z""")
LOOK_BACK = 3


class Part(NamedTuple):
    text: str
    is_thinking: bool


def _unfinished_tag(text: str) -> str:
    """The end of the text, if it may be the start of a tag."""
    start = text.rfind("<", -len(CLOSING))
    if start < 0:
        return ""
    end = text[start:]
    if end in (OPENING, CLOSING):
        return ""
    if OPENING.startswith(end) or CLOSING.startswith(end):
        return end
    return ""


class Splitter:
    """Takes text in pieces of any size, and ends with the same `reply` for all."""

    def __init__(self) -> None:
        # True once a closing tag has shown that all before it was thinking.
        self.began_inside = False
        self.has_thought = False
        self._reply: list[str] = []
        self._thinking: list[str] = []
        self._is_inside = False
        self._has_seen_tag = False
        self._is_in_code = False
        self._recent = ""
        self._held = ""
        # White space that opens the reply. It goes if it is next to thinking.
        self._indent = ""

    @property
    def reply(self) -> str:
        return "".join(self._reply)

    @property
    def thinking(self) -> str:
        return "".join(self._thinking).strip()

    def feed(self, piece: str) -> list[Part]:
        """What can be passed on now. A part that may be half a tag is held back."""
        text = self._held + piece
        self._held = _unfinished_tag(text)
        parts = []
        for token in TAG.split(text.removesuffix(self._held)):
            if token in (OPENING, CLOSING) and self._takes_effect(token):
                continue
            parts.append(self._add(token))
        return [part for part in parts if part.text]

    def finish(self) -> list[Part]:
        part = self._add(self._held)
        self._held = ""
        if part.text:
            return [part]
        return []

    def _takes_effect(self, tag: str) -> bool:
        """Acts on the tag, unless it is only text."""
        is_first = not self._has_seen_tag
        self._has_seen_tag = True
        if self._is_inside:
            self._is_inside = tag == OPENING
            return True
        if self._is_in_code or BEFORE_A_MENTION.search(self._recent):
            return False
        if tag == OPENING:
            self._is_inside = True
        elif is_first:
            self.began_inside = True
            self._thinking, self._reply, self._recent = self._reply, [], ""
        else:
            return False
        self.has_thought = True
        return True

    def _add(self, text: str) -> Part:
        if self._is_inside:
            self._thinking.append(text)
            return Part(text, is_thinking=True)
        if not self._reply:
            if not text.strip():
                self._indent += text
                return Part("", is_thinking=False)
            text = self._indent + text
            if self.has_thought:
                text = text.lstrip()
        self._reply.append(text)
        self._recent = (self._recent + text)[-LOOK_BACK:]
        if text.count("`") % 2:
            self._is_in_code = not self._is_in_code
        return Part(text, is_thinking=False)


def without_thinking(text: str) -> str:
    if "think>" not in text:
        return text
    splitter = Splitter()
    splitter.feed(text)
    splitter.finish()
    return splitter.reply

"""The thumbs in ChatGPT's export, which lie in a file beside its conversations."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from memoryhub.text.repair import repair
from memoryhub.transfer.formats.ratings import thumbs
from memoryhub.transfer.records import Conversation, Json, Note
from memoryhub.transfer.sources.files import RatingsFile
from memoryhub.transfer.sources.json_stream import LARGEST_RECORD

DAMAGED = "The zip's message_feedback.json can't be read, so its ratings are left out."
ABANDONED = "Ratings of replies that were regenerated are left out with those replies."


def _comment(content: Any) -> Any:
    """`content` is an object with the user's `text`, or the JSON of one."""
    with suppress(ValueError, TypeError, RecursionError):
        content = json.loads(content)
    return repair(content.get("text")) if isinstance(content, dict) else None


class ChatGptRatings:
    def __init__(self) -> None:
        self._by_conversation: dict[str, list[Json]] = defaultdict(list)

    def read(self, file: RatingsFile) -> Iterator[Note]:
        try:
            with file.open_bytes() as stream:
                for entry in json.loads(stream.read(LARGEST_RECORD)):
                    self._by_conversation[str(entry["conversation_id"])].append(entry)
        except (ValueError, TypeError, KeyError, RecursionError):
            self._by_conversation.clear()
            yield Note(DAMAGED)

    def add_to(self, conversation: Conversation) -> Iterator[Note]:
        entries = self._by_conversation.get(str(conversation.source_id))
        if not entries or conversation.format != "ChatGPT":
            return
        turns = {turn.source_id: turn for turn in conversation.turns}
        for entry in entries:
            rating = thumbs(entry.get("rating"), _comment(entry.get("content")))
            turn = turns.get(str(entry.get("message_id") or entry.get("id")))
            if turn:
                turn.rating = rating
            elif entry.get("message_id"):
                yield Note(ABANDONED)
            elif rating and turns:
                # Newer exports may name only the conversation.
                last = next(reversed(turns.values()))
                last.conversation_ratings.append(rating)

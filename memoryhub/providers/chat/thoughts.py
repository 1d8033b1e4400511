"""Takes `<think>` blocks out of an answer, whole or as it streams."""

from dataclasses import replace

from memoryhub.providers.chat.model import Completion, Delta, Piece
from memoryhub.text.thinking import Part, Splitter

BETWEEN_PARTS = "\n\n"


def apart(completion: Completion, *, begins_thinking: bool) -> tuple[Completion, bool]:
    """The answer without thinking in its text, and whether it began inside a block.

    `begins_thinking` says whether this model's answers did so far.
    """
    splitter = Splitter()
    splitter.feed(completion.text)
    splitter.finish()
    reply, thinking = splitter.reply, splitter.thinking
    began_inside = splitter.began_inside
    ran_out = completion.finish_reason == "length"
    if begins_thinking and ran_out and not splitter.has_thought:
        reply, thinking, began_inside = "", reply.strip(), True
    thinking = completion.thinking + thinking
    return replace(completion, text=reply, thinking=thinking), began_inside


class Sorter:
    """Passes on a stream's thinking as `reasoning_content`, and the rest as it is.

    Thinking whose opening tag came from the template looks like a reply until it ends.
    So for a model that is known to begin that way, text is held until then.
    """

    def __init__(self, *, begins_thinking: bool) -> None:
        self._splitter = Splitter()
        self._is_holding = begins_thinking
        self._has_shown_text = False

    def sort(self, piece: Piece) -> list[Piece]:
        if isinstance(piece, str):
            return self._sort_text(piece)
        fields = dict(piece.fields)
        pieces = self._sort_text(fields.pop("content", ""))
        if len(pieces) == 1 and isinstance(pieces[0], str):
            return [Delta(fields | {"content": pieces[0]}, piece.logprobs)]
        if fields or piece.logprobs:
            pieces.insert(0, Delta(fields, piece.logprobs))
        return pieces

    def finish(self, completion: Completion) -> list[Piece]:
        """What was held back, given the answer as `apart` made it."""
        if self._is_holding:
            return _whole(completion.thinking, completion.text)
        return [_piece(part) for part in self._splitter.finish()]

    def _sort_text(self, text: str) -> list[Piece]:
        splitter = self._splitter
        began_inside = splitter.began_inside
        parts = splitter.feed(text)
        if self._is_holding:
            if not splitter.has_thought:
                return []
            self._is_holding = False
            return _whole(splitter.thinking, splitter.reply)
        if splitter.began_inside and not began_inside:
            pieces = _whole(splitter.thinking, splitter.reply)
            if self._has_shown_text:
                # Too late to take it back, but the reply needn't run on from it.
                pieces.insert(0, BETWEEN_PARTS)
            return pieces
        if any(not part.is_thinking for part in parts):
            self._has_shown_text = True
        return [_piece(part) for part in parts]


def _piece(part: Part) -> Piece:
    if part.is_thinking:
        return Delta({"reasoning_content": part.text})
    return part.text


def _whole(thinking: str, reply: str) -> list[Piece]:
    parts = [Part(thinking, is_thinking=True), Part(reply, is_thinking=False)]
    return [_piece(part) for part in parts if part.text]

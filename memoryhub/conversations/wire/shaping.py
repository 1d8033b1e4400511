"""Shapes a prompt so that the strictest server accepts it, whatever the window holds.

That is one system message, and then the user and the assistant by turns, the user
first. Tool calls, each followed by its results, stand between a question and its reply.

`arrange` makes the pieces, and `join` makes messages of them. The pieces are what is
recorded: each comes from one message of the transcript, so it can be scrubbed with it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from memoryhub.conversations.wire.call_ids import with_usable_ids
from memoryhub.conversations.wire.chat_form import (
    Json,
    in_chat_form,
    is_thinking,
    parts_of,
    text_part,
    valid_name,
)
from memoryhub.conversations.wire.exchanges import Turn, exchanges
from memoryhub.text.quoting import quote
from memoryhub.text.tokens import content_text

# The seq of a piece that stands in where the transcript has no message.
FILLER = 0
NO_QUESTION = "(Go on.)"
NO_REPLY = "(No reply was given.)"
MOVED_IMAGE = "[An image, shown with the user's message.]"
SEPARATOR = "\n\n"
ROLES = {"developer": "system"}

MISTRAL = re.compile("[sx]tral", re.IGNORECASE)
GEMMA_BEFORE_4 = re.compile(r"gemma[-_]?[23](?![0-9])", re.IGNORECASE)


@dataclass(frozen=True)
class Demands:
    """What one family of models demands, and would do harm if all were given it."""

    # Call ids of nine letters and digits.
    short_ids: bool = False
    # No `name` or reasoning beside a message's content.
    bare_messages: bool = False
    # No tool calls among the earlier turns.
    calls_as_text: bool = False
    # The tools that the request defines, whose calls must bear the very same names.
    tools: frozenset[str] = frozenset()

    @classmethod
    def of(cls, model_name: str) -> "Demands":
        if MISTRAL.search(model_name):
            return cls(short_ids=True, bare_messages=True)
        return cls(calls_as_text=bool(GEMMA_BEFORE_4.search(model_name)))


def depends_on_model(window: Iterable[Turn]) -> bool:
    """Whether any `Demands` would change the window's prompt."""
    return any(turn.role == "tool" or "name" in turn.message for turn in window)


def arrange(
    window: Iterable[Turn], demands: Demands, *, awaits_reply: bool = False
) -> list[Turn]:
    """The pieces of a prompt, instructions first.

    With `awaits_reply`, they end with something for the model to answer.
    """
    pieces = _images_with_the_user(_plain_pieces(window, demands))
    instructions = {
        piece.message["content"]: piece for piece in pieces if piece.role == "system"
    }
    spoken = [piece for piece in pieces if piece.role != "system"]
    if demands.calls_as_text:
        spoken = _earlier_calls_as_text(spoken)
    spoken = _by_turns(_with_speakers(spoken, demands))
    if awaits_reply and (not spoken or spoken[-1].role == "assistant"):
        spoken.append(_filler("user", NO_QUESTION))
    return [*instructions.values(), *with_usable_ids(spoken, short=demands.short_ids)]


def extend(pieces: list[Turn], tool_round: list[Turn], demands: Demands) -> list[Turn]:
    """Arranged pieces, followed by a message's calls and their results."""
    longer = pieces + _plain_pieces(tool_round, demands)
    return with_usable_ids(longer, short=demands.short_ids)


def join(pieces: Iterable[Json]) -> list[Json]:
    """Makes one message of each run of pieces that have the same role.

    Recorded prompts are read through this too, so a change here would alter them.
    """
    messages: list[Json] = []
    for piece in pieces:
        if messages and piece["role"] == messages[-1]["role"] != "tool":
            earlier = messages.pop()
            content = _joined(earlier["content"], piece["content"])
            piece = earlier | piece | {"content": content}
        messages.append(piece)
    return messages


def _joined(
    first: str | list[Json] | None, second: str | list[Json] | None
) -> str | list[Json]:
    if isinstance(first, list) or isinstance(second, list):
        return parts_of(first) + parts_of(second)
    return SEPARATOR.join(filter(None, [first, second]))


def _filler(role: str, text: str) -> Turn:
    return Turn(FILLER, {"role": role, "content": text})


def _changed(piece: Turn, **fields: object) -> Turn:
    return replace(piece, message=piece.message | fields)


def _plain_pieces(window: Iterable[Turn], demands: Demands) -> list[Turn]:
    groups = exchanges(window)
    pieces = [_plain_piece(turn, demands) for group in groups for turn in group]
    return [
        piece
        for piece in pieces
        if piece.role == "tool"
        or any(map(piece.message.get, ("content", "tool_calls")))
    ]


def _plain_piece(turn: Turn, demands: Demands) -> Turn:
    given = turn.message
    if turn.role == "assistant" and isinstance(given.get("content"), list):
        said = [part for part in given["content"] if not is_thinking(part)]
        given = given | {"content": said}
    message = in_chat_form(
        given, keeps_attachments=keeps_attachments(turn), tools=demands.tools
    )
    if demands.bare_messages:
        keys = ("role", "content", "tool_calls")
        message = {key: message[key] for key in keys if key in message}
    message["role"] = ROLES.get(turn.role, turn.role)
    if turn.role == "tool":
        message["tool_call_id"] = turn.answered_id
        if name := valid_name(given.get("name")):
            message["name"] = name
    elif given.get("name") and message["role"] != "system":
        message["name"] = given["name"]
    return replace(turn, message=message)


def keeps_attachments(turn: Turn) -> bool:
    """A caller who sends sound or a file has chosen a model that takes it.

    A stored one might be refused on every later turn, so a note stands for it.
    """
    return turn.is_sent and turn.role == "user"


def _images_with_the_user(pieces: list[Turn]) -> list[Turn]:
    """Only a user's message may have parts, so other images go to the one before."""
    arranged: list[Turn] = []
    after_user = 0
    for piece in pieces:
        content = piece.message["content"]
        if piece.role == "user":
            after_user = len(arranged) + 1
        elif isinstance(content, list):
            images = [part for part in content if part["type"] == "image_url"]
            if images:
                label = text_part(f"[From a {piece.role} message:]")
                moved = {"role": "user", "content": [label, *images]}
                arranged.insert(after_user, Turn(piece.seq, moved))
                after_user += 1
            text = "\n".join(part.get("text", MOVED_IMAGE) for part in content)
            piece = _changed(piece, content=text)
        if "tool_calls" in piece.message and not piece.message["content"]:
            piece = _changed(piece, content=None)
        arranged.append(piece)
    return arranged


def _earlier_calls_as_text(spoken: list[Turn]) -> list[Turn]:
    """A loop that awaits its reply stays: a server that made its calls takes them."""
    newest = len(spoken)
    if spoken and spoken[-1].role == "tool":
        roles = enumerate(piece.role for piece in spoken)
        newest = max((index for index, role in roles if role == "user"), default=0)
    return [*map(_as_text, spoken[:newest]), *spoken[newest:]]


def _as_text(piece: Turn) -> Turn:
    text = content_text(piece.message["content"])
    if piece.role == "tool":
        lines = [f"[The tool answered: {quote(text)}]"]
    elif "tool_calls" in piece.message:
        lines = [text] if text else []
        for call in piece.message["tool_calls"]:
            name, arguments = call[call["type"]].values()
            lines.append(f"[Called the tool {name}: {arguments}]")
    else:
        return piece
    return replace(piece, message={"role": "assistant", "content": "\n".join(lines)})


def _with_speakers(spoken: list[Turn], demands: Demands) -> list[Turn]:
    """Keeps `name` where it can be sent, and otherwise writes it before the text."""
    pieces = []
    for role, grouped in groupby(spoken, key=lambda piece: piece.role):
        run = list(grouped)
        names = {piece.message.get("name") for piece in run}
        name = valid_name(run[0].message.get("name"))
        if role == "tool" or names == {None}:
            pieces += run
        elif len(names) == 1 and name and not demands.bare_messages:
            pieces += [_changed(piece, name=name) for piece in run]
        else:
            pieces += map(_name_in_text, run)
    return pieces


def _name_in_text(piece: Turn) -> Turn:
    message = dict(piece.message)
    name = message.pop("name", None)
    if name and isinstance(message["content"], list):
        message["content"] = [text_part(f"{name}:"), *message["content"]]
    elif name and message["content"]:
        message["content"] = f"{name}: {message['content']}"
    return replace(piece, message=message)


def _by_turns(spoken: list[Turn]) -> list[Turn]:
    """Fills in the question before a greeting, and the reply after a tool's result."""
    pieces: list[Turn] = []
    for piece in spoken:
        if not pieces and piece.role != "user":
            pieces.append(_filler("user", NO_QUESTION))
        elif pieces and piece.role == "user" and pieces[-1].role == "tool":
            pieces.append(_filler("assistant", NO_REPLY))
        pieces.append(piece)
    return pieces

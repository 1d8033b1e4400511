"""The turns before a question in the recall tester, written one to a line."""

from memoryhub.conversations.models import Context
from memoryhub.conversations.window import Turn
from memoryhub.conversations.wire.shaping import FILLER
from memoryhub.recall.queries.following import MOST_TURNS, TURN_LENGTH
from memoryhub.text.masking import hide_secrets
from memoryhub.text.tokens import content_text

AGENT = "agent:"


def as_turns(lines: str, question: str) -> list[Turn]:
    """The lines, and then the question. With no lines there is no conversation."""
    messages = []
    for line in filter(None, map(str.strip, lines.splitlines())):
        if line.lower().startswith(AGENT):
            messages.append(
                {"role": "assistant", "content": line[len(AGENT) :].strip()}
            )
        else:
            messages.append({"role": "user", "content": line})
    if messages:
        messages.append({"role": "user", "content": question})
    return [Turn(seq, message) for seq, message in enumerate(messages, start=1)]


def _ends_of(text: str) -> str:
    """A query reads only the opening and the end of a long turn."""
    if len(text) <= TURN_LENGTH:
        return text
    half = TURN_LENGTH // 2
    return f"{text[:half]} … {text[-half:]}"


def as_lines(context: Context) -> str:
    """The turns before a prompt's question, if its query leaned on them."""
    if not (context.searched or {}).get("turns"):
        return ""
    lines = []
    for seq, message in context.window:
        if seq == context.question_seq:
            break
        text = " ".join(hide_secrets(content_text(message.get("content"))).split())
        if seq == FILLER or not text:
            continue
        if message["role"] == "user":
            lines.append(_ends_of(text))
        elif message["role"] == "assistant":
            lines.append(f"{AGENT} {_ends_of(text)}")
    return "\n".join(lines[-MOST_TURNS:])

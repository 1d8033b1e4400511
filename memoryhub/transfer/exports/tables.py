"""Conversations as OpenAI JSON Lines and as CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.core.database import in_order
from memoryhub.core.errors import Invalid

CONTENT_TYPES = {
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
}
FORMULA = re.compile(r"'*(?:\s*[=+\-@＝＋－＠]|[\t\r\n])")
COLUMNS = (
    "session_id",
    "user_id",
    "agent",
    "seq",
    "created_at",
    "role",
    "name",
    "content",
    "tool_calls",
    "tool_call_id",
)


def guarded(cell: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show the cell and not run it."""
    if isinstance(cell, str) and FORMULA.match(cell):
        return f"'{cell}"
    return cell


def unguarded(cell: str) -> str:
    if cell.startswith("'") and FORMULA.match(cell):
        return cell[1:]
    return cell


def csv_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    # Without the mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        # All quoted, or a locale that splits on semicolons may find a formula inside.
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(guarded, row))
        yield line.getvalue()


Transcript = tuple[Session, Iterator[Message]]


def _transcripts(
    sessions: QuerySet[Session], with_prompts: bool
) -> Iterator[Transcript]:
    wanted = sessions.exclude(user__erasing=True).select_related("user", "agent")
    for session in in_order(wanted):
        messages = session.messages.filter(replaced=False)
        if not with_prompts:
            messages = messages.exclude(role__in=INSTRUCTION_ROLES)
        yield session, in_order(messages, "seq")


def _cells(transcripts: Iterable[Transcript]) -> Iterator[Iterable[Any]]:
    yield COLUMNS
    for session, messages in transcripts:
        for message in messages:
            calls = message.tool_calls
            yield [
                session.external_id,
                session.user.external_id if session.user else "",
                session.agent.name,
                message.seq,
                message.sent_at.isoformat(),
                message.role,
                message.body.get("name"),
                message.text,
                json.dumps(calls, ensure_ascii=False) if calls else "",
                message.body.get("tool_call_id"),
            ]


def _json_lines(transcripts: Iterable[Transcript]) -> Iterator[str]:
    for session, messages in transcripts:
        record = {
            "session_id": session.external_id,
            "user_id": session.user.external_id if session.user else None,
            "messages": [message.as_sent() for message in messages],
        }
        yield json.dumps(record) + "\n"


def export_conversations(
    actor: Actor, sessions: QuerySet[Session], kind: str, *, with_prompts: bool = True
) -> Iterator[str]:
    """Leaves out turns that a client replaced: these formats can't mark them."""
    actor.require(Permission.EXPORT)
    if kind not in ("jsonl", "csv"):
        raise Invalid("format must be jsonl or csv.", field="format")
    users = EndUser.objects.filter(pk__in=sessions.values("user")).only("external_id")
    audit.record(
        actor, "session.export", shown=users, sessions=sessions.count(), format=[kind]
    )
    transcripts = _transcripts(sessions, with_prompts)
    if kind == "jsonl":
        return _json_lines(transcripts)
    return csv_lines(_cells(transcripts))

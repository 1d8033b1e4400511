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
from memoryhub.conversations.models import Message, Session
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
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def csv_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    # Without the mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        # All quoted, so that a locale that splits on semicolons finds no formula inside a cell.
        csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(guarded, row))
        yield line.getvalue()


def _said(session: Session) -> Iterator[Message]:
    return in_order(session.messages.filter(replaced=False), "seq")


def _cells(sessions: Iterable[Session]) -> Iterator[Iterable[Any]]:
    yield COLUMNS
    for session in sessions:
        owner = [
            session.external_id,
            session.user.external_id if session.user else "",
            session.agent.name,
        ]
        for message in _said(session):
            calls = (
                json.dumps(message.tool_calls, ensure_ascii=False)
                if message.tool_calls
                else ""
            )
            said = [
                message.role,
                message.body.get("name"),
                message.text,
                calls,
                message.body.get("tool_call_id"),
            ]
            yield [*owner, message.seq, message.created_at.isoformat(), *said]


def _json_lines(sessions: Iterable[Session]) -> Iterator[str]:
    for session in sessions:
        owner = {
            "session_id": session.external_id,
            "user_id": session.user.external_id if session.user else None,
        }
        yield (
            json.dumps(
                owner | {"messages": [message.as_sent() for message in _said(session)]}
            )
            + "\n"
        )


def export_conversations(
    actor: Actor, sessions: QuerySet[Session], kind: str
) -> Iterator[str]:
    """Turns that a client replaced are left out: these formats have no way to mark them."""
    actor.require(Permission.EXPORT)
    if kind not in ("jsonl", "csv"):
        raise Invalid("format must be jsonl or csv.", field="format")
    users = EndUser.objects.filter(pk__in=sessions.values("user")).only("external_id")
    audit.record(
        actor, "session.export", shown=users, sessions=sessions.count(), format=[kind]
    )
    rows = in_order(
        sessions.exclude(user__erasing=True).select_related("user", "agent")
    )
    return _json_lines(rows) if kind == "jsonl" else csv_lines(_cells(rows))

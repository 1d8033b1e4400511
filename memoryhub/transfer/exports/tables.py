"""Conversations as OpenAI JSON Lines and as CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.browsing.outcomes import Outcome, outcomes_of
from memoryhub.conversations.models import INSTRUCTION_ROLES, Feedback, Message, Session
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import Invalid
from memoryhub.grading.models import Grade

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
    "reply_rating",
    "reply_comment",
)
# These describe the conversation, and are the same in each of its rows.
OUTCOME_COLUMNS = (
    "version",
    "rating",
    "rating_comment",
    "signals",
    "verdict",
    "grade_comment",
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


@dataclass(frozen=True)
class Transcript:
    session: Session
    messages: Iterator[Message]
    outcome: Outcome
    grade: Grade | None

    @property
    def version(self) -> int | None:
        version = self.session.agent_version
        return version.number if version else None

    def ratings(self) -> dict[int | None, Feedback]:
        """By the reply's primary key. The conversation's own is under None."""
        return {given.message_id: given for given in self.session.feedback.all()}


def _transcripts(
    sessions: QuerySet[Session], with_prompts: bool, with_grades: bool
) -> Iterator[Transcript]:
    wanted = sessions.exclude(user__erasing=True)
    wanted = wanted.select_related("user", "agent", "agent_version")
    for batch in batches(in_order(wanted), 200):
        outcomes = outcomes_of(batch)
        for session in batch:
            messages = session.messages.filter(replaced=False)
            if not with_prompts:
                messages = messages.exclude(role__in=INSTRUCTION_ROLES)
            outcome = outcomes[session.pk]
            grade = outcome.grade if with_grades else None
            yield Transcript(session, in_order(messages, "seq"), outcome, grade)


def _outcome_cells(transcript: Transcript) -> list[Any]:
    own, grade = transcript.ratings().get(None), transcript.grade
    return [
        transcript.version,
        transcript.outcome.rating,
        own and own.comment,
        " ".join(transcript.outcome.signals),
        grade and grade.verdict,
        grade and grade.comment,
    ]


def _cells(transcripts: Iterable[Transcript]) -> Iterator[Iterable[Any]]:
    yield (*COLUMNS, *OUTCOME_COLUMNS)
    for transcript in transcripts:
        session, ratings = transcript.session, transcript.ratings()
        outcome_cells = _outcome_cells(transcript)
        for message in transcript.messages:
            calls, rated = message.tool_calls, ratings.get(message.pk)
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
                rated and rated.rating,
                rated and rated.comment,
                *outcome_cells,
            ]


def _grade_record(grade: Grade | None) -> dict[str, Any] | None:
    if grade is None:
        return None
    return {"verdict": grade.verdict, "comment": grade.comment, "missed": grade.missed}


def _json_lines(transcripts: Iterable[Transcript]) -> Iterator[str]:
    for transcript in transcripts:
        session, messages = transcript.session, list(transcript.messages)
        positions: dict[int | None, int | None] = {None: None}
        positions |= {message.pk: at for at, message in enumerate(messages)}
        record = {
            "session_id": session.external_id,
            "user_id": session.user.external_id if session.user else None,
            "agent": session.agent.name,
            "version": transcript.version,
            "rating": transcript.outcome.rating,
            "ratings": [
                {"index": positions[pk], "rating": one.rating, "comment": one.comment}
                for pk, one in transcript.ratings().items()
                if pk in positions
            ],
            "signals": transcript.outcome.signals,
            "grade": _grade_record(transcript.grade),
            "messages": [message.as_sent() for message in messages],
        }
        yield json.dumps(record) + "\n"


def export_conversations(
    actor: Actor,
    sessions: QuerySet[Session],
    kind: str,
    *,
    with_prompts: bool = True,
    with_grades: bool = True,
) -> Iterator[str]:
    """Leaves out turns that a client replaced: these formats can't mark them."""
    actor.require(Permission.EXPORT)
    if kind not in ("jsonl", "csv"):
        raise Invalid("format must be jsonl or csv.", field="format")
    users = EndUser.objects.filter(pk__in=sessions.values("user")).only("external_id")
    audit.record(
        actor, "session.export", shown=users, sessions=sessions.count(), format=[kind]
    )
    transcripts = _transcripts(sessions, with_prompts, with_grades)
    if kind == "jsonl":
        return _json_lines(transcripts)
    return csv_lines(_cells(transcripts))

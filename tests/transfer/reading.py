"""Makes files to import, and reads back what an import stored."""

import io
import json
import zipfile

from memoryhub.conversations.models import Session


def table(*rows):
    return "\n".join(rows) + "\n"


def lines(*values):
    return table(*map(json.dumps, values))


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def only_transcript(api):
    (session,) = api.all("sessions")
    return api.transcript(session["session_id"])


def stored():
    """Each session's user and texts, oldest session first."""
    return [
        (
            session.user.external_id if session.user else None,
            [message.text for message in session.messages.order_by("seq")],
        )
        for session in Session.objects.order_by("pk")
    ]


def added(report):
    return report.sessions, report.messages, report.memories

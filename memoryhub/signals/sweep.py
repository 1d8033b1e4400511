"""Checks the sessions that are due: new messages first, and then the older ones."""

import time
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from memoryhub.conversations.models import Context, Session
from memoryhub.core import pacing
from memoryhub.signals.checking import check_stretch, is_due
from memoryhub.stores import presence

BATCH = 50
# After this much work, requests get their turn.
WORK_SECONDS = 0.05
# A new message has been checked by then, even on a busy server.
USUAL_DELAY = timedelta(minutes=5)


def _due_sessions() -> list[Session]:
    sessions = Session.objects.select_related("user").exclude(user__erasing=True)
    unchecked = sessions.filter(checked_seq__lt=F("last_seq"))
    overdue = sessions.filter(reply_due_at__lte=timezone.now())
    # Apart, so that each reads its own small index.
    due = [*unchecked.order_by("-last_message_at")[:BATCH], *overdue[:BATCH]]
    return list(dict.fromkeys(due))


def check_batch() -> bool:
    """Takes one step in each of some due sessions. Returns whether there is more."""
    due = _due_sessions()
    checked = []
    started = time.monotonic()
    for session in due:
        if check_stretch(session):
            checked.append(session)
        worked = time.monotonic() - started
        if worked >= WORK_SECONDS:
            pacing.rest_after(worked)
            started = time.monotonic()
    if len(due) >= BATCH:
        return bool(checked)
    return any(is_due(session) for session in checked)


def _check_beside_import() -> None:
    """Checks the conversations that are going on, and leaves the backlog for later."""
    # Chat records its prompts, and an import doesn't.
    prompts = Context.objects.order_by("-pk").values_list("session", flat=True)
    live = set(prompts[: 2 * BATCH])
    sessions = Session.objects.select_related("user").exclude(user__erasing=True)
    for session in sessions.filter(pk__in=live):
        if is_due(session):
            check_stretch(session)


def check_all() -> None:
    while not presence.is_anyone_importing():
        if not check_batch():
            return
    _check_beside_import()


def has_backlog(project_pk: int) -> bool:
    """Whether older conversations still wait, as after an upgrade or a restore."""
    unchecked = Session.objects.filter(
        checked_seq__lt=F("last_seq"), last_message_at__lt=timezone.now() - USUAL_DELAY
    )
    # "+ 0" keeps the planner on the index of unchecked sessions, off the project's.
    ours = unchecked.alias(owner=F("project") + 0).filter(owner=project_pk)
    return ours.exclude(user__erasing=True).exists()

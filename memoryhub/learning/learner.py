"""Takes each user's message through extraction, once. Its row says how far it got."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from memoryhub.agents.versions import REMEMBER_WITHOUT_MODEL, remember_warning
from memoryhub.conversations.models import Message, Session
from memoryhub.core.database import in_order
from memoryhub.core.errors import Gone
from memoryhub.core.health import tolerate
from memoryhub.core.querying.prepared import Prepared
from memoryhub.core.queue import Job, enqueue
from memoryhub.core.soft_lock import soft_lock
from memoryhub.core.warnings import warn
from memoryhub.language.candidates import EXPLANATIONS, Candidate, Reason
from memoryhub.learning import extractors
from memoryhub.learning.applying import (
    Application,
    count_facts,
    unchanged,
    worth_recording,
)
from memoryhub.learning.merging import passed
from memoryhub.learning.modelled.waiting import LATER, learn_with_models
from memoryhub.learning.utterances import is_users_own
from memoryhub.memories.models import Memory

Learning = Message.Learning
# Not yet read by the built-in extractor, which every message meets first.
UNREAD = (Learning.WAITING, Learning.QUEUED)
UNFINISHED = (*UNREAD, Learning.WAITING_FOR_MODEL)
# What a request does itself. It leaves the rest to a job.
FACTS_PER_MESSAGE = 25
FACTS_PER_REQUEST = 60
MESSAGES_PER_REQUEST = 100


def _waiting_in(session_pk: int, states: Iterable[str]) -> QuerySet[Message]:
    waiting = Message.objects.filter(
        session=session_pk, learning__in=states, replaced=False
    )
    return waiting.select_related("agent_version__agent").order_by("seq")


_first_unread = Prepared(lambda pk: _waiting_in(pk, UNREAD)[: MESSAGES_PER_REQUEST + 1])


def _first_reading(message: Message) -> tuple[list[Candidate], str]:
    """What can be applied without a model, and the message's state after that."""
    if extractors.extraction_model(message) and is_users_own(message):
        # Commands take effect at once. The model may still know what they replace.
        return extractors.commands_in(message), Learning.WAITING_FOR_MODEL
    candidates = extractors.without_model(message)
    if any(candidate.reason == Reason.NEEDS_MODEL for candidate in candidates):
        warn(remember_warning(message.agent_version) or REMEMBER_WITHOUT_MODEL)
    return candidates, Learning.DONE


def _apply_first_reading(
    message: Message, candidates: list[Candidate], then: str
) -> None:
    if any(candidate.forget for candidate in candidates):
        _read_what_came_before(message)
    if count_facts(candidates):
        Application(message.session, message).run(candidates, then)
        return
    # Nothing to merge, so the user isn't locked, and their next message doesn't wait.
    lessons = [
        passed(candidate, candidate.reason).as_json()
        for candidate in worth_recording(candidates)
        if candidate.reason
    ]
    unchanged(message).update(learning=then, lessons=message.lessons + lessons)


def _read_what_came_before(order: Message) -> None:
    """Reads what is unread in other sessions, since an order to forget covers it."""
    earlier = Message.objects.filter(
        session__user=order.session.user_id,
        learning__in=UNREAD,
        replaced=False,
        created_at__lt=order.created_at,
    ).exclude(session=order.session)
    related = earlier.select_related("agent_version__agent", "session__project")
    for message in in_order(related):
        _apply_first_reading(message, *_first_reading(message))


def _queue(message: Message) -> None:
    if unchanged(message).update(learning=Learning.QUEUED):
        message.learning = Learning.QUEUED


def _read_some(session: Session) -> bool:
    """Reads as much as a request may, in order. Says whether work is left for a job."""
    unread = _first_unread(session.pk)
    facts = 0
    needs_model = False
    for message in unread[:MESSAGES_PER_REQUEST]:
        if message.learning == Learning.QUEUED or facts >= FACTS_PER_REQUEST:
            return True
        message.session = session
        with tolerate("extractor", LATER), suppress(Gone):
            candidates, then = _first_reading(message)
            if count_facts(candidates) > FACTS_PER_MESSAGE:
                _queue(message)
                return True
            facts += count_facts(candidates)
            if then == Learning.WAITING_FOR_MODEL:
                needs_model = True
            _apply_first_reading(message, candidates, then)
    return needs_model or len(unread) > MESSAGES_PER_REQUEST


def _read_in_full(message: Message, *, patient: bool) -> bool:
    """Gives the message its first reading, however long it is.

    Returns False if a long message of this user's is in someone else's hands.
    """
    candidates, then = _first_reading(message)
    if count_facts(candidates) <= FACTS_PER_MESSAGE:
        _apply_first_reading(message, candidates, then)
        return True
    # One at a time for each user, however many of them are sent at once.
    turn = f"long-messages:{message.session.user_id}"
    with soft_lock(turn, settings.MEMORYHUB_MODEL_TIMEOUT, patient=patient) as is_ours:
        if not is_ours:
            return False
        message.refresh_from_db(fields=["learning"])
        if message.learning in UNREAD:
            _queue(message)
            _apply_first_reading(message, candidates, then)
        return True


def learn(
    session: Session,
    *,
    wait_for_model: bool,
    patient: bool = True,
) -> None:
    """Learns from the session's waiting messages, in order.

    Unless `wait_for_model`, what is long or needs a model is left to a job. Unless
    `patient`, it stops at a message that someone else is working on. A message that
    a rate limit or an outage holds up is left waiting, and a job comes back for it.
    """
    if session.user_id is None:
        return
    if not wait_for_model:
        if _read_some(session):
            enqueue(Job.LEARN, session.pk)
        return
    for message in in_order(_waiting_in(session.pk, UNREAD), "seq"):
        message.session = session
        with tolerate("extractor", LATER), suppress(Gone):
            if not _read_in_full(message, patient=patient):
                return
    learn_with_models(session, patient=patient)


def _memories_in(lessons: list[dict[str, Any]]) -> dict[str, Memory]:
    """The memories that the lessons mention and that still exist, by id."""
    refs = []
    for lesson in lessons:
        if lesson.get("memory"):
            refs.append(lesson["memory"])
        refs += lesson.get("replaces", [])
    found = Memory.objects.filter(public_id__in=refs).select_related("user", "agent")
    return {memory.public_id: memory for memory in found.defer("vector")}


def explain(lessons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Stored lessons, with memories in place of ids, and their reasons in words."""
    memories = _memories_in(lessons)
    explained = []
    for lesson in lessons:
        reason = lesson.get("reason", "")
        replaced = lesson.get("replaces", [])
        explained.append(
            {
                "outcome": lesson["outcome"],
                "text": lesson.get("text", ""),
                "reason": reason,
                "explanation": EXPLANATIONS.get(reason, ""),
                "memory": memories.get(lesson.get("memory", "")),
                "replaces": [memories[ref] for ref in replaced if ref in memories],
                "count": len(replaced),
            }
        )
    return explained

"""Takes each user's message through extraction, once. The message's row records how far it got."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.users import lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.model_choice import background_model
from memoryhub.conversations.models import Message, Session
from memoryhub.core.errors import Gone
from memoryhub.core.health import tolerate, warn
from memoryhub.core.prepared import Prepared
from memoryhub.core.queue import Job, enqueue
from memoryhub.core.soft_lock import soft_lock
from memoryhub.learning import builtin, modelled
from memoryhub.learning.candidates import EXPLANATIONS, Candidate, Reason
from memoryhub.learning.forgetting import forget
from memoryhub.learning.merging import Lesson, merge, passed
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.providers.chat import ChatModel

Learning = Message.Learning
UNFINISHED = (Learning.WAITING, Learning.WAITING_FOR_MODEL)
MOST_PASSED_OVER = 20
LATER = "The message will be learned from later."
MODEL_PART, BY_RULES_INSTEAD = (
    "extraction model",
    "The built-in extractor was used instead.",
)

_unfinished = Message.objects.filter(learning__in=UNFINISHED, replaced=False).order_by(
    "seq"
)
_unfinished_in = Prepared(
    lambda pk: _unfinished.filter(session=pk).select_related("agent_version__agent")
)


def storage_scope(session: Session, version: AgentVersion) -> Scope:
    return Scope(
        session.project, session.user, version.agent if version.private_memory else None
    )


def _extraction_model(message: Message) -> ChatModel | None:
    version = message.agent_version
    if version.extractor != AgentVersion.Extractor.AUTO:
        return None
    return background_model(message, version)


def _unchanged(message: Message) -> QuerySet[Message]:
    """Another worker may have got to it first, or staff may have edited or deleted it."""
    return Message.objects.filter(
        pk=message.pk,
        learning=message.learning,
        fingerprints=message.fingerprints,
        replaced=False,
    )


@transaction.atomic
def _apply(
    session: Session,
    message: Message,
    candidates: Iterable[Candidate],
    then: str,
    warnings: list[str] | None,
) -> None:
    assert session.user_id is not None
    session.user = lock_user(session.user_id)
    if not (unchanged := _unchanged(message)).exists():
        return
    version = message.agent_version
    lessons: list[Lesson] = []
    for candidate in candidates:
        if candidate.forget:
            again = message.learning == Learning.WAITING_FOR_MODEL
            reach = Scope(session.project, session.user, version.agent)
            lesson = forget(reach, message, candidate, warnings, spare_own=again)
            lessons += [] if again and lesson.reason else [lesson]
        elif not candidate.reason or len(lessons) < MOST_PASSED_OVER:
            scope = storage_scope(session, version)
            lessons.append(
                merge(
                    scope,
                    message,
                    candidate,
                    origin=Memory.Origin.LEARNED,
                    warnings=warnings,
                )
            )
    message.lessons = unchanged.get().lessons + [lesson.as_json() for lesson in lessons]
    unchanged.update(learning=then, lessons=message.lessons)
    message.learning = then


def _learn_at_once(
    session: Session, message: Message, warnings: list[str] | None
) -> None:
    candidates = builtin.extract(message.text)
    has_model = _extraction_model(message) is not None
    if not has_model and all(candidate.reason for candidate in candidates):
        # Nothing to merge, so the user need not be locked, and their next message doesn't wait.
        lessons = [
            passed(one, one.reason).as_json()
            for one in candidates[:MOST_PASSED_OVER]
            if one.reason
        ]
        _unchanged(message).update(
            learning=Learning.DONE, lessons=message.lessons + lessons
        )
        return
    if not has_model:
        _apply(session, message, candidates, Learning.DONE, warnings)
        return
    # "Remember" and "forget" take effect without waiting for a model, and leave it nothing to add.
    commands = [candidate for candidate in candidates if candidate.explicit]
    # But what is to be forgotten may be in a message that the model has yet to read.
    waits = len(commands) < len(candidates) or (
        any(command.forget for command in commands)
        and Message.objects.filter(
            session__user=session.user_id, learning=Learning.WAITING_FOR_MODEL
        ).exists()
    )
    then = Learning.WAITING_FOR_MODEL if waits else Learning.DONE
    _apply(session, message, commands, then, warnings)


def _learn_with_model(
    session: Session, message: Message, warnings: list[str] | None
) -> None:
    by_rule = builtin.extract(message.text)
    handled = {candidate.sentence for candidate in by_rule if candidate.explicit}
    candidates = by_rule
    if not all(one.explicit for one in by_rule) and (
        model := _extraction_model(message)
    ):
        with tolerate(MODEL_PART, BY_RULES_INSTEAD, warnings) as attempt:
            candidates = modelled.extract(model, message.text)
        if attempt.failed:
            candidates = [Candidate("", "", Reason.MODEL_FAILED), *by_rule]
    rest = [candidate for candidate in candidates if candidate.sentence not in handled]
    _apply(
        session,
        message,
        [one for one in by_rule if one.forget] + rest,
        Learning.DONE,
        warnings,
    )


def _ask_model_once(
    session: Session, message: Message, warnings: list[str] | None, *, patient: bool
) -> bool:
    """A request that waits, the job and the sweep may all come for one message. False if another has it."""
    with soft_lock(
        message.public_id, settings.MEMORYHUB_MODEL_TIMEOUT, patient=patient
    ) as is_ours:
        if is_ours and _unchanged(message).exists():
            _learn_with_model(session, message, warnings)
        elif is_ours and Message.objects.filter(
            pk=message.pk, lessons__icontains=Reason.MODEL_FAILED.value
        ):
            warn(warnings, f"The {MODEL_PART} failed. {BY_RULES_INSTEAD}")
        return is_ours


def learn(
    session: Session,
    *,
    wait_for_model: bool,
    patient: bool = True,
    warnings: list[str] | None = None,
) -> None:
    """Learns from the session's waiting messages, in order. What needs a model is queued unless awaited.

    Unless `patient`, it stops at a message that someone else is asking the model about.
    """
    if session.user_id is None or not (unfinished := _unfinished_in(session.pk)):
        return
    for message in (
        message for message in unfinished if message.learning == Learning.WAITING
    ):
        with tolerate("extractor", LATER, warnings), suppress(Gone):
            _learn_at_once(session, message, warnings)
        if message.learning == Learning.WAITING_FOR_MODEL and not wait_for_model:
            enqueue(Job.LEARN, session.pk, warnings)
    # Read again, since a job may have taken some of them through the first step.
    for message in _unfinished_in(session.pk) if wait_for_model else []:
        with tolerate("extractor", LATER, warnings), suppress(Gone):
            is_due = message.learning == Learning.WAITING_FOR_MODEL
            if is_due and not _ask_model_once(
                session, message, warnings, patient=patient
            ):
                return


def reprocess(
    actor: Actor, session: Session, warnings: list[str] | None = None
) -> None:
    """Reads the session's messages again, as after a change of extractor. Corrections stand."""
    actor.require(Permission.WRITE, session.user)
    with transaction.atomic():
        sessions.lock(session).messages.filter(
            learning=Learning.DONE, replaced=False
        ).update(learning=Learning.WAITING, lessons=[])
        audit.record(
            actor, "session.reprocess", f"session:{session.pk}", user=session.user
        )
    learn(session, wait_for_model=False, warnings=warnings)


def explain(lessons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Stored lessons, with their memories in place of ids and their reasons in words."""
    refs = [
        ref
        for lesson in lessons
        for ref in [lesson.get("memory"), *lesson.get("replaces", [])]
        if ref
    ]
    found = (
        Memory.objects.filter(public_id__in=refs)
        .select_related("user", "agent")
        .defer("vector")
    )
    memories = {memory.public_id: memory for memory in found}
    return [
        {
            "outcome": lesson["outcome"],
            "text": lesson.get("text", ""),
            "reason": lesson.get("reason", ""),
            "explanation": EXPLANATIONS.get(lesson.get("reason", ""), ""),
            "memory": memories.get(lesson.get("memory", "")),
            "replaces": [
                memories[ref] for ref in lesson.get("replaces", []) if ref in memories
            ],
            "count": len(lesson.get("replaces", [])),
        }
        for lesson in lessons
    ]

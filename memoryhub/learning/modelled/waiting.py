"""Takes the messages that wait for a model to it, in order, however long that takes.

A rate limit or an outage leaves a message waiting, and a job comes back for it. After
any other failure the built-in extractor reads it, unless the agent has `remember`.
"""

from contextlib import suppress
from datetime import datetime, timedelta
from time import sleep

from django.conf import settings
from django.db.models import Max
from django.utils import timezone

from memoryhub.conversations.models import Message, Session
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Gone, ModelFailure
from memoryhub.core.health import tolerate
from memoryhub.core.queue import Job
from memoryhub.core.soft_lock import soft_lock
from memoryhub.core.warnings import warn
from memoryhub.language.candidates import Candidate, Reason
from memoryhub.learning import extractors
from memoryhub.learning.applying import Application, unchanged
from memoryhub.learning.modelled import reading
from memoryhub.memories.retractions import statement_digest
from memoryhub.providers import retries
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.model import ChatModel

Learning = Message.Learning
MODEL_PART = "extraction model"
LATER = "The message will be learned from later."
DELAYED = f"The {MODEL_PART} is busy or unavailable. {LATER}"
# By the reason that a message keeps when its model has failed for good.
CONSEQUENCES: dict[str, str] = {
    Reason.MODEL_FAILED: "The built-in extractor was used instead.",
    Reason.MODEL_FAILED_UNREAD: (
        "Only a model can obey the agent's remember, so nothing was learned."
    ),
}
# A caller who waits sits out the waits that a provider asks for, up to this in all.
PATIENCE = timedelta(seconds=5)
# Such a caller also takes this many of the user's messages from other sessions.
MOST_FROM_OTHER_SESSIONS = 20
# About an hour's worth, for a failure that the message itself may be causing.
MOST_UNEXPLAINED_FAILURES = 60


def _in_turn(session: Session, *, patient: bool) -> list[int]:
    """The session's waiting messages, among those that its user said before them."""
    waiting = Message.objects.filter(
        learning=Learning.WAITING_FOR_MODEL, replaced=False
    )
    own = waiting.filter(session=session)
    latest = own.aggregate(latest=Max("created_at"))["latest"]
    if latest is None:
        return []
    others = waiting.filter(session__user=session.user_id, created_at__lte=latest)
    others = others.exclude(session=session).order_by("-created_at")
    if patient:
        others = others[:MOST_FROM_OTHER_SESSIONS]
    columns = ("created_at", "pk")
    rows = [*own.values_list(*columns), *others.values_list(*columns)]
    return [pk for _, pk in sorted(rows)]


def _postpone(message: Message, model: ChatModel, failure: ModelFailure) -> bool:
    """Has a job come back for the message. Returns False if that is no use."""
    most_failures = float("inf")
    may_be_the_message = (
        failure.provider_status == 500 or failure.code == failures.TIMEOUT
    )
    if may_be_the_message and failure.retry_after is None:
        # Else one message could keep the user's later ones waiting for ever.
        most_failures = MOST_UNEXPLAINED_FAILURES
    return retries.postpone(
        Job.LEARN, message.session_id, model, failure, most_failures=most_failures
    )


def _failure_reason(message: Message) -> Reason:
    if extractors.needs_model(message):
        return Reason.MODEL_FAILED_UNREAD
    return Reason.MODEL_FAILED


def _instead_of_model(message: Message) -> list[Candidate]:
    reason = _failure_reason(message)
    if reason == Reason.MODEL_FAILED_UNREAD:
        return [Candidate(message.text, "", reason)]
    return [Candidate("", "", reason), *_not_commands(message)]


def _not_commands(message: Message) -> list[Candidate]:
    """What can be made of the message without a model, beyond its first reading."""
    found = extractors.without_model(message)
    return [candidate for candidate in found if not candidate.explicit]


def _ask(message: Message, model: ChatModel) -> list[Candidate] | None:
    """What the model makes of the message, or None if it must be asked again later."""
    is_postponed = False
    with tolerate(MODEL_PART, CONSEQUENCES[_failure_reason(message)]) as attempt:
        try:
            candidates = reading.read(model, message)
        except ModelFailure as failure:
            is_postponed = _postpone(message, model, failure)
            if is_postponed:
                attempt.consequence = LATER
            raise
    if is_postponed:
        return None
    retries.succeeded(Job.LEARN, message.session_id)
    if attempt.failed:
        return _instead_of_model(message)
    return candidates


def _news(message: Message, candidates: list[Candidate]) -> list[Candidate]:
    """Leaves out what a command or a tool has already done with this message."""
    message.refresh_from_db(fields=["lessons"])
    done = [lesson for lesson in message.lessons if not lesson.get("reason")]
    if not done:
        return candidates
    refs = [lesson.get("memory", "") for lesson in done]
    stored = message.sourced.filter(memory__public_id__in=refs)
    digests = set(stored.values_list("memory__digest", flat=True))
    news = []
    for candidate in candidates:
        adds = candidate.replaces or candidate.ends or candidate.until
        is_repeat = statement_digest(candidate.text) in digests and not adds
        if not is_repeat and candidate.reason != Reason.MODEL_FOUND_NOTHING:
            news.append(candidate)
    return news


def _learn(message: Message, model: ChatModel | None) -> bool:
    """Gives the message its second reading. Returns False if that must wait."""
    if model is None:
        candidates: list[Candidate] | None = _not_commands(message)
    elif retries.must_wait(Job.LEARN, message.session_id, model):
        return False
    else:
        candidates = _ask(message, model)
    if candidates is None:
        return False
    if unchanged(message).exists():
        # An order is given again, for what has been learned since from before it.
        orders = [found for found in extractors.commands_in(message) if found.forget]
        rest = _news(message, candidates)
        Application(message.session, message).run(orders + rest, Learning.DONE)
    return True


def _sit_out(message: Message, model: ChatModel, deadline: datetime) -> bool:
    """Sleeps until the model may be asked, if its server has named a time that soon."""
    paused_until = retries.paused_until(model.digest)
    if paused_until is None:
        return False
    due_at = retries.due_at(Job.LEARN, message.session_id) or paused_until
    resumes_at = max(due_at, paused_until)
    if resumes_at > deadline:
        return False
    release_connection()
    sleep(max((resumes_at - timezone.now()).total_seconds(), 0))
    return True


def _warn_of_failure(message_pk: int) -> None:
    """Someone else has asked the model, and this caller should still hear of it."""
    stored = Message.objects.filter(pk=message_pk).values_list("lessons", flat=True)
    for lesson in stored.first() or []:
        if consequence := CONSEQUENCES.get(lesson.get("reason", "")):
            warn(f"The {MODEL_PART} failed. {consequence}")


def _learn_once(
    message: Message, model: ChatModel | None, deadline: datetime | None
) -> bool:
    """Returns False if the message still waits. With a deadline, the caller waits.

    A request that waits, the job and the sweep may all come for one message.
    """
    seconds = settings.MEMORYHUB_MODEL_TIMEOUT
    while True:
        with soft_lock(message.public_id, seconds, patient=bool(deadline)) as is_ours:
            if not is_ours:
                return False
            if not unchanged(message).exists():
                _warn_of_failure(message.pk)
                return True
            if _learn(message, model):
                return True
        if not (deadline and model and _sit_out(message, model, deadline)):
            return False


def learn_with_models(session: Session, *, patient: bool) -> None:
    """Has the session's waiting messages read, each by its own model.

    A message that must wait holds back the user's later ones for that model, so that
    each is read with the facts that came before it.
    """
    deadline = timezone.now() + PATIENCE if patient else None
    rows = Message.objects.select_related(
        "agent_version__agent", "session__project", "session__user"
    )
    held_back: list[ChatModel | None] = []
    for pk in _in_turn(session, patient=patient):
        message = rows.filter(pk=pk, learning=Learning.WAITING_FOR_MODEL).first()
        if message is None:
            _warn_of_failure(pk)
            continue
        with tolerate("extractor", LATER), suppress(Gone):
            model = extractors.extraction_model(message)
            if model not in held_back and _learn_once(message, model, deadline):
                continue
            if message.session_id == session.pk:
                warn(DELAYED)
                return
            held_back.append(model)

"""Finds the session that a conversation goes on with, for clients that name none."""

from collections.abc import Sequence

from django.db.models import Min, Q, QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.chat.alignment import Known, are_alike, has_answer
from memoryhub.chat.resend import Comparison, compare, without_instructions
from memoryhub.conversations import gist
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import sessions_for

RECENT_SESSIONS = 200


def continued_session(
    actor: Actor, user_id: str | None, drafts: Sequence[Message]
) -> Session | None:
    said = without_instructions(drafts)
    if not said:
        return None
    if user_id is None:
        return _userless_session(actor, drafts)
    # A preface may stand before what was resent, so the last reply is looked for too.
    replies = [draft for draft in said if draft.role == "assistant"]
    best = None
    best_fit = (0, False)
    for session in _holding(sessions_for(actor, user_id), [said[0], *replies[-1:]]):
        compared = compare(session, said)
        fit = (len(compared.overlap.pairs), compared.keeps_all)
        if fit > best_fit and _is_continued(compared):
            best = session
            best_fit = fit
    return best


def _holding(sessions: QuerySet[Session], drafts: list[Message]) -> list[Session]:
    """The recent sessions that hold one of these messages, or may once have."""
    recent = list(sessions.order_by("-last_message_at", "-id")[:RECENT_SESSIONS])
    is_copy = Q()
    for draft in drafts:
        for form in draft.fingerprints.split():
            is_copy |= Q(fingerprints__contains=form)
    copies = Message.objects.filter(is_copy, session__in=recent)
    holding = set(copies.values_list("session", flat=True))
    return [
        session for session in recent if session.pk in holding or session.deleted_turns
    ]


def _is_continued(compared: Comparison) -> bool:
    """Whether the overlap shows one conversation, and not two that open alike."""
    pairs = compared.overlap.pairs
    if has_answer([compared.stored[at] for at, _ in pairs]):
        return compared.keeps_all or not _is_only_a_preamble(compared)
    if pairs and compared.keeps_all and _ends_with_sdk_item(compared):
        return True
    if (0, 0) not in pairs:
        return False
    # Only the first question matches. It may have got no reply, or a part of one.
    later = compared.stored[compared.overlap.end :]
    if any(turn.role == "user" for turn in later):
        return False
    following = compared.said[compared.overlap.length :][:1]
    if not later or not has_answer(following):
        return True
    replies = compared.session.messages.filter(
        seq__in=[turn.seq for turn in later], role="assistant"
    )
    return any(_is_version_of(reply, following[0]) for reply in replies)


def _ends_with_sdk_item(compared: Comparison) -> bool:
    """The Agents SDK adds a question to its session just before it asks the model.

    After a clear or under a limit, it may send that question alone.
    """
    last = compared.session.messages.filter(seq=compared.stored[-1].seq)
    return last.filter(body__has_key="sdk").exists()


def _is_only_a_preamble(compared: Comparison) -> bool:
    """Whether the overlap ends before the session's first question.

    It is then a greeting or some examples, with which an app opens every conversation.
    """
    first_asked = compared.session.contexts.aggregate(seq=Min("question_seq"))["seq"]
    last_resent = max(compared.stored[at].seq for at, _ in compared.overlap.pairs)
    return first_asked is not None and last_resent < first_asked


def _is_version_of(reply: Message, draft: Message) -> bool:
    """Whether the draft is this reply, stopped early, added to or otherwise changed."""
    if _call_ids(reply) & _call_ids(draft):
        return True
    stored, sent = gist.words(reply), gist.words(draft)
    if draft.tool_calls or not stored:
        return False
    # Half, since a client may mark the place where the reply was stopped.
    return stored in sent or stored.startswith(sent[: len(sent) // 2 + 1])


def _call_ids(message: Message) -> set[str]:
    return {str(call["id"]) for call in message.tool_calls if call.get("id")}


def _userless_session(actor: Actor, drafts: Sequence[Message]) -> Session | None:
    """The session with no user whose whole transcript the drafts begin with.

    Strangers may say the same words, so they must also hold the id of a tool call that
    was made in it.
    """
    calls = [draft for draft in drafts if draft.tool_calls]
    if not calls:
        return None
    sent = [Known.of_draft(draft) for draft in drafts]
    sent_ids = set().union(*map(_call_ids, calls))
    for session in _holding(sessions_for(actor).filter(user=None), calls[:1]):
        stored = list(session.messages.filter(replaced=False).order_by("seq"))
        made = [message for message in stored if message.origin == Message.Origin.MODEL]
        if not any(_call_ids(message) & sent_ids for message in made):
            continue
        known = [Known.of_draft(message) for message in stored]
        if not session.deleted_turns and are_alike(known, sent[: len(known)]):
            return session
    return None

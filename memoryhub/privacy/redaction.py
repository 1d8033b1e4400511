"""Takes a phrase or a whole message out of a user's data."""

from collections import Counter

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.changes.kinds import Blank
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.memories.orphans import facts_only_from
from memoryhub.ownership.quotations import DISTINCTIVE_LENGTH
from memoryhub.privacy import storage
from memoryhub.privacy.rewriting import Rewriter, holders_around
from memoryhub.text import masking
from memoryhub.text.sentences import sentences

MOST_SENTENCES = 200


@transaction.atomic
def _blank(message: Message) -> tuple[list[str], int]:
    """Empties the message.

    Returns the phrases by which other text may repeat it, and how many facts went.
    """
    session = sessions.lock(message.session)
    current = sessions.message_in(session, message.pk)
    said = [text.rstrip(".!?") for text in sentences(current.text)[:MOST_SENTENCES]]
    phrases = [phrase for phrase in said if len(phrase) >= DISTINCTIVE_LENGTH]
    facts = list(facts_only_from([current]).values_list("content", flat=True))
    change_messages(session, [current], Blank())
    return [*phrases, *filter(None, facts)], len(facts)


def _check_phrase(message: Message, text: str) -> None:
    limits.check_size(text, limits.MEMORY_BYTES, field="text")
    if not text.strip():
        raise Invalid(
            "text is empty. Leave it out to redact the whole message.", field="text"
        )
    # A redacted message is let through, so that a cut-off redaction can be repeated.
    if not (message.rewritten(masking.by_phrases([text])) or message.redacted):
        raise Invalid(
            "The message doesn't contain this text, so nothing was redacted.",
            field="text",
        )


def redact(
    actor: Actor,
    message: Message,
    text: str | None = None,
) -> dict[str, int]:
    """Redacts `text`, or else the whole message. Returns what changed, by kind."""
    session = message.session
    actor.require(Permission.WRITE, session.user)
    if text is not None:
        _check_phrase(message, text)
    audit.record(
        actor,
        "message.redact",
        message.public_id,
        user=session.user,
        whole=text is None,
    )
    counts: Counter[str] = Counter()
    if text is None:
        phrases, facts = _blank(message)
        counts.update(messages=1, memories=facts)
    else:
        phrases = [text]
    rewrite = masking.by_phrases(phrases)
    rewriter = Rewriter(lambda row: rewrite, counts=counts)
    for holder in holders_around(session):
        rewriter.apply(holder)
    storage.scrub_or_warn()
    return rewriter.changed()

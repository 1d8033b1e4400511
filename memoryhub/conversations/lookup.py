"""Staff search over a project's messages, on each database's own text index."""

from django.db.models import Exists, OuterRef, QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Message, Passage
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.errors import Invalid
from memoryhub.core.querying.narrowing import Condition, Narrowed
from memoryhub.core.querying.text_index import PASSAGES
from memoryhub.text.terms import encode_phrase

QUOTES = "\"'“”‘’„«»"
SESSION_OF_PASSAGE = (
    "(SELECT session_id FROM conversations_message WHERE id = found.message_id)"
)


def _passage_with(codes: list[str], phrase: str) -> Condition:
    passages = Passage.objects.filter(message=OuterRef("pk"), terms__contains=phrase)
    candidates = PASSAGES.matching(codes, "found.message_id", phrase=phrase)
    return Condition(Exists(passages), candidates, is_costly=True)


def messages_saying(actor: Actor, text: str, *, as_phrase: bool) -> Narrowed[Message]:
    """Messages that hold all the words in any form, and `as_phrase` in this order."""
    encoded = encode_phrase(text)
    if not encoded:
        return Narrowed(Message.objects.none())
    codes = list(dict.fromkeys(encoded.split()))
    if as_phrase:
        conditions = [_passage_with(codes, encoded)]
    else:
        # A term at a time: the words of a long message may lie in different passages.
        conditions = [_passage_with([code], code) for code in codes]
    # Not a join, or SQLite would start from the project's sessions.
    visible = Exists(sessions_for(actor).filter(pk=OuterRef("session")))
    return Narrowed(Message.objects.all(), [*conditions, Condition(visible)])


def search_messages(actor: Actor, text: str, *, as_phrase: bool) -> QuerySet[Message]:
    return messages_saying(actor, text, as_phrase=as_phrase).all()


def said_in_session(text: str) -> Condition:
    """Holds for a session in which one passage has all the words, in any form.

    Words in quotation marks must stand in that order.
    """
    text = text.strip()
    encoded = encode_phrase(text)
    if not encoded:
        raise Invalid(
            "There is no word to look for. Punctuation and emoji can't be searched.",
            field="q",
        )
    codes = list(dict.fromkeys(encoded.split()))
    phrase = encoded if text[0] in QUOTES and text[-1] in QUOTES else ""
    passages = Passage.objects.filter(message__session=OuterRef("pk"))
    for part in [phrase] if phrase else codes:
        passages = passages.filter(terms__contains=part)
    candidates = PASSAGES.matching(codes, SESSION_OF_PASSAGE, phrase=phrase)
    return Condition(Exists(passages), candidates, is_costly=True)

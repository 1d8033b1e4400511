"""Staff search over a project's messages, on each database's own text index."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Message, Passage
from memoryhub.conversations.sessions import messages_for
from memoryhub.core.errors import Invalid
from memoryhub.core.narrowing import Condition
from memoryhub.core.text_index import PASSAGES
from memoryhub.text.terms import encode_phrase

QUOTES = "\"'“”‘’„«»"
SESSION_OF_PASSAGE = (
    "(SELECT session_id FROM conversations_message WHERE id = found.message_id)"
)


def _holding(codes: list[str]) -> Q:
    return Q(pk__in=PASSAGES.holding(codes, "message_id"))


def search_messages(actor: Actor, text: str, *, as_phrase: bool) -> QuerySet[Message]:
    """Messages that hold all the words in any form, and `as_phrase` in this order."""
    encoded = encode_phrase(text)
    if not encoded:
        return Message.objects.none()
    codes = list(dict.fromkeys(encoded.split()))
    found = messages_for(actor)
    if as_phrase:
        in_order = Passage.objects.filter(
            message=OuterRef("pk"), terms__contains=encoded
        )
        return found.filter(_holding(codes), Exists(in_order))
    # A term at a time: the words of a long message may lie in different passages.
    return found.filter(*(_holding([code]) for code in codes))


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
    return Condition(Exists(passages), candidates)

"""Staff search over a project's messages, on each database's own text index."""

from dataclasses import replace

from django.db.models import Exists, OuterRef, QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Message, Passage
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.bulk import listed
from memoryhub.core.errors import Invalid
from memoryhub.core.querying import keys
from memoryhub.core.querying.narrowing import (
    Condition,
    Narrowed,
    exists_for_row,
    selected,
)
from memoryhub.core.querying.text_index import PASSAGES
from memoryhub.text.terms import encode_phrase

QUOTES = "\"'“”‘’„«»"
# For words in this share of the passages, going down a list soon fills a page. Rarer
# ones are better looked up in the index, all at once.
FOUND_SOON = 0.007
SESSION_OF_PASSAGE = (
    "(SELECT session_id FROM conversations_message WHERE id = found.message_id)"
)


def _passage_with(codes: list[str], phrase: str) -> Condition:
    passages = Passage.objects.filter(message=OuterRef("pk"), terms__contains=phrase)
    candidates = PASSAGES.matching(codes, "found.message_id", phrase=phrase)
    return Condition(exists_for_row(passages), candidates, is_costly=True)


def messages_saying(actor: Actor, text: str, *, as_phrase: bool) -> Narrowed[Message]:
    """Messages that hold all the words in any form, and `as_phrase` in this order."""
    encoded = encode_phrase(text)
    if not encoded:
        return Narrowed(Message.objects.none())
    codes = list(dict.fromkeys(encoded.split()))
    if as_phrase:
        is_common = PASSAGES.is_frequent(codes, encoded, share=FOUND_SOON)
        conditions = [replace(_passage_with(codes, encoded), is_common=is_common)]
    else:
        # A term at a time: the words of a long message may lie in different passages.
        conditions = [_passage_with([code], code) for code in codes]
    # Not a join, or SQLite would start from the project's sessions.
    visible = Exists(sessions_for(actor).filter(pk=OuterRef("session")))
    return Narrowed(Message.objects.all(), [*conditions, Condition(visible)])


def search_messages(actor: Actor, text: str, *, as_phrase: bool) -> QuerySet[Message]:
    return messages_saying(actor, text, as_phrase=as_phrase).all()


def _has_message_among(message_pks: list[int]) -> Condition:
    """Testing a session for these costs a fifth of reading its passages."""
    pks = listed(message_pks)
    its_own = Message.objects.filter(keys.KeyIsIn(pks), session=OuterRef("pk"))
    candidates = selected(Message.objects.filter(keys.HasKey(pks)), "session")
    return Condition(exists_for_row(its_own), candidates, is_costly=True)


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
    if not PASSAGES.is_frequent(codes, phrase, share=FOUND_SOON):
        saying = PASSAGES.matching(codes, "found.message_id", phrase=phrase)
        message_pks = keys.first(saying, keys.MANY)
        if len(message_pks) < keys.MANY:
            return _has_message_among(message_pks)
    passages = Passage.objects.filter(message__session=OuterRef("pk"))
    for part in [phrase] if phrase else codes:
        passages = passages.filter(terms__contains=part)
    candidates = PASSAGES.matching(codes, SESSION_OF_PASSAGE, phrase=phrase)
    return Condition(exists_for_row(passages), candidates, is_costly=True)

"""Staff search over a project's messages, on each database's own text index."""

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Message, Passage
from memoryhub.conversations.sessions import messages_for
from memoryhub.text.terms import encode_terms, stem, words

MOST_TERMS = 24


def _holding(codes: list[str]) -> Q:
    if connection.vendor == "postgresql":
        query = "SELECT message_id FROM conversations_passage WHERE string_to_array(terms, ' ') @> %s::text[]"
        return Q(pk__in=RawSQL(query, [codes]))
    query = (
        "SELECT message_id FROM conversations_passage WHERE id IN "
        "(SELECT rowid FROM passage_search WHERE passage_search MATCH %s)"
    )
    return Q(pk__in=RawSQL(query, [" ".join(f'"{code}"' for code in codes)]))


def search_messages(actor: Actor, text: str, *, as_phrase: bool) -> QuerySet[Message]:
    """Messages that hold all the words, in any form; `as_phrase` also wants them in this order."""
    terms = stem(words(text))[:MOST_TERMS]
    if not terms:
        return Message.objects.none()
    encoded = encode_terms(terms)
    codes = list(dict.fromkeys(encoded.split()))
    found = messages_for(actor)
    if as_phrase:
        in_order = Passage.objects.filter(message=OuterRef("pk"), terms__contains=encoded)
        return found.filter(_holding(codes), Exists(in_order))
    # A term at a time, because the words of a long message may lie in different passages.
    return found.filter(*(_holding([code]) for code in codes))

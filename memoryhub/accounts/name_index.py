"""Narrows a search for a person to those who may match, from two indexes.

Users whose id, name and address are all ASCII are found by three-letter runs. The
others are in an index of `spellings.letter_pairs`, which the database works out itself,
so that no way of writing a user can leave it behind.
"""

import re
from collections.abc import Sequence

from django.db import connection
from django.db.models.expressions import RawSQL

from memoryhub.core.querying.narrowing import either
from memoryhub.core.querying.trigrams import USER_TEXT
from memoryhub.text.spellings import pairs_in_any_spelling, plain_form

LETTER_PAIRS = "user_letter_pairs"
# Any spelling in ASCII has these runs as they are, but not the punctuation between.
RUN = re.compile("[a-z0-9]+")


def _beyond_ascii_with(pairs: list[str]) -> RawSQL:
    if connection.vendor == "postgresql":
        joined = USER_TEXT.joined
        return RawSQL(
            f"SELECT id FROM {USER_TEXT.table} "
            f"WHERE octet_length({joined}) > length({joined}) "
            f"AND letter_pairs({joined}) @> %s::text[]",
            [pairs],
        )
    return RawSQL(
        f"SELECT rowid FROM {LETTER_PAIRS} WHERE {LETTER_PAIRS} MATCH %s",
        [" ".join(f'"{pair.encode().hex()}"' for pair in pairs)],
    )


def may_spell(texts: Sequence[str]) -> RawSQL | None:
    """Selects all users in whom `any_spelling` finds each text, and a few more.

    None if the texts have nothing to look up.
    """
    pairs = {pair for text in texts for pair in pairs_in_any_spelling(text)}
    if not pairs:
        return None
    # A letter that is in a pair would only add a long list to read.
    paired = {letter for pair in pairs if len(pair) == 2 for letter in pair}
    beyond_ascii = _beyond_ascii_with(sorted(pairs - paired))
    plain = " ".join(map(plain_form, texts))
    if not plain.isascii():
        return beyond_ascii
    runs = RUN.findall(plain)
    if not runs:
        return None
    in_ascii = USER_TEXT.holding(*runs) or USER_TEXT.scanned_for(*runs)
    return either(in_ascii, beyond_ascii)

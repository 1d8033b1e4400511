"""Turns text into search terms, the same way for every database."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterable

import numpy as np
import Stemmer
from numpy.typing import NDArray

TermCodes = NDArray[np.uint32]

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces to split on, or endings joined to the word.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
)
INDIC = "\u0900-\u0963\u0966-\u0dff"
WORD = re.compile(
    rf"([{UNSPACED}]+)|((?:[^\W_{UNSPACED}]|[{INDIC}])+(?:\+\+|#)?|[\U0001f300-\U0001faff])"
)
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"}
)
LONGEST_PHRASE = 24

STOP_WORDS = frozenset(
    """a an the and or but if of at by for with about to from in on into over as is are was were be
    been being am do does did doing have has had having i me my mine myself we us our you your
    he him his she her it its they them their this that these those what whats which who whom
    whose when where why how will would can could should might s t d ll m re ve im don doesn
    didn isn there than then so some any not no up out please""".split()
)

# Forms that a suffix stemmer can't relate to their base word.
BASE_FORMS = dict(
    pair.split(":")
    for pair in """went:go gone:go bought:buy made:make took:take taken:take got:get gotten:get met:meet
    saw:see seen:see ran:run wrote:write written:write gave:give given:give began:begin
    begun:begin found:find felt:feel told:tell said:say ate:eat eaten:eat drove:drive
    driven:drive flew:fly flown:fly lost:lose taught:teach built:build sold:sell paid:pay
    sent:send spent:spend chose:choose chosen:choose drew:draw drawn:draw sang:sing came:come
    held:hold kept:keep broke:break broken:break spoke:speak grew:grow wore:wear drank:drink
    slept:sleep rode:ride swam:swim brought:bring caught:catch won:win children:child kids:child
    kid:child women:woman men:man feet:foot teeth:tooth mom:mother mum:mother dad:father
    favourite:favorite favourites:favorite fave:favorite fav:favorite colour:color colours:color
    pic:photo pics:photo picture:photo pictures:photo allergic:allergy""".split()
)

_local = threading.local()


def fold(text: str) -> str:
    """Lower case without accents, so that "Zürich" and "zurich" are one word."""
    if text.isascii():
        return text.lower()
    bare = ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare).translate(PLAIN_LETTERS)


def words(text: str, *, single_characters: bool = False) -> list[str]:
    """Folded words. Scripts without spaces give overlapping pairs of characters."""
    found: list[str] = []
    for run, word in WORD.findall(fold(text)):
        if word or len(run) == 1:
            found.append(word or run)
            continue
        found.extend(run[start : start + 2] for start in range(len(run) - 1))
        if single_characters:
            found.extend(run)
    return found


def stem(found: Iterable[str]) -> list[str]:
    # A stemmer keeps state between calls, so each thread has its own.
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english")
    return list(
        _local.stemmer.stemWords([BASE_FORMS.get(word, word) for word in found])
    )


def index_terms(text: str) -> list[str]:
    return stem(words(text, single_characters=True))


def content_terms(text: str) -> list[str]:
    return list(
        dict.fromkeys(stem(word for word in words(text) if word not in STOP_WORDS))
    )


def query_terms(text: str) -> list[str]:
    return content_terms(text) or list(dict.fromkeys(stem(words(text))))


def term_code(term: str) -> int:
    return zlib.crc32(term.encode())


def encode_terms(terms: Iterable[str]) -> str:
    """Terms as fixed-width codes: words to a database's text index, an array to NumPy."""
    return " ".join(f"{term_code(term):08x}" for term in terms)


def encode_phrase(text: str) -> str:
    """What staff type, for a database's text index."""
    return encode_terms(stem(words(text))[:LONGEST_PHRASE])


def decode_terms(encoded: str) -> TermCodes:
    return np.frombuffer(bytes.fromhex(encoded), dtype=">u4").astype(np.uint32)


def canonical(text: str) -> str:
    """Equal for two spellings of one statement. Signs and symbols count: "-5" is not "5"."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    folded = re.sub(r"\bi'm\b", "i am", re.sub(r"\bi've\b", "i have", folded))
    return " ".join(folded.split()).rstrip(".!。 ") or folded

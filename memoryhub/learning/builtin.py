"""The extractor that needs no language model. It keeps the user's words, no secret."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from memoryhub.language.candidates import (
    LONGEST_SENTENCE,
    MOST_JOINED,
    Candidate,
    Reason,
)
from memoryhub.language.registry import current_language
from memoryhub.language.utterance import Utterance
from memoryhub.language.view import CARD, SECRET
from memoryhub.learning import labels
from memoryhub.text.masking import excerpt_without_secrets, hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import sentences

# Of a message with more sentences or characters, the first and the last are judged.
MOST_SENTENCES = 600
MOST_JUDGED = 40_000
LONGEST_READ = 360_000
# So that a card or a key that begins before the limit is read to its end.
READ_BEYOND = 200
# A question that is being answered stands at the end of the turn before.
END_OF_TURN = 600
# What may stand between two sentences.
GAP = r"\s+(?:(?:[-*•]|\d{1,2}[.)])\s+)?"


def extract(said: str | Utterance, *, by_words: bool = False) -> list[Candidate]:
    """Returns each piece of the message as a fact, an order to forget, or neither.

    It may wait for the embedding model, unless it judges `by_words` alone.
    """
    if isinstance(said, str):
        said = Utterance(said)
    facts = current_language().facts
    # Hidden first, since splitting could cut a card into pieces that pass for facts.
    hidden = hide_secrets(said.text[: LONGEST_READ + READ_BEYOND])[:LONGEST_READ]
    own_words, quoted = facts.split_off_quoted(hidden)
    judge = labels.judge_by_words if by_words else labels.judge
    found = facts.extract(
        _both_ends(sentences(own_words)), judge, _last_sentences(said.prompted_by)
    )
    found = [_as_written(one, own_words) for one in _without_secrets(found)]
    found += [Candidate(part, part, Reason.QUOTED) for part in quoted if part.strip()]
    return found


def citable(text: str) -> Iterator[str]:
    """Whatever a fact from this message may cite, however its clauses were judged."""
    yield from (candidate.sentence for candidate in extract(text, by_words=True))
    said = _both_ends(sentences(hide_secrets(text[:LONGEST_READ])))
    for count in range(1, MOST_JOINED + 1):
        for start in range(len(said) - count + 1):
            yield " ".join(said[start : start + count])


def _both_ends(said: list[str]) -> list[str]:
    opening = _as_many_as_fit(said)
    closing = _as_many_as_fit(said[len(opening) :][::-1])
    return opening + closing[::-1]


def _as_many_as_fit(said: list[str]) -> list[str]:
    """The first sentences, up to half of each limit."""
    first = said[: MOST_SENTENCES // 2]
    lengths = accumulate(min(len(sentence), LONGEST_SENTENCE) for sentence in first)
    return first[: sum(length <= MOST_JUDGED // 2 for length in lengths)]


def _last_sentences(turn: str) -> list[str]:
    start = max(len(turn) - END_OF_TURN, 0)
    return sentences(excerpt_without_secrets(turn, start, len(turn)))


def _as_written(candidate: Candidate, message: str) -> Candidate:
    """Puts back the line breaks and bullets between sentences that were joined."""
    if candidate.reason or candidate.sentence in message:
        return candidate

    def written(text: str) -> str:
        found = re.search(GAP.join(map(re.escape, text.split())), message)
        return found[0] if found else text

    text = candidate.text if candidate.question else written(candidate.text)
    return replace(candidate, text=text, sentence=written(candidate.sentence))


def _without_secrets(found: list[Candidate]) -> list[Candidate]:
    """Refuses secrets, and has the facts beside them cite only their own words."""
    # Masking can hide a card or a password in a sentence, but not a maiden name.
    unmaskable = {
        one.sentence
        for one in found
        if one.reason == Reason.SECRET and not holds_secret(one.text)
    }
    checked = []
    for candidate in map(_refuse_secret, found):
        if not candidate.reason and candidate.sentence in unmaskable:
            candidate = replace(candidate, sentence=candidate.text)
        checked.append(candidate)
    return checked


def _refuse_secret(candidate: Candidate) -> Candidate:
    if candidate.forget:
        # The words of a marker would match memories that have nothing to do with it.
        is_refused = CARD in candidate.text or SECRET in candidate.text
    else:
        is_refused = holds_secret(candidate.text)
    if is_refused:
        return replace(candidate, reason=Reason.SECRET, forget=False)
    return candidate

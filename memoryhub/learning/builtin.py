"""The extractor that needs no language model. It keeps the user's words, no secret."""

from collections.abc import Iterator
from dataclasses import replace

from memoryhub.language.candidates import MOST_JOINED, Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.language.utterance import Utterance
from memoryhub.language.view import CARD, SECRET
from memoryhub.learning import labels
from memoryhub.text.masking import excerpt_without_secrets, hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import sentences

# Of a message with more, the first and the last are read.
MOST_SENTENCES = 600
LONGEST_READ = 360_000
# So that a card or a key that begins before the limit is read to its end.
READ_BEYOND = 200
# A question that is being answered stands at the end of the turn before.
END_OF_TURN = 600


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
    found = _without_secrets(found)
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
    half = MOST_SENTENCES // 2
    return said[:half] + said[half:][-half:]


def _last_sentences(turn: str) -> list[str]:
    start = max(len(turn) - END_OF_TURN, 0)
    return sentences(excerpt_without_secrets(turn, start, len(turn)))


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

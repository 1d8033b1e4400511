"""The extractor that needs no model. It keeps the user's wording, and no secret."""

from dataclasses import replace

from memoryhub.language.candidates import LONGEST_SENTENCE, Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.language.view import CARD, SECRET
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import sentences

MOST_SENTENCES = 300
LONGEST_READ = LONGEST_SENTENCE * MOST_SENTENCES
# So that a card or a key that begins before the limit is read to its end.
READ_BEYOND = 200


def extract(text: str) -> list[Candidate]:
    """Returns each piece of the message as a fact, an order to forget, or neither."""
    facts = current_language().facts
    # Hidden first, since splitting could cut a card into pieces that pass for facts.
    hidden = hide_secrets(text[: LONGEST_READ + READ_BEYOND])[:LONGEST_READ]
    own_words, quoted = facts.split_off_quoted(hidden)
    said = sentences(own_words)[:MOST_SENTENCES]
    found = [_refuse_secret(candidate) for candidate in facts.extract(said)]
    found += [Candidate(part, part, Reason.QUOTED) for part in quoted if part.strip()]
    return found


def _refuse_secret(candidate: Candidate) -> Candidate:
    if candidate.forget:
        # The words of a marker would match memories that have nothing to do with it.
        is_refused = CARD in candidate.text or SECRET in candidate.text
    else:
        is_refused = holds_secret(candidate.text)
    if is_refused:
        return replace(candidate, reason=Reason.SECRET, forget=False)
    return candidate

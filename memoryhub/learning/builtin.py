"""The extractor that needs no model. It reads English, and keeps the user's wording."""

import re
from dataclasses import replace

from memoryhub.learning import commands, statements
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.learning.clauses import clause_spans, hide_quotations
from memoryhub.learning.cues import COMMAND_VERB, OWN_SUBJECT
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sensitive.view import CARD, SECRET
from memoryhub.text.sentences import sentences

LONGEST_SENTENCE = 1200
MOST_SENTENCES = 300
LONGEST_READ = LONGEST_SENTENCE * MOST_SENTENCES
# So that a card or a key that begins before the limit is read to its end.
READ_BEYOND = 200
# "My card is" on one line and the number on the next are one statement.
BREAK_BEFORE_MARKER = re.compile(
    rf"(?:(?<=:)|(?<= is))\s+(?={re.escape(CARD)}|{re.escape(SECRET)})"
)
PASTED = re.compile(
    r"```.*?(?:```|$)"
    r"|(?:^|(?<=\n))>[^\n]*"
    r"|[\"“][^\"“”]{1,2000}[.!?] [^\"“”]{1,2000}[\"”]",
    re.DOTALL,
)
# After these, the rest of the message is material to work on, or a part in a play.
HANDS_OVER_TEXT = re.compile(
    r"\b(?:translat\w+|proofread|rewrite|rephrase|paraphrase|summari[sz]e|correct|edit"
    r"|fix|improve|polish|shorten|check|classify|analy[sz]e|continue|complete|repeat"
    r"|reply to|respond to|wrote|writes|said|says|reads|sentence|text|e-?mail|letter"
    r"|lyrics|poem|paragraph|example|quote)\b[^:\n.]{0,80}:\s(?!\S+@)"
    rf"|^\W*(?!update\b)(?:{COMMAND_VERB}|in|into|to|how)\b"
    r"(?:(?!\b(?:my|me)\b)[^:\n.]){0,80}:\s"
    r"|^\s*\*[^*\n]{3,60}\*\s"
    r"|\b(?:let'?s (?:role-?play|pretend|play a game)|role-?play(?: as|:)"
    r"|pretend (?:that )?(?:you|i)\b)",
    re.IGNORECASE,
)


def extract(text: str) -> list[Candidate]:
    """Returns each piece of the message as a fact, an order to forget, or neither."""
    # Hidden first, since splitting could cut a card into pieces that pass for facts.
    hidden = hide_secrets(text[: LONGEST_READ + READ_BEYOND])[:LONGEST_READ]
    own, quoted = _own_words(BREAK_BEFORE_MARKER.sub(" ", hidden))
    said = sentences(own)[:MOST_SENTENCES]
    targets = commands.orders_to_forget(said)
    found: list[Candidate] = []
    remember_rest = False
    for position, sentence in enumerate(said):
        asked = commands.to_remember(sentence)
        if position in targets:
            target = targets[position]
            found.append(Candidate(target, sentence, forget=True, explicit=True))
        elif asked == "" and position + 1 < len(said):
            remember_rest = True
        elif asked == "" and position:
            earlier = said[position - 1]
            found = [item for item in found if item.sentence != earlier]
            found += _explicit(earlier.rstrip(".!"), earlier)
        elif asked or (remember_rest and not sentence.endswith("?")):
            found += _explicit(asked or sentence.rstrip(".!"), sentence)
        else:
            found += _unasked(sentence, found)
    return [_refuse_secret(candidate) for candidate in found] + quoted


def _own_words(text: str) -> tuple[str, list[Candidate]]:
    """Separates what the user says from what they paste or hand over."""
    quoted = []
    if not commands.REMEMBER.match(text):
        quoted = PASTED.findall(text)
        text = PASTED.sub("\n", text)
        handover = HANDS_OVER_TEXT.search(text)
        if handover:
            quoted.append(text[handover.end() :])
            text = text[: handover.end()]
    passed = [Candidate(part, part, Reason.QUOTED) for part in quoted if part.strip()]
    return text, passed


def _explicit(text: str, sentence: str) -> list[Candidate]:
    """What the user asks to have remembered.

    Several statements about the user are kept apart, so that each can change alone.
    """
    parts = [text]
    if len(text) <= LONGEST_SENTENCE:
        hidden = hide_quotations(text)
        spans = clause_spans(hidden)
        stand_alone = all(OWN_SUBJECT.match(hidden[start:end]) for start, end in spans)
        if len(spans) > 1 and stand_alone:
            parts = [text[start:end] for start, end in spans]
    return [Candidate(part, sentence, explicit=True) for part in parts]


def _unasked(sentence: str, earlier: list[Candidate]) -> list[Candidate]:
    """What can be learned from a sentence that gives no command."""
    if len(sentence) > LONGEST_SENTENCE:
        return [Candidate(sentence, sentence, Reason.TOO_LONG)]
    candidates = statements.from_clauses(sentence)
    has_fact = any(candidate.reason is None for candidate in candidates)
    if not has_fact and earlier and statements.goes_on(earlier[-1], sentence):
        return [Candidate(sentence.rstrip(".!"), sentence, doubtful=True)]
    return candidates


def _refuse_secret(candidate: Candidate) -> Candidate:
    if candidate.forget:
        # The words of a marker would match memories that have nothing to do with it.
        is_refused = CARD in candidate.text or SECRET in candidate.text
    else:
        is_refused = holds_secret(candidate.text)
    if is_refused:
        return replace(candidate, reason=Reason.SECRET, forget=False)
    return candidate

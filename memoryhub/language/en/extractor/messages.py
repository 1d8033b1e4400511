"""Reads a whole message: what is the user's own, what orders, and what tells."""

import re

from memoryhub.language.candidates import LONGEST_SENTENCE, Candidate, Reason
from memoryhub.language.en.commands.forget import orders_to_forget
from memoryhub.language.en.commands.remember import REMEMBER, to_remember
from memoryhub.language.en.commands.targets import OPENS_A_THING, slot_named
from memoryhub.language.en.extractor import statements
from memoryhub.language.en.extractor.clauses import clause_spans, hide_quotations
from memoryhub.language.en.extractor.cues import COMMAND_VERB, OWN_SUBJECT
from memoryhub.language.view import CARD, SECRET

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


def split_off_quoted(text: str) -> tuple[str, list[str]]:
    """Separates what the user says from what they paste or hand over."""
    text = BREAK_BEFORE_MARKER.sub(" ", text)
    if REMEMBER.match(text):
        return text, []
    quoted = PASTED.findall(text)
    text = PASTED.sub("\n", text)
    handover = HANDS_OVER_TEXT.search(text)
    if handover:
        quoted.append(text[handover.end() :])
        text = text[: handover.end()]
    return text, quoted


def extract(said: list[str]) -> list[Candidate]:
    """Returns each piece of the sentences as a fact, an order to forget, or neither."""
    targets = orders_to_forget(said)
    found: list[Candidate] = []
    remember_rest = False
    for position, sentence in enumerate(said):
        asked = to_remember(sentence)
        if position in targets:
            target = targets[position]
            found.append(Candidate(target, sentence, forget=True, explicit=True))
        elif asked and _only_names_a_fact(asked):
            found.append(Candidate(sentence, sentence, Reason.REQUEST))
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
    return found


def _only_names_a_fact(asked: str) -> bool:
    """As "Don't forget my name" does: it tells nothing that could be kept."""
    return len(asked.split()) == 2 and bool(
        OPENS_A_THING.match(asked) and slot_named(asked)
    )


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

"""The extractor that needs no language model. It reads English, and stores the user's own wording."""

import re
from dataclasses import replace

from memoryhub.learning import commands
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.learning.clauses import clause_spans, hide_quotations
from memoryhub.learning.judging import HYPOTHETICAL, OWN_SUBJECT, OWNED_THING, Keep, is_specific, judge
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import sentences

LONGEST_SENTENCE = 1200
MOST_SENTENCES = 300
PASTED = re.compile(
    r"```.*?(?:```|$)|(?:^|(?<=\n))>[^\n]*|[\"“][^\"“”]{1,2000}[.!?] [^\"“”]{1,2000}[\"”]", re.DOTALL
)
# After these, the rest of the message is material to work on, or a part that the user plays.
HANDS_OVER_TEXT = re.compile(
    r"\b(?:translat\w+|proofread|rewrite|rephrase|paraphrase|summari[sz]e|correct|edit|fix|improve|polish"
    r"|shorten"
    r"|check|classify|analy[sz]e|continue|complete|repeat|reply to|respond to|wrote|writes|said|says|reads"
    r"|sentence|text|e-?mail|letter|lyrics|poem|paragraph|example|quote)\b[^:\n.]{0,80}:\s"
    r"(?!\S+@)|\b(?:let'?s (?:role-?play|pretend|play a game)|role-?play(?: as|:)"
    r"|pretend (?:that )?(?:you|i)\b)",
    re.IGNORECASE,
)
CONTINUES = re.compile(r"(?:it|he|she|they|that|this|which|there|his|her)\b", re.IGNORECASE)
ABOUT_SOMEONE = re.compile(r"(?:he|she|his|her)\b", re.IGNORECASE)
ASIDE_IN_QUESTION = re.compile(
    r"\b(?:that|when|after|now that|since) (?P<fact>(?:I|we) (?!can|could|should|need|want)[^?]+)"
)


def _fact_inside(clause: str, hidden: str, sentence: str) -> Candidate | None:
    """A question or a request can take a fact for granted: "a case for my new Pixel"."""
    aside = ASIDE_IN_QUESTION.search(hidden)
    if aside and is_specific(aside["fact"]) and isinstance(judge(aside["fact"]), Keep):
        return Candidate(clause[slice(*aside.span("fact"))], sentence, doubtful=True)
    if owned := OWNED_THING.search(hidden):
        return Candidate(clause[slice(*owned.span())].strip(), sentence, doubtful=True)
    return None


def _from_clauses(sentence: str) -> list[Candidate]:
    hidden = hide_quotations(sentence)
    spans = clause_spans(hidden)
    if spans and HYPOTHETICAL.match(hidden[spans[0][0] :]):
        return [Candidate(sentence, sentence, Reason.HYPOTHETICAL)]
    found: list[Candidate] = []
    fact_start = None
    for start, end in spans:
        clause, plain = sentence[start:end], hidden[start:end]
        verdict = judge(plain)
        adds_detail = ABOUT_SOMEONE.match(plain) or (CONTINUES.match(plain) and is_specific(plain))
        if fact_start is not None and adds_detail and verdict != Reason.QUESTION:
            found[-1] = replace(found[-1], text=sentence[fact_start:end])
        elif isinstance(verdict, Keep):
            found.append(Candidate(clause, sentence, doubtful=verdict == Keep.DOUBTFULLY))
            fact_start = start
        else:
            may_presuppose = verdict in (Reason.QUESTION, Reason.REQUEST, Reason.PASSING)
            inside = _fact_inside(clause, plain, sentence) if may_presuppose else None
            found.append(inside or Candidate(clause, sentence, verdict))
            fact_start = None
    return found or [Candidate(sentence, sentence, Reason.SMALL_TALK)]


def _explicit(text: str, sentence: str) -> list[Candidate]:
    """Several statements about the user are kept apart, so that each can change alone."""
    hidden = hide_quotations(text)
    spans = clause_spans(hidden) if len(text) <= LONGEST_SENTENCE else []
    apart = len(spans) > 1 and all(OWN_SUBJECT.match(hidden[start:end]) for start, end in spans)
    parts = [text[start:end] for start, end in spans] if apart else [text]
    return [Candidate(part, sentence, explicit=True) for part in parts]


def _own_words(text: str) -> tuple[str, list[Candidate]]:
    quoted = []
    if not commands.REMEMBER.match(text):
        quoted = PASTED.findall(text)
        text = PASTED.sub("\n", text)
        if handover := HANDS_OVER_TEXT.search(text):
            quoted.append(text[handover.end() :])
            text = text[: handover.end()]
    return text, [Candidate(part, part, Reason.QUOTED) for part in quoted if part.strip()]


def extract(text: str) -> list[Candidate]:
    own, quoted = _own_words(text[: LONGEST_SENTENCE * MOST_SENTENCES])
    said = sentences(own)[:MOST_SENTENCES]
    found: list[Candidate] = []
    remember_rest = False
    for position, sentence in enumerate(said):
        asked = commands.to_remember(sentence)
        if (target := commands.to_forget(sentence)) is not None:
            found.append(Candidate(target, sentence, forget=True, explicit=True))
        elif asked == "" and position + 1 < len(said):
            remember_rest = True
        elif asked == "" and position:
            earlier = said[position - 1]
            found = [item for item in found if item.sentence != earlier] + _explicit(
                earlier.rstrip(".!"), earlier
            )
        elif asked or (remember_rest and not sentence.endswith("?")):
            found += _explicit(asked or sentence.rstrip(".!"), sentence)
        elif len(sentence) > LONGEST_SENTENCE:
            found.append(Candidate(sentence, sentence, Reason.TOO_LONG))
        else:
            found += _from_clauses(sentence)
    return [_guard(candidate) for candidate in found] + quoted


def _guard(candidate: Candidate) -> Candidate:
    if holds_secret(candidate.text) and not candidate.forget:
        return replace(candidate, reason=Reason.SECRET)
    return candidate

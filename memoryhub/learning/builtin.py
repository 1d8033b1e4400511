"""The extractor that needs no language model. It reads English, and stores the user's own wording."""

import re
from dataclasses import replace

from memoryhub.learning import commands
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.learning.clauses import clause_spans, hide_quotations
from memoryhub.learning.cues import (
    COMMAND_VERB,
    ERRAND,
    HYPOTHETICAL,
    INVOLVES_SELF,
    OWN_SUBJECT,
    OWNED_THING,
)
from memoryhub.learning.judging import DETAILED, Keep, is_specific, judge
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import content_terms

LONGEST_SENTENCE = 1200
MOST_SENTENCES = 300
PASTED = re.compile(
    r"```.*?(?:```|$)|(?:^|(?<=\n))>[^\n]*|[\"“][^\"“”]{1,2000}[.!?] [^\"“”]{1,2000}[\"”]",
    re.DOTALL,
)
# After these, the rest of the message is material to work on, or a part that the user plays.
HANDS_OVER_TEXT = re.compile(
    r"\b(?:translat\w+|proofread|rewrite|rephrase|paraphrase|summari[sz]e|correct|edit|fix|improve|polish"
    r"|shorten"
    r"|check|classify|analy[sz]e|continue|complete|repeat|reply to|respond to|wrote|writes|said|says|reads"
    r"|sentence|text|e-?mail|letter|lyrics|poem|paragraph|example|quote)\b[^:\n.]{0,80}:\s"
    rf"(?!\S+@)|^\W*(?!update\b)(?:{COMMAND_VERB}|in|into|to|how)\b(?:(?!\b(?:my|me)\b)[^:\n.]){{0,80}}:\s|^\s*\*[^*\n]{{3,60}}\*\s"
    r"|\b(?:let'?s (?:role-?play|pretend|play a game)|role-?play(?: as|:)"
    r"|pretend (?:that )?(?:you|i)\b)",
    re.IGNORECASE,
)
MAY_PRESUPPOSE = (Reason.REQUEST, Reason.PASSING, Reason.SMALL_TALK)
CONTINUES = re.compile(
    r"(?:it|he|she|they|that|this|which|there|his|her)\b", re.IGNORECASE
)
GIVES_A_REASON = re.compile(
    r"\b(?:because|since|as|considering(?: that)?|given that) $", re.IGNORECASE
)
PREPOSITION = re.compile(
    r"\b(?:for|with|on|in|to|from|of|at|like|near|than) $", re.IGNORECASE
)
POINTS_BACK = re.compile(r"\b(?:it|them|there|one)\b", re.IGNORECASE)
ABOUT_SOMEONE = re.compile(r"(?:he|she|his|her)\b", re.IGNORECASE)
ASIDE_IN_QUESTION = re.compile(
    r"\b(?:that|when|after|now that|since) (?P<fact>(?:I|we) (?!can|could|should|need|want)[^?]+)"
)


def _fact_inside(clause: str, hidden: str, sentence: str) -> Candidate | None:
    """A question or a request can take a fact for granted: "a case for my new Pixel"."""
    aside = ASIDE_IN_QUESTION.search(hidden)
    if aside and is_specific(aside["fact"]) and isinstance(judge(aside["fact"]), Keep):
        return Candidate(clause[slice(*aside.span("fact"))], sentence, doubtful=True)
    # "What is my new address?" asks for the thing, and so takes nothing for granted.
    if (
        (owned := OWNED_THING.search(hidden))
        and is_specific(owned[0])
        and not ERRAND.search(hidden)
        and PREPOSITION.search(hidden[: owned.start()])
    ):
        return Candidate(clause[slice(*owned.span())].strip(), sentence, doubtful=True)
    return None


def _adds_detail(plain: str, verdict: Keep | Reason) -> bool:
    """A clause that can't stand alone, such as "which was $800", belongs to its neighbour."""
    if verdict == Reason.QUESTION or OWN_SUBJECT.match(plain):
        return False
    leans = CONTINUES.match(plain) or verdict in (Reason.NOT_PERSONAL, Reason.QUOTED)
    return bool(
        ABOUT_SOMEONE.match(plain)
        or (leans and (is_specific(plain) or INVOLVES_SELF.search(plain)))
    )


def _from_clauses(sentence: str) -> list[Candidate]:
    hidden = hide_quotations(sentence)
    spans = clause_spans(hidden)
    if spans and HYPOTHETICAL.match(hidden[spans[0][0] :]):
        return [Candidate(sentence, sentence, Reason.HYPOTHETICAL)]
    found: list[Candidate] = []
    # Where the last candidate begins, and where a detail that awaits its statement does.
    last_start, lead_start = 0, None
    for start, end in spans:
        clause, plain = sentence[start:end], hidden[start:end]
        if GIVES_A_REASON.search(hidden[:start]):
            # "…, since I get up at 6?" The question mark is the main clause's.
            plain = plain.rstrip("?")
            end = start + len(plain)
        verdict, last = judge(plain), found[-1] if found else None
        is_detail = _adds_detail(plain, verdict)
        if last and is_detail and last.reason is None:
            found[-1] = replace(last, text=sentence[last_start:end])
        elif (
            last
            and is_detail
            and last.reason in MAY_PRESUPPOSE
            and _is_told_at_length(hidden[last_start:end])
        ):
            found[-1] = Candidate(sentence[last_start:end], sentence, doubtful=True)
        elif isinstance(verdict, Keep):
            if (
                last
                and last.reason in MAY_PRESUPPOSE
                and POINTS_BACK.search(plain)
                and is_specific(last.text)
            ):
                lead_start = last_start
            if lead_start is not None:
                start, _ = lead_start, found.pop()
            found.append(
                Candidate(
                    sentence[start:end], sentence, doubtful=verdict == Keep.DOUBTFULLY
                )
            )
            last_start, lead_start = start, None
        else:
            inside = (
                _fact_inside(clause, plain, sentence)
                if verdict in (*MAY_PRESUPPOSE, Reason.QUESTION)
                else None
            )
            found.append(inside or Candidate(clause, sentence, verdict))
            last_start, lead_start = start, start if is_detail and not inside else None
    return found or [Candidate(sentence, sentence, Reason.SMALL_TALK)]


def _is_told_at_length(hidden: str) -> bool:
    return bool(INVOLVES_SELF.search(hidden)) and len(content_terms(hidden)) >= DETAILED


def _goes_on(earlier: list[Candidate], sentence: str) -> bool:
    """ "I bought a bike. It cost $800." The second sentence has no "I", but is the same story."""
    follows_fact = (
        bool(earlier) and earlier[-1].reason is None and not earlier[-1].explicit
    )
    hidden = hide_quotations(sentence).rstrip(".!")
    is_aside = bool(CONTINUES.match(hidden)) and judge(hidden) == Reason.NOT_PERSONAL
    return (
        follows_fact
        and is_aside
        and (is_specific(hidden) or _is_told_at_length(hidden))
    )


def _explicit(text: str, sentence: str) -> list[Candidate]:
    """Several statements about the user are kept apart, so that each can change alone."""
    hidden = hide_quotations(text)
    spans = clause_spans(hidden) if len(text) <= LONGEST_SENTENCE else []
    apart = len(spans) > 1 and all(
        OWN_SUBJECT.match(hidden[start:end]) for start, end in spans
    )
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
    return text, [
        Candidate(part, part, Reason.QUOTED) for part in quoted if part.strip()
    ]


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
        elif _goes_on(found, sentence) and not any(
            c.reason is None for c in _from_clauses(sentence)
        ):
            found.append(Candidate(sentence.rstrip(".!"), sentence, doubtful=True))
        else:
            found += _from_clauses(sentence)
    return [_guard(candidate) for candidate in found] + quoted


def _guard(candidate: Candidate) -> Candidate:
    if holds_secret(candidate.text) and not candidate.forget:
        return replace(candidate, reason=Reason.SECRET)
    return candidate

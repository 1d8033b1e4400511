"""Cuts a sentence into pieces, and says what their grammar alone shows."""

import re
from dataclasses import dataclass

from memoryhub.language.candidates import LONGEST_SENTENCE, Reason
from memoryhub.language.en.extractor.clauses import clause_spans, hide_quotations

AUXILIARY = (
    r"(?:do|does|did|is|are|am|was|were|can|could|would|should|will|shall|may|have|has)"
)
QUESTION = re.compile(
    r"(?:what|who|whose|where|why|how|which (?:one|of|is the))\b"
    r"(?! (?:i|we) )"
    rf"|when(?:'s| {AUXILIARY})\b"
    rf"|{AUXILIARY}(?:n't)? (?:i|you|we|there)\b|.*[?？]$|¿",
    re.IGNORECASE | re.DOTALL,
)
# Such an opening governs every clause of its sentence.
SUPPOSING = re.compile(
    r"(?:(?:what |even |only )?if(?! (?:it helps|it matters|that helps|you)\b)|unless"
    r"|suppose|supposing|imagine|pretend|assum(?:e|ing)|say (?:that|i|we)"
    r"|let'?s (?:say|pretend|assume|imagine|suppose)|hypothetically|in theory"
    r"|in (?:my|this|the) (?:story|novel|dream|game|scene))\b",
    re.IGNORECASE,
)
OWN_SUBJECT = re.compile(r"(?:i|im|ive|we|my|our|me and|\w+ and i)\b", re.IGNORECASE)
LEANS = re.compile(
    r"(?:it|its|he|hes|she|shes|they|theyre|that|this|which|there|his|her|their)\b"
    r"(?! (?:week|month|year|morning|summer|is [A-Z]))",
    re.IGNORECASE,
)
GIVES_A_REASON = re.compile(
    r"\b(?:because|since|as|so|considering(?: that)?|given that) $", re.IGNORECASE
)
# "I" or "we" with a verb in a past tense.
RECOUNTING = (
    r"(?i:i|we)(?:'ve| have| had)?(?: \w+ly| just| also| first| last)? "
    r"(?:\w+(?<!e)ed|been|was|were|had|got|went|took|made|met|won|bought|saw|spent|did"
    r"|ran|read|found|gave|paid|caught|wrote|left|lost|sold|grew|built|flew|drove)\b"
)
RECOUNTS = re.compile(rf"\b(?:{RECOUNTING}|(?:took|cost|gave|got) (?:me|us)\b|ago\b)")
# What a question or a request takes for granted.
ASIDE = re.compile(
    r"\b(?P<thing>(?:the|an?|my|this|that)(?: [\w'-]+){1,5}?"
    rf"(?: that| which| where)? {RECOUNTING}[^?]*)"
    rf"|\b(?i:that|when|after|since|because|as) (?P<event>{RECOUNTING}[^?]*)"
    r"|\b(?P<who>(?:(?:[A-Z][\w.]* ){0,2}[A-Z]\w+|(?:my|the) \w+(?: \w+)?), "
    r"(?:who |which (?:I|we|was|took|cost) |my (?=\w+(?: \w+)?,))[^,?]+)"
    r"|\b(?P<like>an? (?:[\w-]+ ){1,3}like (?:her|him|me|mine|ours))\b"
    r"|\b(?i:now that|since|because|given(?: that)?) "
    r"(?P<state>(?i:i|we)(?:'m|'re)? (?!can|could|should|need|want)[^?]+)"
    r"|\b(?i:for|with|on|in|to|from|of|at|like|near|than|about|use|\w+ing) "
    r"(?P<owned>[Mm]y "
    r"(?:(?:new|favou?rite) [\w-]+|(?:[a-z-]+,? ){0,2}(?!I\b)(?:[a-z]?[A-Z]|\d)"
    # A thing that is described at length: "my weekly game at the club".
    r"|(?:[a-z-]+ ){2,3}(?:at|from|in|with) (?=\w))"
    r"(?:(?! to [a-z]| and (?:I|see)\b)[^,?])*)"
)
# "I'm coeliac and allergic to soy". No preposition, so "and" can't join its objects.
TWO_TRAITS = re.compile(
    r"(?P<first>(?:i'?m|i am)(?: (?!(?:to|in|of|at|on|with|for|from|into)\b)[\w-]+)"
    r"{1,3}?),? (?:and|&) (?:also )?"
    # Such a verb draws the consequence of the first half.
    r"(?!(?:\w+ly )?(?:avoid|can|cannot|do|don'?t|must|need|require|only|never|have to"
    r"|so|therefore)\b)(?P<second>.+)",
    re.IGNORECASE,
)
# What a program puts in a chat: "<<END>>".
MARKER = re.compile(r"[#=<\[]{2,} ?[A-Z_ ]+[#=>\]]{2,}")
LONGEST_ASIDE = 200
# Of a sentence with more, the first and the last are read.
MOST_CLAUSES = 24


@dataclass(frozen=True)
class Piece:
    """A clause of a sentence."""

    sentence: str
    # Which sentence of the message it is in, and where in that.
    position: int
    start: int
    end: int
    # Why it is passed over, if its form settles that.
    settled: Reason | None = None
    # It begins with a word such as "it", and needs the piece before it.
    leans: bool = False
    # It gives the reason for the piece before it, or what follows from that.
    explains: bool = False
    has_subject: bool = False
    # It tells of the past.
    recounts: bool = False
    # A fact that it takes for granted, as "a case for my Pixel" does.
    aside: str = ""
    # The two facts that it may be made of.
    halves: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]


def pieces_of(sentence: str, position: int) -> list[Piece]:
    if len(sentence) > LONGEST_SENTENCE:
        return _ends_of(sentence, position)
    hidden = hide_quotations(sentence)
    spans = clause_spans(hidden)
    if not spans:
        return [Piece(sentence, position, 0, len(sentence), Reason.SMALL_TALK)]
    if len(spans) > MOST_CLAUSES:
        spans = spans[: MOST_CLAUSES // 2] + spans[-MOST_CLAUSES // 2 :]
    pieces: list[Piece] = []
    for start, end in spans:
        if SUPPOSING.match(hidden, start):
            rest = Piece(sentence, position, start, len(sentence), Reason.HYPOTHETICAL)
            return [*pieces, rest]
        pieces.append(_piece(sentence, position, hidden, start, end))
    return pieces


def _ends_of(sentence: str, position: int) -> list[Piece]:
    """Of a sentence that is too long, only the whole clauses at each end are read."""
    reach = LONGEST_SENTENCE // 2
    opening = pieces_of(sentence[:reach], position)[:-1]
    closing = pieces_of(sentence[-reach:], position)[1:]
    whole = Piece(sentence, position, 0, len(sentence), Reason.TOO_LONG)
    return [*opening, whole, *closing]


def _piece(sentence: str, position: int, hidden: str, start: int, end: int) -> Piece:
    explains = bool(GIVES_A_REASON.search(hidden[:start]))
    if explains and not hidden[:start].endswith("so "):
        # "…, since I get up at 6?" The question mark is the main clause's.
        end = start + len(hidden[start:end].rstrip("?"))
    clause, plain = sentence[start:end], hidden[start:end]
    settled = None
    if QUESTION.match(plain):
        settled = Reason.QUESTION
    elif re.fullmatch(r'"Q+"', plain):
        settled = Reason.QUOTED
    elif MARKER.fullmatch(plain):
        settled = Reason.NOT_PERSONAL
    elif plain.endswith(":"):
        # It only introduces something else.
        settled = Reason.REQUEST
    halves: tuple[str, ...] = ()
    if traits := TWO_TRAITS.fullmatch(plain):
        halves = (clause[: traits.end("first")], clause[traits.start("second") :])
    return Piece(
        sentence,
        position,
        start,
        end,
        settled,
        leans=bool(LEANS.match(plain)),
        explains=explains,
        has_subject=bool(OWN_SUBJECT.match(plain)),
        recounts=bool(RECOUNTS.search(plain)),
        aside=_aside_in(clause, plain),
        halves=halves,
    )


def _aside_in(clause: str, plain: str) -> str:
    aside = ASIDE.search(plain)
    if aside is None:
        return ""
    start, end = aside.span(aside.lastgroup or 0)
    if end - start > LONGEST_ASIDE:
        return ""
    return clause[start:end].strip()

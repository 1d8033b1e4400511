"""Turns judged pieces into facts, and joins those that only make sense together."""

import re
from dataclasses import dataclass, replace

from memoryhub.language.candidates import (
    LONGEST_SENTENCE,
    MOST_JOINED,
    Candidate,
    Reason,
)
from memoryhub.language.en.extractor.clauses import hide_quotations
from memoryhub.language.en.extractor.pieces import Piece
from memoryhub.language.en.vocabulary import content_terms
from memoryhub.language.verdicts import Kind, Verdict

POINTS_BACK = re.compile(
    r"\b(?:it|them|him|there|ones?|those|instead)\b", re.IGNORECASE
)
OWN_THING = re.compile(r"(?:my|our) ", re.IGNORECASE)
OTHER_SIDE = re.compile(
    r"i(?:'d| would)? (?:\w+ ){0,2}(?:prefer|rather|only|find)\b", re.IGNORECASE
)
# A number, a name or a title.
HAS_DETAIL = re.compile(
    r"\d|(?<=[ (])(?!I\b)[A-Z\"“]|\b(?:two|three|four|five|six|seven|eight|nine|ten"
    r"|twelve|twenty|thirty|twice|an? (?:hour|week|month|year))\b"
)
# What someone only weighs, feels or means to do.
MUSES = re.compile(
    r"(?:i(?:'m| am| was|'ve been)(?: \w+ly| also| so| still)* (?:thinking|considering"
    r"|looking (?:forward|for|to)|excited|curious|wondering|hoping|glad|leaning|torn"
    r"|trying to (?:plan|figure|decide|find)|not sure)|i(?: think i)?'ll|maybe"
    r"|i (?:\w+ )?(?:like|love) (?:the idea|those ideas|that idea)|i can't wait"
    r"|i've heard|(?:you know, )?speaking of)\b",
    re.IGNORECASE,
)
OF_THEIR_OWN = re.compile(r"\b(?:my|our)\b", re.IGNORECASE)
WAS_SO = re.compile(r"\b(?:was|were|took|cost|came|lasted|been)\b")
MAY_TELL = (Reason.REQUEST, Reason.PASSING, Reason.SMALL_TALK, Reason.NOT_PERSONAL)
MAY_PRESUPPOSE = (Reason.QUESTION, *MAY_TELL)
TASTES = (Kind.PREFERENCE, Kind.NEED)
# A short aside is only part of what was said, so it takes more to keep it.
LEAST_FOR_ASIDE = 0.5
# Someone who tells of their life goes on doing so, so there it takes less. So
# it does for anything past, and for what they say of themselves with a detail.
LEAST_BESIDE_A_FACT = 0.2
# Something past that is told with a name or a number takes least.
LEAST_FOR_A_RECOLLECTION = 0.1
# In a message of many words, people give their background. A detail there takes little.
MANY_WORDS_IN_A_MESSAGE = 16
LEAST_FOR_BACKGROUND = 0.05
# A musing that names nothing takes more.
LEAST_FOR_A_MUSING = 0.75

# A second need or preference of this many words, on the same subject, is a gloss on the
# first. A shorter one is a fact of its own.
ELABORATE = 7
RELATED = 0.3

Verdicts = dict[str, Verdict]


@dataclass
class Statement:
    """Pieces that follow each other, and stand or fall by one verdict."""

    pieces: list[Piece]
    verdict: Verdict | None

    @property
    def reason(self) -> Reason | None:
        return self.verdict.reason if self.verdict else self.pieces[0].settled


def wording(pieces: list[Piece]) -> tuple[str, str]:
    """The words from the first piece to the last, and the sentences that hold them."""
    first, last = pieces[0], pieces[-1]
    cited = " ".join({piece.position: piece.sentence for piece in pieces}.values())
    after = len(last.sentence) - last.end
    return cited[first.start : len(cited) - after], cited


def as_judged(text: str) -> str:
    """The text without what it quotes, whose "I" isn't the user."""
    hidden = hide_quotations(text)
    if '"Q' not in hidden:
        return text
    return re.sub('"Q+"', '"Q"', hidden)


def _are_neighbours(earlier: Piece, piece: Piece) -> bool:
    if earlier.settled or piece.settled:
        return False
    if earlier.position == piece.position:
        return earlier.sentence == piece.sentence
    # A sentence without a stop was a line of its own.
    return earlier.position + 1 == piece.position and earlier.sentence[-1] in ".!"


def texts_to_judge(pieces: list[Piece]) -> list[str]:
    """Every text that `candidates_from` may want a verdict on."""
    texts = []
    for number, piece in enumerate(pieces):
        if not piece.settled:
            texts += [piece.text, *piece.halves]
        if piece.aside:
            texts.append(piece.aside)
        if number and piece.leans and _are_neighbours(pieces[number - 1], piece):
            texts.append(wording([pieces[number - 1], piece])[0])
    return [as_judged(text) for text in texts]


def candidates_from(pieces: list[Piece], verdicts: Verdicts) -> list[Candidate]:
    statements: list[Statement] = []
    for piece in pieces:
        verdict = None if piece.settled else verdicts[as_judged(piece.text)]
        joined = None
        if statements and verdict:
            joined = _joint_verdict(statements[-1], piece, verdict, verdicts)
        if joined:
            statements[-1] = Statement([*statements[-1].pieces, piece], joined)
        else:
            statements.append(Statement([piece], verdict))
    beside_a_fact = any(one.verdict and one.verdict.is_sure for one in statements)
    words = sum(len(piece.text.split()) for piece in pieces)
    is_long = words >= MANY_WORDS_IN_A_MESSAGE
    found = []
    for statement in statements:
        if _only_muses(statement):
            found.append(Candidate(*wording(statement.pieces), Reason.PASSING))
        elif _is_worth_a_review(statement, beside_a_fact=beside_a_fact) or (
            is_long and _gives_background(statement)
        ):
            found.append(Candidate(*wording(statement.pieces), doubtful=True))
        else:
            found += _candidates(statement, verdicts, in_long_message=is_long)
    return found


def _only_muses(statement: Statement) -> bool:
    """Whether it would be kept, though it is only a thought with no detail."""
    verdict = statement.verdict
    if verdict is None or verdict.is_secret or verdict.worth >= LEAST_FOR_A_MUSING:
        return False
    text, _ = wording(statement.pieces)
    if HAS_DETAIL.search(text) or OF_THEIR_OWN.search(text):
        return False
    may_be_kept = verdict.reason is None or statement.pieces[0].recounts
    is_plain = verdict.kind != Kind.NEED and not statement.pieces[0].aside
    return may_be_kept and is_plain and bool(MUSES.match(text.replace("’", "'")))


def _gives_background(statement: Statement) -> bool:
    """Whether a remark that falls short has a detail of their past."""
    verdict, piece = statement.verdict, statement.pieces[0]
    if verdict is None or verdict.reason not in (Reason.NOT_PERSONAL, Reason.PASSING):
        return False
    if MUSES.match(piece.text) or not HAS_DETAIL.search(piece.text):
        return False
    is_past = piece.recounts or bool(WAS_SO.search(piece.text))
    return is_past and verdict.worth >= LEAST_FOR_BACKGROUND


def _is_worth_a_review(statement: Statement, *, beside_a_fact: bool) -> bool:
    """Whether a long remark that falls short may still tell of the user's life."""
    verdict = statement.verdict
    if verdict is None or verdict.reason not in MAY_TELL:
        return False
    if len(verdict.text.split()) < ELABORATE:
        return False
    piece = statement.pieces[0]
    if piece.recounts and HAS_DETAIL.search(piece.text):
        return verdict.worth >= LEAST_FOR_A_RECOLLECTION
    is_remark = verdict.reason in (Reason.NOT_PERSONAL, Reason.PASSING)
    is_detailed = piece.has_subject and bool(HAS_DETAIL.search(piece.text))
    may_tell = piece.recounts or (is_remark and (beside_a_fact or is_detailed))
    return may_tell and verdict.worth >= LEAST_BESIDE_A_FACT


def _joint_verdict(
    earlier: Statement, piece: Piece, verdict: Verdict, verdicts: Verdicts
) -> Verdict | None:
    """The verdict on the statement with this piece added, if it belongs there."""
    last = earlier.pieces[-1]
    if earlier.verdict is None or not _are_neighbours(last, piece):
        return None
    together = verdicts[as_judged(wording([last, piece])[0])] if piece.leans else None
    if together and together.is_secret and verdict.is_secret:
        # "My first pet was Rex, that's my security answer."
        return together
    if Reason.SECRET in (earlier.reason, verdict.reason):
        return None
    is_too_far = piece.position - earlier.pieces[0].position >= MOST_JOINED
    if is_too_far or len(wording([*earlier.pieces, piece])[0]) > LONGEST_SENTENCE:
        return None
    if earlier.reason is None:
        if not _adds_to(earlier.verdict, last, piece, verdict):
            return None
        return earlier.verdict if earlier.verdict.is_sure or verdict.reason else verdict
    if earlier.reason == Reason.HYPOTHETICAL:
        return None
    if together:
        best = max(together, verdict, key=lambda one: one.worth)
        return None if best.reason or together.is_secret else best
    # "I need wipers for the Jetta, I bought it in May" needs its first half.
    names_it = HAS_DETAIL.search(last.text) or OWN_THING.match(last.text)
    is_close = last.position == piece.position and names_it
    if verdict.reason is None and is_close and POINTS_BACK.search(piece.text):
        return verdict
    return None


def _adds_to(fact: Verdict, last: Piece, piece: Piece, verdict: Verdict) -> bool:
    """Whether the piece goes on with the fact before it, and isn't one of its own."""
    in_one_sentence = last.position == piece.position
    if _continues_taste(fact, piece, verdict, in_one_sentence):
        return True
    if piece.has_subject:
        # "…so I sold it" is no fact by itself, but tells what became of one.
        is_fact = verdict.reason is None or piece.recounts
        return is_fact and in_one_sentence and bool(POINTS_BACK.search(piece.text))
    has_detail = bool(HAS_DETAIL.search(piece.text))
    if not piece.leans:
        # "…and the rent is 900"
        is_remark = verdict.reason == Reason.NOT_PERSONAL and has_detail
        is_about_it = verdict.reason is None and piece.text.startswith("the ")
        return in_one_sentence and (is_remark or is_about_it)
    if verdict.reason is None or piece.explains:
        return True
    return has_detail and (in_one_sentence or verdict.reason == Reason.NOT_PERSONAL)


def _continues_taste(
    fact: Verdict, piece: Piece, verdict: Verdict, in_one_sentence: bool
) -> bool:
    """Whether it gives the reason for a need or a preference, or its other side."""
    if fact.kind not in TASTES:
        return False
    if piece.leans and in_one_sentence:
        return True
    if verdict.reason:
        return piece.explains and verdict.reason != Reason.REQUEST
    if POINTS_BACK.search(piece.text):
        return True
    if fact.kind == Kind.PREFERENCE and OTHER_SIDE.match(piece.text):
        return True
    if piece.explains and verdict.kind == Kind.PREFERENCE:
        return True
    is_long = len(piece.text.split()) >= ELABORATE
    return is_long and verdict.kind in TASTES and _share_a_subject(fact, verdict)


def _share_a_subject(first: Verdict, second: Verdict) -> bool:
    if first.vector is not None and second.vector is not None:
        return float(first.vector @ second.vector) >= RELATED
    return not set(content_terms(first.text)).isdisjoint(content_terms(second.text))


def _candidates(
    statement: Statement, verdicts: Verdicts, *, in_long_message: bool
) -> list[Candidate]:
    text, cited = wording(statement.pieces)
    first = statement.pieces[0]
    if statement.reason in MAY_PRESUPPOSE and first.aside:
        aside = verdicts[as_judged(first.aside)]
        is_long = len(first.aside.split()) >= ELABORATE
        if aside.reason is None and (is_long or aside.worth >= LEAST_FOR_ASIDE):
            return [replace(aside.candidate(first.aside, cited), doubtful=True)]
        is_background = in_long_message and HAS_DETAIL.search(first.aside)
        is_remark = aside.reason in (Reason.NOT_PERSONAL, Reason.PASSING)
        if is_background and is_remark and aside.worth >= LEAST_FOR_A_RECOLLECTION:
            return [Candidate(first.aside, cited, doubtful=True)]
    if statement.verdict is None:
        return [Candidate(text, cited, statement.reason)]
    if len(statement.pieces) == 1 and first.halves and not statement.verdict.is_secret:
        halves = [verdicts[as_judged(half)] for half in first.halves]
        if _are_two_facts(*halves):
            paired = zip(halves, first.halves, strict=True)
            return [verdict.candidate(half, cited) for verdict, half in paired]
    return [statement.verdict.candidate(text, cited)]


def _are_two_facts(first: Verdict, second: Verdict) -> bool:
    """Whether the second half is a need, which may change apart from the first."""
    return second.is_sure and second.kind == Kind.NEED and first.kind != Kind.PREFERENCE

"""Finds what keeps a statement from being firm enough to replace a fact.

It is firm only if every word beside its claim is known to leave the claim whole. Any
other word may confine it ("when I fast"), frame it ("on paper") or take it back.
"""

import re

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.claims.clauses import (
    EVENTS,
    PREPOSITIONS,
    Clause,
    Group,
    is_past_form,
)
from memoryhub.language.en.claims.filling import DENYING_LINKS, JOB_NOUNS, Filling
from memoryhub.language.en.claims.gist import ADDING
from memoryhub.language.en.claims.marks import Mark, split_off_marks
from memoryhub.language.en.claims.splitting import BREAKS, JOINERS, OWNERS, SUBJECTS
from memoryhub.language.en.claims.tokens import Token, tokenize, words_of
from memoryhub.language.en.dates import WEEKDAYS
from memoryhub.language.en.extractor.clauses import REPORTS

SETTINGS = lexicon.terms_for("settings")
MOTIVES = lexicon.terms_for("motives") | JOB_NOUNS | BEINGS
WHOLES = lexicon.terms_for("wholes") | lexicon.terms_for("groups")
NEXT_STEPS = lexicon.terms_for("next_steps")
OFF_DUTY = lexicon.terms_for("off_duty")
NO_PARTNERS = lexicon.terms_for("people") - set(lexicon.terms_of("fiance fiancee"))
PARTIAL = lexicon.words_for("partial")
# What follows these says when, why or in place of what.
HARMLESS_LINKS = DENYING_LINKS | {"from", "since", "after", "and", "as", "of", ","}
LOCATING_LINKS = frozenset({"in", "into", "to", "near", "with", "by"})
WORKING_LINKS = LOCATING_LINKS | {"at", "on"}
DEFINITE = OWNERS | {"the", "this", "that", "these", "those"}
A_FEW_DAYS = frozenset({*WEEKDAYS, "yesterday", "night", "day", "days", "week"})

TAKES_BACK = re.compile(
    r"\b(?:(?:switched|changed|am|are|i'?m|we'?re) (?:\w+ )?back"
    # "…and moved back to Leeds" is news of its own.
    r"|(?:came|come|moved|went) (?:\w+ )?back(?! (?:to|in) (?!it\b))"
    r"|(?:came|moved) home|(?:start|began|took|taken|picked)\w* (?:\w+ ){0,2}again"
    r"|re(?:joined|hired|installed|subscribed|lapsed|sumed|turned|verted)"
    r"|said (?:no (?:one|1)|nobody)|^\W*i (?:love|adore) (?:it|them)\W*$"
    r"|but i (?:am|do)\W*$"
    r"|kidding|joking|jk|not really|not true|i wish|as if|in my dreams"
    r"|(?:is|that'?s|it'?s) (?:wrong|a lie|false)|didn'?t (?:last|stick))\b",
    re.IGNORECASE,
)
SARCASM = re.compile(r"\bas if\W*$", re.IGNORECASE)
# Anywhere near a statement, these show that it may not be meant.
IRONY = re.compile(
    r"[🙄🙃😏😜😉🤡]|(?<!\S)/s\b|\bsarcas|\b(?:yeah,? right|oh,? (?:sure|yeah|great))\b"
    r"|\b(?:sure|great|right|wonderful|perfect),? (?:so|and|because) i\b"
    r"|\bsorry\W+i never said|\b(?:obviously|clearly|evidently)\b"
    r"|\baccording to\b|(?:,|\.\.\.) ?not\W*$",
    re.IGNORECASE,
)
# Whatever follows one of these in a message may be made up, or another person's.
STAGING = re.compile(
    r"\b(?:imagine|pretend|suppose|hypothetical\w*|role.?play\w*|scenario|fictional"
    r"|let'?s (?:say|play|assume)|(?:for|an) example|in character|act as|translate"
    r"|(?:this is|i'?m|i am) (?:his|her|their)|on (?:his|her|their) behalf"
    r"|on behalf of|(?:had|in) a (?:\w+ )?dream|two truths|my (?:character|avatar)"
    r"|(?:write|draft|rewrite|correct|check|fix) (?:an?|this|my)"
    r"|is this (?:correct|right)|grammar)\b",
    re.IGNORECASE,
)
# Extraction cuts such an opening off, though it tells of a change.
CORRECTING = re.compile(
    r"\b(?:actually|turns out(?: that)?|update|correction)\W*$", re.IGNORECASE
)
SENTENCE_END = re.compile(r"[.!?\n]+\s*")
# How far to either side of a statement its message is read, in characters.
REACH = 200


def is_taken_back(tokens: list[Token]) -> bool:
    """Whether a later part of the statement undoes it: "…and came back"."""
    words = words_of(tokens)
    joints = [index for index, word in enumerate(words) if word in JOINERS | BREAKS]
    return bool(joints and TAKES_BACK.search(" ".join(words[joints[0] :])))


def confines(aside: list[Token], clause: Clause) -> bool:
    """Whether an aside may limit the clause to some occasions."""
    words = words_of(aside)
    if words[0] in ("when", "whenever", "where"):
        # "I quit when I got pregnant" only dates it.
        is_told = clause.verb in EVENTS or clause.has(Mark.CHANGE)
        return not (is_told and any(is_past_form(w) or w == "got" for w in words))
    if words[0] in ("because", "cause", "cos"):
        # "I don't drink it because it's cheap" may deny only the reason.
        return clause.is_negated and not clause.has(Mark.CHANGE)
    return words[0] == "but"


def is_weak(clause: Clause) -> bool:
    """Whether its form speaks of an occasion or a part, and not of how things are."""
    if clause.verb == "be" and "basically" in clause.marks.get(Mark.FILLER, []):
        return True
    extra = clause.marks.get(Mark.EXTRA, [])
    ends_something = clause.is_negated or clause.verb in EVENTS
    if ends_something and not ADDING.issuperset(extra):
        # "My other dog died".
        return True
    if clause.is_negated and PARTIAL.intersection(clause.marks.get(Mark.FILLER, [])):
        return True
    if clause.verb in EVENTS or clause.has(Mark.CHANGE, Mark.BEGAN, Mark.USED_TO):
        return False
    when = clause.marks.get(Mark.RECENT, [])
    if not clause.is_negated:
        # "I'm 36 in June".
        return clause.verb == "be" and bool(when) and "since" not in when
    # "I don't have my insulin", and "I haven't played since Tuesday".
    direct = clause.group("")
    is_this_one = direct is not None and direct.determiner in DEFINITE
    is_this_time = clause.is_perfect and not when
    return is_this_one or is_this_time or bool(A_FEW_DAYS.intersection(when))


def _leaves_whole(group: Group, slot: str) -> bool:
    if group.link in HARMLESS_LINKS:
        return True
    if slot in ("name", "age"):
        return False
    if slot == "occupation" and group.terms[-1] in OFF_DUTY:
        return False
    if group.link == "for":
        is_a_firm = slot != "home" and group.tokens[0].is_name
        return is_a_firm or bool(MOTIVES.intersection(group.terms))
    if group.link == "in" and group.determiner in OWNERS:
        return False
    if slot in ("home", "address"):
        return group.link in LOCATING_LINKS or not group.link
    return group.link in WORKING_LINKS or not group.link


def has_loose_ends(filling: Filling, others: list[Group]) -> bool:
    """For a slot that context doesn't narrow: whether other words may undo it."""
    return not all(_leaves_whole(group, filling.slot.name) for group in others)


def moves_a_part(clause: Clause, filling: Filling, named: list[Token]) -> bool:
    """As "we moved our blog to Azure" does, which may leave the rest where it was."""
    is_object = bool(named) and named is not clause.subject
    if not is_object or ":" in filling.slot.name or clause.verb != "move":
        return False
    terms = {token.term for token in named}
    return not terms & (WHOLES | filling.slot.noun_terms | filling.slot.cues)


def _is_no_partner(group: Group) -> bool:
    return group.link == "with" and not NO_PARTNERS.isdisjoint(group.terms)


def narrows_an_outcome(clause: Clause, state: Group | None) -> bool:
    """Whether more is said than who it was with: "vegetarian on Mondays"."""
    if clause.has(Mark.EXTRA):
        return True
    if clause.verb == "break_up" and any(map(_is_no_partner, clause.groups)):
        return True
    for group in clause.groups:
        if group is state or group.link in ("after", "since", "and", ",", "as"):
            continue
        is_named = group.tokens[0].is_name and not group.tokens[0].is_day
        is_listed = "person" in lexicon.NAMES.of(group.words[:1])
        is_someone = is_named or is_listed or group.terms[-1] in BEINGS
        is_a_motive = group.link == "for" and MOTIVES.intersection(group.terms)
        is_an_age = group.link == "at" and group.tokens[-1].is_number
        if is_a_motive or (is_an_age and clause.verb_term == "retir"):
            continue
        is_with = group.link in ("with", "from", "to", "called", "named")
        is_with = is_with or (group.link == "in" and clause.has(Mark.CHANGE))
        if SETTINGS.intersection(group.terms) or not (is_with and is_someone):
            return True
    return False


def may_keep_the_job(clause: Clause) -> bool:
    """As with "I left Acme a review", "…to get lunch" and "my team was laid off"."""
    if clause.subject:
        return True
    for group in clause.groups:
        if group.link == "," and group.determiner in ("a", "an"):
            return True
        is_a_purpose = group.link == "to" and not group.tokens[0].is_name
        if is_a_purpose and group.terms[0] not in NEXT_STEPS:
            return True
    return False


def _frames(opening: str) -> bool:
    """Whether the words before a statement say whose view it is, or where it holds."""
    if REPORTS.search(opening.rstrip(" ,:")) or SARCASM.search(opening):
        return True
    tokens, _ = split_off_marks(tokenize(opening))
    return is_a_frame(words_of(tokens))


def is_a_frame(words: list[str]) -> bool:
    """As "on paper" and "during term" are. "After ten years" only leads up."""
    if len(words) < 2 or SUBJECTS.intersection(words):
        return False
    return words[0] in (PREPOSITIONS | {"according"}) - HARMLESS_LINKS


def is_hedged_in(statement: str, message: str) -> bool:
    """Whether the words around it, which extraction cut off, frame or retract it."""
    start = message.find(statement)
    if start < 0:
        return False
    end = start + len(statement)
    before = message[max(start - REACH, 0) : start].replace("’", "'")
    opening = SENTENCE_END.split(before)[-1]
    # The rest of its sentence, and the next one.
    following = SENTENCE_END.split(message[end : end + REACH])[:2]
    after = " ".join(following).replace("’", "'")
    if STAGING.search(before) or IRONY.search(f"{opening}{statement}{after}"):
        return True
    return _frames(opening) or bool(TAKES_BACK.search(after))


def as_meant_in(statement: str, message: str) -> str:
    """The statement, with the mark of a change that stood just before it."""
    start = message.find(statement)
    if start > 0 and CORRECTING.search(message[max(start - REACH, 0) : start]):
        return f"{statement}, actually"
    return statement

"""Brings clauses that say the same in different constructions into one form."""

from memoryhub.language.en.claims import beings, lexicon
from memoryhub.language.en.claims.clauses import EVENTS, Clause, Group, groups_of
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.splitting import OWNERS, SUBJECTS
from memoryhub.language.en.claims.tokens import terms_of, token_for, words_of

CONDITIONS = lexicon.terms_for("conditions")
PARTNERS = frozenset(lexicon.terms_of("wife husband partner girlfriend boyfriend"))
HOLDERS = lexicon.terms_for("holders")
DEGREES = lexicon.words_for("degrees")
REACTIONS = frozenset(lexicon.terms_of("allergy intolerance"))
WAYS_TO_WORK = {lexicon.verb_named(way): way for way in "cycle bike walk drive".split()}
# Verbs whose past form is also the name of a state.
STATES = {lexicon.verb_named(word): word for word in ("retired", "divorced", "married")}
# Verbs that may stand on both sides of their object, and what they then mean.
SPLIT_VERBS = {
    ("give", "up"): "stop",
    ("give", "away"): "part",
    ("pay", "off"): "part",
    ("call", "off"): "part",
    ("write", "off"): "part",
    ("wrote", "off"): "part",
    ("gave", "up"): "stop",
    ("gave", "away"): "part",
    ("paid", "off"): "part",
    ("let", "lapse"): "part",
    ("let", "expire"): "part",
}
DISPOSED_OF = frozenset({"sold", "totaled", "totalled", "scrapped"})
# "A dog owner" and "a wheelchair user".
DOERS = {"owner": "have", "user": "use", "speaker": "speak", "player": "play"}


def _attitude(clause: Clause) -> None:
    """Reads "hate" and "can't stand" as "don't like", and "like best" as "prefer"."""
    last = clause.groups[-1].tokens if clause.groups else []
    if clause.verb == "bear" and clause.is_negated:
        clause.verb = "like"
    # Not to hate something isn't to like it.
    elif clause.verb == "dislike" and not clause.is_negated:
        clause.verb, clause.is_negated, clause.is_perfect = "like", True, False
    elif clause.verb == "dislike" and clause.has(Mark.CHANGE):
        clause.verb, clause.is_negated = "like", False
    elif (
        clause.verb == "like" and len(last) > 1 and last[-1].word in ("best", "better")
    ):
        clause.verb = "prefer"
        last.pop()


def _split_verb(clause: Clause) -> None:
    first = clause.groups[0].tokens if clause.groups else []
    if len(first) > 1 and (clause.verb_term, first[-1].word) in SPLIT_VERBS:
        clause.verb = SPLIT_VERBS[clause.verb_term, first.pop().word]
        clause.marks.pop(Mark.PAST, None)
        if clause.is_negated:
            clause.mark(Mark.UNREAL)


def _becoming(clause: Clause) -> None:
    """Reads "I got married" and "I went vegan" as "I am … now"."""
    first = clause.group("")
    if clause.verb_term in STATES and first is None:
        clause.groups.insert(0, Group(tokens=[token_for(STATES[clause.verb_term])]))
    elif clause.verb != "become":
        if first is None or first.determiner:
            return
        has_got = clause.verb == "get" and first.words[0].endswith("ed")
        is_listed = lexicon.VALUES.at(first.words, 0)[0] or first.words == ["freelance"]
        has_gone = clause.verb == "go" and clause.verb_word in ("went", "gone")
        if not (has_got or (has_gone and is_listed)):
            return
    clause.verb = "be"
    clause.marks.pop(Mark.PAST, None)
    clause.mark(Mark.CHANGE)


def _getting(clause: Clause) -> None:
    """To have got something is to have it, beside whatever else one has."""
    if clause.verb == "get":
        clause.verb = "have"
        clause.mark(Mark.BEGAN)


def _doer(clause: Clause) -> None:
    first = clause.group("")
    is_one = first is not None and first.determiner in ("a", "an")
    if first and is_one and clause.verb == "be" and len(first.tokens) > 1:
        is_a_trade = first.words[-2] in ("business", "product", "public", "team")
        if first.words[-1] in DOERS and not is_a_trade:
            clause.verb = DOERS[first.tokens.pop().word]


def _condition(clause: Clause) -> None:
    """Reads "I have a nut allergy" as "I'm allergic to nuts"."""
    if not clause.groups or clause.verb not in ("be", "have", "part", ""):
        return
    first, *others = clause.groups
    if first.terms[-1] in CONDITIONS and clause.verb != "part":
        clause.verb = "have"
    if first.terms[-1] not in REACTIONS or first.link:
        return
    if clause.verb == "part":
        clause.is_negated = True
        clause.mark(Mark.CHANGE)
    clause.verb = first.terms[-1]
    degrees = [token for token in first.tokens if token.word in DEGREES]
    causes = [token for token in first.tokens[:-1] if token.word not in DEGREES]
    if not causes and others and others[0].link == "to":
        causes = others.pop(0).tokens
    clause.groups = others
    if causes:
        clause.groups.insert(0, Group(tokens=degrees + causes))


def _inversion(clause: Clause) -> None:
    """Reads "Aisha is my manager", or "took over as" that, as "my manager is Aisha"."""
    if not clause.subject or clause.speaker or clause.subject[0].word in SUBJECTS:
        return
    has_taken_over = clause.verb in ("take", "switch", "start")
    role = clause.group("as") if has_taken_over else clause.group("")
    if role is None or role.determiner not in OWNERS | {"the"}:
        return
    if clause.verb != "be" and not has_taken_over:
        return
    value = Group(tokens=[token._replace(is_name=True) for token in clause.subject])
    others = clause.groups[clause.groups.index(role) + 1 :]
    clause.subject, clause.speaker = role.tokens, role.determiner
    clause.verb, clause.groups = "be", [value, *others]
    if role.is_new or has_taken_over:
        clause.mark(Mark.INSTEAD)
        clause.marks.pop(Mark.PAST, None)


def _dismissal(clause: Clause) -> None:
    """Reads "Initech let me go" as "I was let go by Initech"."""
    if clause.verb == "dismiss":
        is_named = bool(clause.subject) and not clause.speaker
        is_named = is_named and clause.subject[0].word not in SUBJECTS
        clause.groups = [Group("by", tokens=clause.subject)] if is_named else []
        clause.subject, clause.speaker = [], "i"
        clause.verb, clause.verb_term = "leave", "let"
        clause.marks.pop(Mark.PAST, None)


def _being_left(clause: Clause) -> None:
    """Reads "my girlfriend dumped me" as "I broke up with my girlfriend"."""
    is_partner = len(clause.subject) == 1 and clause.subject[0].term in PARTNERS
    is_only_me = [group.words for group in clause.groups] == [["me"]]
    if is_partner and is_only_me and clause.verb_word in ("dumped", "left"):
        clause.groups = [Group("with", "my", clause.subject)]
        clause.subject, clause.speaker, clause.verb = [], "i", "break_up"


def _taken_off(clause: Clause) -> None:
    """Reads "my doctor took me off statins" as "I stopped statins"."""
    first = clause.group("")
    is_done = clause.verb_word in ("took", "taken") and not clause.is_negated
    if is_done and first and first.words[:2] == ["me", "off"] and first.tokens[2:]:
        first.tokens = first.tokens[2:]
        clause.subject, clause.speaker = [], "i"
        clause.verb, clause.verb_term = "stop", "stop"
        clause.marks.pop(Mark.PAST, None)


def _switched_by_another(clause: Clause) -> None:
    """Reads "my doctor switched me to Ozempic" as "I switched to Ozempic"."""
    first = clause.groups[0].words if clause.groups else []
    is_done = clause.verb == "switch" and clause.verb_word.endswith("ed")
    if is_done and first in (["me"], ["us"]) and clause.group("to"):
        clause.subject, clause.speaker = [], "i"
        del clause.groups[0]


def _disposal(clause: Clause) -> None:
    """Reads "my car got totaled" as "I totaled my car"."""
    is_theirs = clause.speaker in OWNERS or (
        clause.speaker == "the" and clause.is_perfect
    )
    is_plain = not clause.groups and "'s" not in words_of(clause.subject)
    is_a_thing = not beings.BEINGS.intersection(terms_of(clause.subject))
    is_held = bool(clause.subject) and clause.subject[-1].term in HOLDERS
    is_over = clause.verb_word in DISPOSED_OF or (
        is_held and clause.verb_word in ("cancelled", "canceled", "expired")
    )
    if is_over and is_theirs and is_plain and is_a_thing and not clause.is_negated:
        clause.verb = "part"
        clause.marks.pop(Mark.PAST, None)
        clause.groups = [Group(determiner="my", tokens=clause.subject)]
        clause.subject, clause.speaker = [], "i"


def _long_lapse(clause: Clause) -> None:
    """Reads "I haven't smoked in six months" as "I don't smoke now"."""
    span = clause.marks.get(Mark.UNREAL, [])
    is_long = len(span) == 3 and span[2] in ("months", "year", "years")
    is_a_habit = clause.verb not in EVENTS | {"have"}
    if clause.is_negated and clause.is_perfect and is_long and is_a_habit:
        del clause.marks[Mark.UNREAL]
        clause.mark(Mark.CHANGE)


def _moving_out(clause: Clause) -> None:
    """To move out to a place is to move there."""
    if (clause.verb, clause.verb_term) == ("leave", "move") and clause.group("to"):
        clause.verb = "move"


def _plain_subject(clause: Clause) -> None:
    """Reads "my new number" and "my main editor" without the first word."""
    if len(clause.subject) < 2 or lexicon.NOUNS.of(terms_of(clause.subject)):
        return
    (first,) = words_of(clause.subject[:1])
    if first == "new":
        clause.mark(Mark.CHANGE)
    if first in ("new", "preferred", "main", "primary", "usual"):
        clause.subject = clause.subject[1:]


def _commuting(clause: Clause) -> None:
    """Reads "I cycle to work" as "I commute by cycle"."""
    to_work = clause.group("to")
    if to_work is None or to_work.words not in (["work"], ["office"]):
        return
    others = [group for group in clause.groups if group is not to_work]
    if clause.verb in WAYS_TO_WORK and not clause.group(""):
        others.insert(0, Group(tokens=[token_for(WAYS_TO_WORK[clause.verb])]))
    elif clause.verb not in ("take", "ride", "have", "commut"):
        return
    clause.verb = lexicon.verb_named("commute")
    clause.groups = others


def _addressing(clause: Clause) -> None:
    """Reads "call me Liz" and "send me texts" without "me"."""
    if clause.groups and clause.groups[0].words[0] == "me" and not clause.subject:
        first, *others = clause.groups
        clause.groups = groups_of(first.tokens[1:]) + others
    elif clause.verb == "call":
        clause.verb = "phone"


STEPS = (
    _attitude,
    _split_verb,
    _becoming,
    beings.birth,
    _getting,
    _doer,
    _condition,
    _inversion,
    _dismissal,
    _being_left,
    _taken_off,
    _switched_by_another,
    _disposal,
    _long_lapse,
    _moving_out,
    _plain_subject,
    beings.naming,
    _commuting,
    beings.loss_of_a_pet,
    _addressing,
)


def normalize(clause: Clause) -> Clause:
    for step in STEPS:
        step(clause)
    return clause

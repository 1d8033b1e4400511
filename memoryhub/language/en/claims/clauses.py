"""Reads a clause as a subject, a verb and groups of words."""

from dataclasses import dataclass, field

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.marks import Mark, split_off_marks
from memoryhub.language.en.claims.splitting import (
    AUXILIARIES,
    BE,
    BREAKS,
    OWNERS,
    SUBJECTS,
    is_verb_at,
    without_breaks,
)
from memoryhub.language.en.claims.tokens import Token, terms_of, token_for, words_of

PREPOSITIONS = lexicon.words_for("prepositions")
DETERMINERS = lexicon.words_for("determiners")
PAST_FORMS = lexicon.words_for("past")
NEGATIONS = frozenset({"not", "never", "no"})
HAVE = frozenset({"have", "has", "had"})
GET = frozenset({"got", "gotten", "get"})
LINKS = PREPOSITIONS | BREAKS | {"and", "or", "not", "insteadof"}
# Verbs whose past form tells how things are now.
EVENTS = frozenset(
    "get move switch become start join stop leave part die break_up give_birth".split()
    + lexicon.terms_of("graduate")
)
# Verbs that may follow "am", as in "am based in".
AFTER_BE = EVENTS | {"base", "work", "named", "like", "fear", "have", "intend"}
LONGEST_SUBJECT = 7


@dataclass
class Group:
    """A stretch of a clause's object, with the preposition or comma before it."""

    link: str = ""
    determiner: str = ""
    tokens: list[Token] = field(default_factory=list)
    is_new: bool = False

    @property
    def words(self) -> list[str]:
        return words_of(self.tokens)

    @property
    def terms(self) -> list[str]:
        return terms_of(self.tokens)


@dataclass
class Clause:
    # Empty where the speaker is meant.
    subject: list[Token] = field(default_factory=list)
    # The word that gave the subject: "i", "we", "my", or none.
    speaker: str = ""
    verb: str = ""
    # As it was written, and that without its ending.
    verb_word: str = ""
    verb_term: str = ""
    groups: list[Group] = field(default_factory=list)
    is_negated: bool = False
    # "Have taken".
    is_perfect: bool = False
    # The words before its subject, which claim nothing: "long story short".
    opening: list[str] = field(default_factory=list)
    marks: dict[Mark, list[str]] = field(default_factory=dict)

    def has(self, *marks: Mark) -> bool:
        return any(mark in self.marks for mark in marks)

    def mark(self, mark: Mark) -> None:
        self.marks.setdefault(mark, [])

    def group(self, *links: str) -> Group | None:
        return next((group for group in self.groups if group.link in links), None)


def groups_of(tokens: list[Token]) -> list[Group]:
    groups = [Group()]
    words = words_of(tokens)
    for position, token in enumerate(tokens):
        current = groups[-1]
        in_a_name = token.is_name or lexicon.PLACES.at(words, position)[0] > 1
        if token.word in LINKS and not token.is_name:
            groups.append(Group(link="," if token.word in BREAKS else token.word))
        elif token.word in DETERMINERS and not (current.tokens or current.determiner):
            current.determiner = token.word
        elif token.word in DETERMINERS and current.link == "insteadof":
            # "Instead of taking the bus" is about the bus.
            current.tokens.clear()
        elif token.word in DETERMINERS and not token.is_name and current.tokens:
            groups.append(Group(link=",", determiner=token.word))
        elif token.word == "new" and not in_a_name:
            current.is_new = True
        else:
            current.tokens.append(token)
    return [group for group in groups if group.tokens]


def _subject_length(tokens: list[Token]) -> int:
    """How many tokens come before the verb. Zero if there is no subject or no verb."""
    has_determiner = tokens[0].word in DETERMINERS
    first = 2 if has_determiner else 1
    nearby = range(first, min(len(tokens), LONGEST_SUBJECT + 1))
    # "My work phone is" has two words that could be verbs, so the surest come first.
    helping = BE | HAVE | AUXILIARIES | NEGATIONS
    sure = [index for index in nearby if tokens[index].word in helping]
    verbs = [index for index in nearby if is_verb_at(tokens, index)]
    inflected = [
        index
        for index in verbs
        if tokens[index].word.endswith(("s", "ed")) or tokens[index].word in PAST_FORMS
    ]
    if tokens[0].word in helping:
        return 0
    if not has_determiner and is_verb_at(tokens, 0) and sure[:1] != [1]:
        return 0
    if sure and (not inflected or sure[0] <= inflected[0] + 1):
        return sure[0]
    return (inflected or verbs or [0])[0]


def _read_subject(clause: Clause, tokens: list[Token]) -> list[Token]:
    """Sets the subject, and returns the tokens after it."""
    words = words_of(tokens)
    if words[0] in ("i", "we"):
        clause.speaker = words[0]
        return tokens[1:]
    if words[0] in SUBJECTS:
        clause.subject = tokens[:1]
        return tokens[1:]
    for position in range(1, min(len(words), LONGEST_SUBJECT)):
        if words[position : position + 2] == ["and", "i"]:
            clause.speaker = "we"
            partner = [token._replace(is_name=True) for token in tokens[:position]]
            if words[0] in OWNERS:
                partner = tokens[1:position]
            return [*tokens[position + 2 :], token_for("with"), *partner]
    length = _subject_length(tokens)
    opening = words[: max(length - 1, 0)]
    has_other_verb = any(word.endswith(("s", "ed")) for word in opening)
    if opening and words[length - 1] in ("i", "we") and not has_other_verb:
        clause.opening = opening
        return _read_subject(clause, tokens[length - 1 :])
    if not length and "'s" in words and words[0] in OWNERS:
        # "My name's Sam".
        length = len(words) - 1 - words[::-1].index("'s")
        tokens = [*tokens[:length], token_for("is"), *tokens[length + 1 :]]
    clause.subject = tokens[:length]
    if length and words[0] in DETERMINERS:
        clause.speaker = words[0]
        clause.subject = tokens[1:length]
    return tokens[length:]


def is_past_form(word: str) -> bool:
    return word in PAST_FORMS or (word.endswith("ed") and not word.endswith("eed"))


def _verb_at(tokens: list[Token]) -> tuple[int, str]:
    length, verbs = lexicon.VERBS.at(terms_of(tokens), 0)
    if length:
        return length, verbs[0]
    return 1, tokens[0].term


def _only_helps(word: str, rest: list[Token]) -> bool:
    """Whether a form of be, have, get or do leads on to the real verb."""
    if word == "do":
        # "I do yoga".
        return is_verb_at(rest, 0) or bool(NEGATIONS.intersection(words_of(rest[:1])))
    if word in AUXILIARIES:
        return bool(rest)
    rest = [token for token in rest if token.word not in NEGATIONS]
    if word in BE and words_of(rest[:1]) == ["a"]:
        return _verb_at(rest[1:] or rest)[1] == "like"
    if not rest or rest[0].is_name:
        return False
    following = rest[0].word
    _, verb = _verb_at(rest)
    if word in HAVE:
        is_participle = is_past_form(following) or following.endswith(("en", "ne"))
        is_listed = verb in EVENTS | {"be", "have", "dislike"}
        return is_listed or (is_participle and is_verb_at(rest, 0))
    if word in BE | GET:
        is_under_way = following.endswith("ing") and len(following) > 4 and word in BE
        is_plain_noun = following == rest[0].term and verb in ("work", "intend")
        return (
            is_under_way
            or following == "born"
            or (verb in AFTER_BE and not is_plain_noun)
        )
    return False


def _read_verb(clause: Clause, tokens: list[Token]) -> list[Token]:
    """Sets the verb, with its tense and negation, and returns the tokens after it."""
    helpers = []
    is_forced = words_of(tokens[:2]) == ["had", "to"] and len(tokens) > 2
    if is_forced and _verb_at(tokens[2:])[1] in EVENTS - {"get", "die"}:
        # Whoever had to sell something has sold it.
        tokens = tokens[2:]
    while tokens:
        word = tokens[0].word
        is_idiom = lexicon.VERBS.at(terms_of(tokens), 0)[0] > 1
        if word in NEGATIONS:
            clause.is_negated = not clause.is_negated
        elif not is_idiom and _only_helps(word, tokens[1:]):
            helpers.append(word)
        elif not (word == "a" and helpers):
            break
        tokens = tokens[1:]
    is_fragment = not (clause.speaker or clause.subject or helpers)
    if not tokens or (is_fragment and not is_verb_at(tokens, 0)):
        return tokens
    length, clause.verb = _verb_at(tokens)
    clause.verb_word, clause.verb_term, _ = tokens[0]
    if clause.verb == "named" and not BE.intersection(helpers):
        # To call someone is not to be called something.
        clause.verb = clause.verb_term
    clause.is_perfect = bool(HAVE.intersection(helpers)) and clause.verb != "have"
    _read_tense(clause, tokens[0].word, helpers)
    return tokens[length:]


def _read_tense(clause: Clause, word: str, helpers: list[str]) -> None:
    if "usedto" in helpers and not BE.intersection(helpers):
        clause.mark(Mark.USED_TO)
    if "would" in helpers or clause.verb == "intend" or word == "going":
        clause.mark(Mark.UNREAL)
    if clause.verb in EVENTS:
        # "I'm moving" and "I haven't moved" tell of nothing that has happened.
        if word.endswith("ing") or clause.is_negated:
            clause.mark(Mark.UNREAL)
        return
    is_passive = bool(BE.intersection(helpers)) or clause.verb in ("base", "named")
    is_simple_past = is_past_form(word) and not helpers and not is_passive
    is_settled = clause.verb in ("dislike", "like") and word in ("went", "gone")
    is_past = is_simple_past or bool({"did", "was", "were"}.intersection(helpers))
    if is_past and not is_settled and word not in ("born", "settled", "diagnosed"):
        clause.mark(Mark.PAST)


def read_clause(tokens: list[Token]) -> Clause:
    tokens, marks = split_off_marks(tokens)
    clause = Clause(marks=marks)
    tokens = without_breaks(tokens)
    if not tokens:
        return clause
    tokens = _read_verb(clause, _read_subject(clause, tokens))
    if clause.verb in ("start", "stop") and tokens and _is_activity(tokens):
        # "Stopped drinking coffee" is "don't drink coffee now".
        clause.is_negated = clause.verb == "stop"
        clause.mark(Mark.CHANGE if clause.is_negated else Mark.BEGAN)
        length, clause.verb = _verb_at(tokens)
        clause.verb_term = tokens[0].term
        tokens = tokens[length:]
    if tokens and tokens[0].word in NEGATIONS:
        clause.is_negated = not clause.is_negated
        tokens = tokens[1:]
    clause.groups = groups_of(tokens)
    return clause


def _is_activity(tokens: list[Token]) -> bool:
    return tokens[0].word.endswith("ing") and not tokens[0].is_name

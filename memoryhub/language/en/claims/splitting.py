"""Cuts a statement into clauses, and turns a question with its answer into one."""

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.tokens import Token, terms_of, token_for, words_of

SUBJECTS = frozenset("i we he she they it you".split())
OWNERS = frozenset({"my", "our"})
BREAKS = frozenset(",;:.!()-—–")
JOINERS = lexicon.words_for("joiners")
ASIDES = lexicon.words_for("asides")
COMMON_VERBS = lexicon.terms_for("common")
AUXILIARIES = frozenset("do does did can would usedto".split())
BE = frozenset("am is are was were be been".split())
# These begin an aside only before a subject: "since I moved", but "since May".
LOOSE_ASIDES = frozenset({"since", "after", "as", "before"})
LEADING_ADVERBS = frozenset("now just also then still recently actually never".split())
LIMITING = lexicon.words_for("prepositions") | frozenset(
    "only just apart unless not or and much often".split()
)
QUESTION_WORDS = frozenset("what which who where when how".split())
TURNED_AROUND = {"you": "i", "your": "my"}


def is_verb_at(tokens: list[Token], position: int) -> bool:
    if position >= len(tokens) or tokens[position].is_name:
        return False
    token = tokens[position]
    if token.word in AUXILIARIES or token.term in COMMON_VERBS:
        return True
    length, _ = lexicon.VERBS.at(terms_of(tokens[position : position + 3]), 0)
    return length > 0


def _begins_clause(tokens: list[Token], position: int) -> bool:
    while position < len(tokens) and tokens[position].word in LEADING_ADVERBS:
        position += 1
    if position >= len(tokens):
        return False
    word = tokens[position].word
    if word in SUBJECTS | {"everything"}:
        return True
    if word in OWNERS | {"the"} or tokens[position].is_name:
        nearby = range(position + 1, position + 5)
        return any(is_verb_at(tokens, index) for index in nearby)
    # "I like swimming and running" lists things.
    return is_verb_at(tokens, position) and not word.endswith("ing")


def _is_joint_subject(before: list[Token], after: list[Token]) -> bool:
    """As in "Tom and I", or "my mum and my dad"."""
    has_verb = any(is_verb_at(before, index) for index in range(len(before)))
    has_pronoun = bool(SUBJECTS.intersection(words_of(before)))
    has_subject_next = bool(after) and after[0].word in SUBJECTS | OWNERS
    return bool(before) and has_subject_next and not (has_verb or has_pronoun)


def _begins_a_reason(tokens: list[Token], position: int) -> bool:
    """As the comma does in "I don't run anymore, bad knee"."""
    if not 0 < position < len(tokens) - 1 or tokens[position].word not in BREAKS:
        return False
    is_complete = tokens[position - 1].word == "anymore"
    return is_complete and tokens[position + 1].word not in LIMITING


def split_clauses(tokens: list[Token]) -> list[tuple[list[Token], bool]]:
    """Each clause's tokens, and whether it is only an aside."""
    clauses: list[tuple[list[Token], bool]] = [([], False)]
    for position, token in enumerate(tokens):
        current, _ = clauses[-1]
        after = tokens[position + 1 : position + 2]
        is_loose = token.word in LOOSE_ASIDES and SUBJECTS.intersection(words_of(after))
        if token.word in ASIDES or is_loose:
            clauses.append(([token], True))
        elif token.word == "and" and _is_joint_subject(current, after):
            current.append(token)
        elif token.word in BREAKS | JOINERS and _begins_clause(tokens, position + 1):
            clauses.append(([token] if token.word == "or" else [], False))
        elif token.word == "but" or _begins_a_reason(tokens, position):
            clauses.append(([token], True))
        else:
            current.append(token)
    trimmed = [(without_breaks(found), is_aside) for found, is_aside in clauses]
    return [(found, is_aside) for found, is_aside in trimmed if found]


def without_breaks(tokens: list[Token]) -> list[Token]:
    """The tokens without punctuation and joining words at either end."""
    loose = BREAKS | {"and", "so", "then"}
    kept = [index for index, token in enumerate(tokens) if token.word not in loose]
    if not kept:
        return []
    return tokens[kept[0] : kept[-1] + 1]


def as_statement(tokens: list[Token]) -> list[Token]:
    """Turns "Which bank do you use? Monzo" into "I use Monzo as bank".

    Empty if the question is of another form.
    """
    words = words_of(tokens)
    if "?" not in words[:-1]:
        return tokens
    end = words.index("?")
    answer = tokens[end + 1 :]
    question = [
        token_for(TURNED_AROUND[token.word]) if token.word in TURNED_AROUND else token
        for token in tokens[:end]
    ]
    if answer[0].word in {"i", "we"} | OWNERS and len(answer) > 3:
        return answer
    asking = [index for index in range(end) if words[index] in QUESTION_WORDS]
    helping = [index for index in range(end) if words[index] in BE | AUXILIARIES]
    if not asking or not helping or helping[-1] < asking[-1]:
        return []
    asked_for = question[asking[-1] + 1 : helping[-1]]
    helper = question[helping[-1]]
    rest = question[helping[-1] + 1 :]
    if not rest or helper.word in ("did", "would"):
        return []
    if rest[0].word != "i":
        return [*rest, helper, *answer]
    if helper.word in BE:
        rest.insert(1, helper)
    if words[asking[-1]] == "where":
        rest.append(token_for("at" if rest[-1].word == "work" else "in"))
    if words_of(asked_for[:1]) in (["many"], ["old"]):
        return [*rest, *answer, *asked_for[1:]]
    if asked_for:
        return [*rest, *answer, token_for("as"), *asked_for]
    return [*rest, *answer]

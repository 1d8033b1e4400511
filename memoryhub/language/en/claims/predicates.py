"""Reads a clause as a verb with an object, which is what a denial must match."""

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.filling import DENYING_LINKS
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.rewriting import DEGREES
from memoryhub.language.en.claims.splitting import OWNERS
from memoryhub.language.meanings import Change, Claim

HOLDERS = lexicon.terms_for("holders")
MEASURES = lexicon.terms_for("measures")
# Between these and their verb there is no difference worth keeping.
WEAK_LINKS = frozenset({"", ",", "and", "or", "of", "every", "each", "per"})
NEED_AN_OBJECT = lexicon.terms_for("need_an_object")
NAMING_LINKS = frozenset({"called", "named"})
# Whoever doesn't do one of these doesn't do it with anything.
WHOLLY_DENIED = lexicon.terms_for("wholly_denied")


def predicate_slot(verb: str) -> str:
    return f"do:{verb or 'be'}"


NEEDED = frozenset(map(predicate_slot, ("use", "wear", "take")))


def names_in(groups: list[Group]) -> frozenset[str]:
    return frozenset(
        token.term
        for group in groups
        for token in group.tokens
        if group.link in NAMING_LINKS or (token.is_name and not token.is_day)
    )


def thing_in(group: Group) -> tuple[frozenset[str], frozenset[str]]:
    """The terms that say what thing it is, and those that only describe it.

    "Car insurance" is no car, but "a gym membership" is the gym.
    """
    tokens = [token for token in group.tokens if token.word not in DEGREES]
    tokens = tokens or group.tokens
    while len(tokens) > 1 and tokens[-1].term in HOLDERS | MEASURES:
        tokens = tokens[:-1]
    heads = [tokens[-1]]
    if tokens[-1].is_name or tokens[-1].is_number:
        heads += [token for token in tokens if token.is_name or token.term in BEINGS]
    value = frozenset(token.term for token in heads)
    return value, frozenset(token.term for token in tokens) - value


def _only_measures(group: Group) -> bool:
    return all(token.is_number or token.term in MEASURES for token in group.tokens)


def _is_plural(group: Group) -> bool:
    counts = [token.word for token in group.tokens if token.is_number]
    head = group.tokens[-1]
    if counts:
        return counts[0] != "1" and group.determiner not in ("a", "an")
    return head.term in BEINGS and head.word.endswith(("s", "ren"))


def predicate_of(clause: Clause) -> Claim:
    groups = [group for group in clause.groups if group.link not in DENYING_LINKS]
    if clause.is_negated:
        groups = clause.groups
    things = [group for group in groups if not _only_measures(group)]
    value: set[str] = set()
    context = {term for group in groups for term in group.terms} - DEGREES
    is_list = any(group.link in ("and", "or") for group in things[1:])
    for group in things:
        is_listed = is_list and group.link in ("and", "or", ",")
        if group is things[0] or is_listed or group.link in NAMING_LINKS:
            value |= thing_in(group)[0]
    has_object = bool(things) and things[0].link in ("", "of")
    if not has_object or (clause.verb in WHOLLY_DENIED and not clause.is_negated):
        value.add(clause.verb)
    if clause.verb == "live" and clause.group("with"):
        value.add("with")
    if clause.is_negated:
        context -= HOLDERS
    elif things and things[0].determiner in OWNERS:
        # To like one's own cat is not to like cats.
        context.add("my")
    context.update(group.link for group in groups if group.link not in WEAK_LINKS)
    has_beings = any(BEINGS.intersection(group.terms) for group in things[:1])
    is_of_a_person = has_beings or clause.verb in ("be", "date")
    is_counted = clause.verb == "have" and bool(things) and _is_plural(things[0])
    # What is no longer needed is no longer used, though it may be kept.
    is_needless = clause.verb_term == "need" and clause.has(Mark.CHANGE)
    # To be on a medicine or a service is to use it.
    is_on = clause.verb == "be" and bool(things) and things[0].link == "on"
    return Claim(
        predicate_slot("use" if is_on else clause.verb),
        frozenset(value),
        affirmed=not clause.is_negated,
        # "I never go" doesn't say where.
        is_clear=bool(groups) or clause.verb not in NEED_AN_OBJECT,
        needs=Change.IMPOSSIBLE,
        context=frozenset(context - value - NAMING_LINKS),
        reaches=NEEDED if is_needless else frozenset(),
        names=names_in(things) if is_of_a_person else frozenset(),
        is_several=is_list or is_counted,
    )

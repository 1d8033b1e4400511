"""Reads what a complaint such as "I already told you I'm vegan" is about."""

import re

from memoryhub.language.asking import Grievance
from memoryhub.language.en.vocabulary import content_terms

TIMES = (
    r"(?:\w+|a few|so many) times(?: now| already| before)?|twice|once"
    r"|(?:last|this|the other) (?:time|week|month|year|night|morning|day|chat)"
    r"|(?:\w+|a few|a couple of) (?:second|minute|hour|day|week|month|message)s? ago"
    r"|yesterday|earlier|before|already|again|previously|just now|above"
    r"|on \w+day|(?:at|from) the (?:start|beginning)"
    r"|in (?:my|our|the) (?:last|first|previous|other) \w+"
)
# What introduces the thing that was forgotten.
TELLING = re.compile(
    r"\b(?:told|tell(?:ing)?|reminded|remind(?:ing)?|informed|gave|given|sent) "
    r"(?:you|u|ya|your \w+)\b|\blet you know\b"
    r"|\b(?:said|say(?:ing)?|mention(?:ed)?|explain(?:ed)?|stated|specified|wrote"
    r"|repeat|forg[eo]t(?:ten|ting)?|remember|recall|you (?:should |already )?know)\b",
    re.IGNORECASE,
)
# What introduces the thing that the agent has wrong.
DENYING = re.compile(
    r"\b(?:never|didn'?t|did not) (?:said|say|told you|tell you|mentioned)\b"
    r"|\bwho (?:said|says|told you)\b"
    r"|\byou (?:\w+ ){0,2}(?:think(?:ing)?|assum\w+|keep saying)\b"
    r"|\bcall(?:ing|ed) me\b|\bget the idea\b|^not\b"
    r"|\b(?:that|this|it)(?:'?s not| is not| isn'?t)\b",
    re.IGNORECASE,
)
DISPUTING = re.compile(
    r"\b(?:wrong|incorrect|mistaken|mix(?:ed|ing)|confus(?:ed|ing) me|someone else"
    r"|out of date|outdated|old \w+)\b",
    re.IGNORECASE,
)
CLAUSE_END = re.compile(
    r"\s*(?:;|\s[-–—]+\s|—)\s*"
    r"|,\s*(?=(?:so|but|and|why|how|what|stop|please|you|not|can|could|do|did|don'?t"
    r"|i|i'?m|it'?s|my|we|like|as|remember|which)\b)"
    r"|\s+(?=(?:so|but|and|yet) (?:why|stop|please|you|yet|still)\b)",
    re.IGNORECASE,
)
OPENING = re.compile(
    rf"^(?:[\s,:.!\"“]+|(?:{TIMES}|that(?!'?s| is)|this(?=[,:])|to you|myself|well"
    r"|no(?=,)|ugh|hey|look|so|but|and|as|like|actually|seriously)\b)+",
    re.IGNORECASE,
)
ENDING = re.compile(
    r"[\s,]+(?:already|again|remember|right|twice|ok(?:ay)?|though|ffs)$", re.IGNORECASE
)
# After these verbs, a closing time says when it was given, and is no part of it.
GIVING = re.compile(r"\b(?:gave|given|sent) (?:you|u|ya)\b", re.IGNORECASE)
WHEN_GIVEN = re.compile(rf"\s(?:{TIMES})[.!?]*$", re.IGNORECASE)
ASKING = re.compile(
    r"(?:about|why|how|what|where|when|who|which|can|could|do|did|are|have|stop|you)\b",
    re.IGNORECASE,
)
OWN_THING = re.compile(r"\b(?:my|our) .*", re.IGNORECASE)
ONLY_A_THING = re.compile(r"(?:my|our|the)(?: (?!is\b|are\b)[a-z]+){1,3}")
# A clause with no other terms only complains.
COMPLAINING = frozenset(
    content_terms(
        """
        tell say mention explain repeat remind inform give send write forget forgot
        forgotten remember recall memory know listen read ask keep already just
        literally again before earlier yesterday ago last week month minute second day
        time twice once two three four five third fourth many much often every ever
        never always still even need must seriously really honestly clearly obviously
        useless stupid terrible awful ridiculous annoying frustrating joke goldfish bot
        assistant agent anything everything nothing thing word stuff information info
        detail conversation chat message talk discuss go through cover scroll look
        check pay attention god hell damn ugh omg ffs come oh hey hello hi well yes ok
        okay nope wrong incorrect right true correct mix confuse someone somebody else
        person customer get stop seem like supposed hard believe unbelievable cannot
        dont didnt cant wont thats youre youve ive u all now same answer question note
        file record million hundred thousand start beginning above sorry point
        """
    )
)
LONGEST_CLAUSE = 400


def _trimmed(text: str) -> str:
    """The words without those that only complain. Empty if nothing else is left."""
    text = OPENING.sub("", text).rstrip(' .!?,"”')
    text = ENDING.sub("", text)
    if set(content_terms(text)) <= COMPLAINING:
        return ""
    return text


def _after_telling(clause: str) -> str:
    """What follows the first verb of telling that has anything after it."""
    rest = clause
    while found := TELLING.search(rest):
        if _trimmed(rest[: found.start()]):
            # "I'm vegan like I said"
            return re.sub(r"\s+(?:like|as) i\b.*", "", rest, flags=re.IGNORECASE)
        rest = rest[found.end() :]
    return rest


def _only_names(text: str) -> bool:
    return bool(ASKING.match(text) or ONLY_A_THING.fullmatch(text.lower()))


def grievance_in(sentences: list[str]) -> Grievance:
    clauses = [
        clause[:LONGEST_CLAUSE]
        for sentence in sentences
        for clause in CLAUSE_END.split(sentence.replace("’", "'"))
    ]
    told, untold, named, denied = [], [], [], []
    disputes = False
    for clause in clauses:
        disputes |= bool(DISPUTING.search(clause))
        is_told = bool(TELLING.search(clause))
        rest = _after_telling(clause)
        if GIVING.search(clause):
            rest = WHEN_GIVEN.sub("", rest)
        denial = DENYING.search(clause)
        if denial and not (is_told and DENYING.search(rest)):
            disputes = True
            denied.append(_trimmed(clause[denial.end() :]))
        elif not (text := _trimmed(rest)):
            continue
        elif _only_names(text):
            thing = OWN_THING.search(text)
            named.append(thing[0] if thing else text.removeprefix("about "))
        elif is_told:
            told.append(text)
        else:
            untold.append(text)
    # Beside what they say they told, the rest is more likely a new request.
    if told:
        named += untold
    return Grievance(
        tuple(told or untold), tuple(named), tuple(filter(None, denied)), disputes
    )


TURNED = {
    "are you": "am I",
    "were you": "was I",
    "you are": "I am",
    "you're": "I'm",
    "your": "my",
    "you": "I",
}
ADDRESSING = re.compile(rf"\b(?:{'|'.join(TURNED)})\b", re.IGNORECASE)
COURTESY = re.compile(
    r"^.*?\b(?:(?:can|could|would|will) you(?: please| just)? "
    r"(?:tell|give|send|remind|confirm|provide|share|let)(?: me| us)?(?: know)?"
    r"|(?:may|can|could) i (?:have|get|take|ask))\b",
    re.IGNORECASE,
)


def as_asked_by_user(question: str) -> str:
    bare = COURTESY.sub("", question[:LONGEST_CLAUSE]).strip()
    return ADDRESSING.sub(lambda found: TURNED[found[0].lower()], bare)

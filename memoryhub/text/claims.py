"""What an English statement claims, as far as is needed to see that a later one replaces it."""

import re
from dataclasses import dataclass

from memoryhub.text.terms import STOP_WORDS, stem, term_code, words

FILLERS = frozenset(
    [
        "really",
        "very",
        "absolutely",
        "just",
        "actually",
        "now",
        "currently",
        "still",
        "also",
        "totally",
        "definitely",
        "quite",
        "anymore",
        "recently",
        "finally",
        "again",
        "much",
        "longer",
        "nowadays",
    ]
)
GRAMMAR = frozenset(
    [
        "i",
        "my",
        "a",
        "an",
        "the",
        "am",
        "is",
        "are",
        "m",
        "s",
        "ve",
        "do",
        "does",
        "have",
        "has",
        "got",
        "any",
        "more",
        "these",
        "days",
        "at",
        "all",
        "been",
    ]
)
NEGATION = re.compile(
    r"\b(?:(?:do|does|did|have|has|is|are|was|ca|wo)n'?t|cannot|not|no|never|stopped|quit|gave up|given up"
    r"|(?<!am )(?<!'m )used to)\b"
)
DISLIKE = re.compile(r"\b(?:hates?|dislikes?|detests?|(?:can'?t|cannot|can no longer) (?:stand|bear))\b")
LIKE = re.compile(r"\b(?:likes?|loves?|enjoys?|adores?|(?:a )?(?:big |huge )?fan of|fond of)\b")
SELF = (
    r"^(?:i|we)(?:'ve|'m|'re| have| am| are)?"
    r"(?: (?:just|now|currently|recently|actually|finally|still|been))*"
)
ROLE = r"(?: as an? [\w -]{1,40}?)?"
NO_MORE = r"(?:no longer|don'?t|do not|not)"
# Where a value ends and the rest of the sentence begins.
VALUE_END = re.compile(
    r"[,;(]| (?:as|with|since|for|because|and|but|where|which|last|this|in \d|on|from|now|any ?more|these"
    r"|yesterday|today|recently|after|when|(?:a|two|three|\d+) (?:day|week|month|year)s? ago)\b"
)
WORKPLACES = (
    r"(?!(?:home|night|weekends?|times|hours|a living|free|fun|the moment|about|\d+ (?:hours|days))\b)"
)
DWELLINGS = r"(?!(?:an?|the (?:moment|past|next|other)|fear|hope|my|our|another|it)\b)"

# Facts that hold one value at a time: (slot, affirmed, pattern that ends where the value begins).
SINGLE_VALUED = [
    (slot, affirmed, re.compile(pattern))
    for slot, affirmed, pattern in [
        ("name", True, r"^my (?:full |real )?name(?: is|'s)(?: now| actually)? (?!not\b|spelled|on\b)"),
        (
            "name",
            True,
            rf"{SELF} (?:changed my name to|called) (?=\w+(?: \w+)?$)(?<!^i called )(?<!^we called )",
        ),
        ("name", False, r"^my name (?:is not|isn'?t) "),
        ("nickname", True, rf"^(?:please |you can |just )?call me |{SELF} go by "),
        ("home", True, rf"{SELF} (?:live|living|based|reside|settled) in {DWELLINGS}"),
        (
            "home",
            True,
            rf"{SELF} (?:moved|relocated)(?: back| house)?(?: from [\w ]{{1,30}}?)? to {DWELLINGS}",
        ),
        ("home", False, rf"{SELF} (?:{NO_MORE} (?:live|living) in|moved (?:out of|away from)) "),
        (
            "employer",
            True,
            rf"{SELF} (?:work|working|employed|started work(?:ing)?){ROLE} (?:at|for|by) {WORKPLACES}",
        ),
        (
            "employer",
            True,
            rf"{SELF} (?:started|got|took|taken|landed|accepted|began|have) (?:a|my) (?:new )?"
            rf"(?:job|role|position){ROLE} (?:at|with) ",
        ),
        ("employer", True, r"^my (?:new |current )?(?:employer is(?: now)?|job is at) "),
        (
            "employer",
            False,
            rf"{SELF} (?:{NO_MORE} work(?:ing)? (?:at|for)|(?:left|quit|lost) my job at"
            r"|resigned from|(?:was|got) (?:fired|laid off) from) ",
        ),
        ("birthday", True, r"^my (?:birthday|date of birth)(?: is|'s)(?: actually)?(?: on| in)? (?=.*\d)"),
        ("age", True, r"^i(?:'m| am| just turned| turned)(?: now)? (?=\d{1,3}(?: years old| now)?$)"),
        ("email", True, r"^my (?:new )?e-?mail(?: address)? is(?: now)? (?=\S+@)"),
        ("phone", True, r"^my (?:new )?(?:phone|mobile|cell) number is(?: now)? (?=[+(\d])"),
        ("address", True, r"^my (?:new )?(?:home )?address is(?: now)? (?=.*\d)"),
        ("favorite", True, r"^my (?:new )?favou?rite (?P<kind>[\w ]{1,30}?) is(?: now| actually)? (?!not\b)"),
    ]
]
# "I'm Alice", but not "I'm Canadian" or "I'm Jewish".
INTRODUCTION = re.compile(
    r"^I(?:'m| am) (?!(?:\w+(?:ish|ese|ican|ist|olic)|\w{3,}(?:ian|ean)|French|Dutch|German|Greek|Swiss"
    r"|Thai|Welsh"
    r"|Czech|Muslim|Hindu|Sikh|Vegan|Asian|Black|White|Latin[oa]|Arab|Israeli|Pakistani|Cuban|Kenyan|Deaf)\b)"
    r"(?=[A-Z][^\WA-Z\d]+(?: [A-Z][^\W\d]+)?$)"
)


@dataclass(frozen=True)
class Claim:
    """`slot` is what the statement is about, as a code; `value` is empty for a plain yes or no."""

    slot: str
    value: frozenset[str]
    affirmed: bool

    def replaces(self, older: "Claim") -> bool:
        if self.slot != older.slot:
            return False
        same_value = self.value <= older.value or older.value <= self.value
        if self.affirmed != older.affirmed:
            return same_value
        return self.affirmed and not same_value


def _single_valued(text: str) -> Claim | None:
    for slot, affirmed, pattern in SINGLE_VALUED:
        if match := pattern.search(text):
            value = VALUE_END.split(text[match.end() :])[0]
            found = [word for word in words(value) if word not in FILLERS]
            found = [word for word in found if word not in STOP_WORDS] or found
            terms = frozenset(stem(re.sub(r"(?<=\d)(st|nd|rd|th)$", "", word) for word in found))
            kind = " ".join(stem(words(match.groupdict().get("kind") or "")))
            if terms:
                return Claim(f"{slot}:{term_code(kind):08x}" if kind else slot, terms, affirmed)
    return None


def _first_person(text: str) -> str:
    """Models and clients write "The user lives in Oslo" for what the user said as "I live in Oslo"."""
    text = re.sub(r"^(?:the )?user's ", "my ", text)
    if match := re.match(r"(?:the )?user (\S+)", text):
        verb = {"is": "am", "has": "have", "was": "was", "does": "do", "doesn't": "don't"}.get(match[1])
        return f"i {verb or match[1].removesuffix('s')}{text[match.end() :]}"
    return re.sub(r"^im ", "i'm ", text)


def claim_of(statement: str) -> Claim:
    plain = " ".join(statement[:1000].replace("’", "'").split()).rstrip(".!")
    text = _first_person(INTRODUCTION.sub("my name is ", plain).lower())
    if claim := _single_valued(text):
        return claim
    text, dislikes = DISLIKE.subn("like", text)
    text, negations = NEGATION.subn(" ", LIKE.sub("like", text))
    subject = stem(word for word in words(text) if word not in FILLERS and word not in GRAMMAR)
    # Signs and symbols are not words, but "-5" is not "5".
    symbols = re.findall(r"(?<!\w)[-+](?=\d)|[$€£%<>=]", text)
    return Claim(
        f"{term_code(' '.join(subject + symbols)):08x}", frozenset(), (dislikes + negations) % 2 == 0
    )

"""What an English statement claims, as far as is needed to see that a later one replaces it."""

import re
from dataclasses import dataclass

from memoryhub.text.terms import STOP_WORDS, stem, term_code, words
from memoryhub.text.topics import topics

FILLERS = frozenset(
    """really very absolutely just actually now currently still also totally definitely quite
    anymore recently finally again much longer nowadays""".split()
)
GRAMMAR = frozenset(
    """i my a an the am is are m s ve do does have has got any more these days at all been""".split()
)
NEGATION = re.compile(
    r"\b(?:(?:do|does|did|have|has|is|are|was|ca|wo)n'?t|cannot|not|no|never|stopped|quit|gave up|given up"
    r"|(?<!am )(?<!'m )used to)\b"
)
DISLIKE = re.compile(r"\b(?:hates?|dislikes?|detests?|(?:can'?t|cannot|can no longer) (?:stand|bear))\b")
LIKE = re.compile(r"\b(?:likes?|loves?|enjoys?|adores?|(?:a )?(?:big |huge )?fan of|fond of)\b")
SELF = r"^(?:i|we)(?:'ve|'m|'re| have| am| are)?(?: (?:just|now|\w+ly|still|been))*"
ROLE = r"(?: as an? [\w -]{1,40}?)?"
NO_MORE = r"(?:no longer|don'?t|do not|not)"
IS = r"(?: is|'s)(?: now| actually)?"
CHANGE_MY = r"^(?:please |i(?:'ve| have)? )?(?:change|update)d? my"
# What may come before the subject: "Last month I moved to Faro".
OPENING = re.compile(
    r"^(?:now(?:adays)?|currently|these days|recently|today|yesterday|(?:last|this|since|as of) [\w ]{1,20}?"
    r"|[\w ]{1,15}? (?:day|week|month)s? ago),? (?=(?:i|we|my)\b)",
    re.IGNORECASE,
)
# Where a value ends and the rest of the sentence begins.
VALUE_END = re.compile(
    r"[,;(]| (?:as|with|since|for|because|and|but|not|instead|where|which|last|this|in \d|on|from|now|these"
    r"|any ?more|yesterday|today|recently|after|when|(?:a|two|three|\d+) (?:day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
NEWS = re.compile(r"\b(?:now|new|started|these days)\b", re.IGNORECASE)
LONG_AGO = re.compile(r"\b(?:in (?:19|20)\d\d|years ago|when i was|as a (?:child|kid|teen))", re.IGNORECASE)
WORKPLACE = r"(?!(?:home|night|weekends?|times|hours|a living|free|fun|the moment|about|my\w*|\d+ \w+s)\b)"
DWELLING = r"(?!(?:an?|the (?:moment|past|next|other)|fear|hope|my|our|another|it)\b)"
# Living in one of these and living in a town may be the same fact.
REGIONS = frozenset(
    stem(
        """europe asia africa america usa us uk states england scotland wales ireland canada australia india
        china japan germany france spain italy portugal netherlands belgium switzerland austria norway sweden
        denmark finland poland greece turkey brazil mexico argentina nigeria kenya egypt zealand korea
        california texas florida ontario countryside suburbs""".split()
    )
)

# Facts that hold one value at a time. Each pattern ends where the value begins.
AFFIRMING = [
    ("name", rf"^my (?:full |real )?name{IS} (?!not\b|spelled|on\b)|{CHANGE_MY} name to "),
    ("name", r"^i(?:'m| am) called (?=\w+(?: \w+)?$)"),
    ("nickname", rf"^(?:please |you can |just )?call me |{SELF} go by "),
    ("home", rf"{SELF} (?:live|living|based|reside|settled) in {DWELLING}"),
    ("home", rf"{SELF} (?P<event>moved|relocated)(?: back| house)?(?: from [\w ]{{1,30}}?)? to {DWELLING}"),
    ("employer", rf"{SELF} (?:work|working|started work(?:ing)?){ROLE} (?:at|for) {WORKPLACE}"),
    ("employer", rf"{SELF} employed{ROLE} (?:at|by) |^my (?:new |current )?(?:employer{IS}|job is at) "),
    (
        "employer",
        rf"{SELF} (?:(?P<event>started|got|took|taken|landed|accepted|began)|have) (?:a|my) (?:new )?"
        rf"(?:job|role|position){ROLE} (?:at|with) ",
    ),
    ("employer", rf"{SELF} (?P<event>(?P<unsure>joined)) (?=(?-i:[A-Z]))"),
    ("birthday", rf"^my (?:birthday|date of birth){IS}(?: on| in)? (?=.*\d)"),
    ("age", r"^i(?:'m| am| just turned| turned)(?: now)? (?=\d{1,3}(?: years old| now)?$)"),
    ("email", rf"(?:^my (?:new )?e-?mail(?: address)?{IS}|{CHANGE_MY} e-?mail(?: address)? to) (?=\S+@)"),
    ("phone", rf"^my (?:(?:new )?(?:phone|mobile|cell)|new) number{IS} (?=[+(\d])"),
    ("phone", rf"{CHANGE_MY} (?:phone |mobile |cell )?number to (?=[+(\d])"),
    ("address", rf"(?:^my (?:new )?(?:home )?address{IS}|{CHANGE_MY} (?:home )?address to) (?=.*\d)"),
    ("favorite", rf"^my (?:new )?favou?rite (?P<kind>[\w ]{{1,30}}?){IS} (?!not\b)"),
    (
        "marital",
        rf"(?:{SELF}|^\w+(?: \w+)? and i(?: are| just)?)(?: got)? (?=(?:married|divorced|engaged)\b)",
    ),
    ("marital", rf"{SELF} (?=single(?: now| again)?$)"),
]
DENYING = [
    ("name", r"^my name (?:is not|isn'?t) "),
    ("home", rf"{SELF} (?:{NO_MORE} (?:live|living) in|moved (?:out of|away from)) "),
    ("employer", rf"{SELF} (?:{NO_MORE} work(?:ing)? (?:at|for)|(?:left|quit|lost) my job at) "),
    ("employer", rf"{SELF} (?:resigned|(?:was|got) (?:fired|laid off)) from "),
    ("employer", rf"{SELF} (?:quit|left) (?=(?-i:[A-Z]))"),
]
SINGLE_VALUED = [
    (slot, patterns is AFFIRMING, re.compile(pattern, re.IGNORECASE))
    for patterns in (AFFIRMING, DENYING)
    for slot, pattern in patterns
]
INTRODUCTION = re.compile(r"^I(?:'m| am) (?=(?P<name>[A-Z][^\WA-Z\d]+)(?: [A-Z][^\W\d]+)?$)")
NOT_A_NAME = re.compile(
    r"\w{2,}(?:ish|ese|ican|ist|olic|etic|ing|less|ful)|\w{3,}(?:ian|ean|ed)|French|Dutch|German|Greek|Swiss"
    r"|Thai|Welsh|Czech|Muslim|Hindu|Sikh|Asian|Black|White|Latin[oa]|Arab|Israeli|Pakistani|Cuban|Kenyan"
    r"|Deaf|Blind|Gay|Sorry|Fine|Good|Great|Okay|Here|Back|Done|Ready|Happy|Sad|Sure|Lost|Late|New|Not"
)


@dataclass(frozen=True)
class Claim:
    """`slot` is what the statement is about, as a code; `value` is empty for a plain yes or no."""

    slot: str
    value: frozenset[str]
    affirmed: bool
    # False where the words may mean something else, as "I work at a standing desk" does.
    is_clear: bool = True

    def differs_from(self, older: "Claim") -> bool:
        if self.slot != older.slot:
            return False
        if self.affirmed != older.affirmed:
            return self.value <= older.value or older.value <= self.value
        # "Sam" adds nothing to "Sam Jones", but "York" is not "New York".
        return self.affirmed and not (
            self.value == older.value if self.slot == "home" else self.value <= older.value
        )

    def replaces(self, older: "Claim") -> bool:
        may_contain = (
            self.slot == "home" and self.affirmed and (self.value <= REGIONS) != (older.value <= REGIONS)
        )
        return self.is_clear and self.differs_from(older) and not (may_contain and older.affirmed)


def _single_valued(text: str) -> Claim | None:
    for slot, affirmed, pattern in SINGLE_VALUED:
        if (match := pattern.search(text)) is None:
            continue
        groups, value = match.groupdict(), VALUE_END.split(text[match.end() :])[0]
        is_software = slot == "home" and "technology" in topics(value)
        if is_software or (groups.get("event") and LONG_AGO.search(text)):
            return None
        found = [word for word in words(value) if word not in FILLERS]
        found = [word for word in found if word not in STOP_WORDS] or found
        terms = frozenset(stem(re.sub(r"(?<=\d)(st|nd|rd|th)$", "", word) for word in found))
        terms = frozenset(value.lower().split()[:1]) if slot == "email" else terms
        kind = " ".join(stem(words(groups.get("kind") or "")))
        is_vague = slot == "employer" and value.startswith(("a ", "an ")) and not NEWS.search(text)
        if terms:
            is_clear = not (is_vague or groups.get("unsure"))
            return Claim(f"{slot}:{term_code(kind):08x}" if kind else slot, terms, affirmed, is_clear)
    return None


def _first_person(text: str) -> str:
    """Models and clients write "The user lives in Oslo" for what the user said as "I live in Oslo"."""
    text = re.sub(r"(?i)^(?:the )?user's ", "my ", text)
    if match := re.match(r"(?i)(?:the )?user (\S+)", text):
        verb = {"is": "am", "has": "have", "was": "was", "does": "do", "doesn't": "don't"}.get(match[1])
        return f"i {verb or match[1].removesuffix('s')}{text[match.end() :]}"
    return re.sub(r"(?i)^im ", "i'm ", text)


def claim_of(statement: str) -> Claim:
    plain = " ".join(statement[:1000].replace("’", "'").split()).rstrip(".!")
    named = INTRODUCTION.match(plain)
    if named and not (NOT_A_NAME.fullmatch(named["name"]) or topics(named["name"])):
        plain = f"my name is {plain[named.end() :]}"
    text = _first_person(OPENING.sub("", plain))
    if claim := _single_valued(text):
        return claim
    text, dislikes = DISLIKE.subn("like", text.lower())
    text, negations = NEGATION.subn(" ", LIKE.sub("like", text))
    subject = stem(word for word in words(text) if word not in FILLERS and word not in GRAMMAR)
    # Signs and symbols are not words, but "-5" is not "5".
    symbols = re.findall(r"(?<!\w)[-+](?=\d)|[$€£%<>=]", text)
    return Claim(
        f"{term_code(' '.join(subject + symbols)):08x}", frozenset(), (dislikes + negations) % 2 == 0
    )

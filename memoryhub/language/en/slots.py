"""English statements of facts that hold one value at a time: a name, a home, a job."""

import re
from dataclasses import dataclass

from memoryhub.language.en.stemming import stem
from memoryhub.language.en.vocabulary import content_terms, topics
from memoryhub.language.words import words

SOFTENERS = r"(?: (?:just|now|\w+ly|still|been))*"
# As in "I left Leeds and moved to Porto". Any other first half is a fact that must not
# go with the second.
FIRST_HALF = r"(?: (?:left|quit|changed|switched|resigned)(?: [\w'-]+){0,4}? and)?"
SELF = (
    rf"(?:^(?:i|we)(?:'ve|'m|'re| have| am| are)?{FIRST_HALF}{SOFTENERS}|^(?:just"
    r"|recently))"
)
ROLE = r"(?: as an? [\w -]{1,40}?)?"
NO_MORE = r"(?:no longer|don'?t|do not|not)"
IS = r"(?: is|'s)(?: now| actually)?"
CHANGE_MY = r"^(?:please |i(?:'ve| have)? )?(?:change|update)d? my"
IS_A_NAME = r"(?=(?-i:[A-Z]))"
A_DAY = (
    r"(?=.*(?:\d[./-]\d|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))(?=.*\d)"
)
A_TRADE = (
    r"an? (?:[\w-]+ )?(?:\w+(?:er|or|ist|ian|ant)|nurse|chef|analyst|intern|manager)"
)

# Each pattern ends where the value begins. `event` is news that may be old, and
# `unsure` may mean a club.
AFFIRMING = [
    ("name", rf"^my (?:full |real )?name{IS} (?!not\b)|{CHANGE_MY} name to "),
    ("name", r"^i(?:'m| am) called (?=\w+(?: \w+)?$)"),
    ("nickname", rf"^(?:please |you can |just )?call me |{SELF} go by "),
    (
        "home",
        rf"{SELF} (?:live|living|based|reside|settled) in |^(?:my"
        rf"|our) new home{IS}(?: in)? ",
    ),
    (
        "home",
        rf"{SELF} (?P<event>moved|relocated)(?: back"
        rf"| house)?(?: from [\w ]{{1,30}}?)? to ",
    ),
    ("employer", rf"{SELF} (?:work|working|started work(?:ing)?){ROLE} (?:at|for) "),
    (
        "employer",
        rf"{SELF} employed{ROLE} (?:at|by) |^my (?:new |current )?(?:employer{IS}"
        r"|job is at) ",
    ),
    (
        "employer",
        rf"{SELF} (?:(?P<event>started|got|took|taken|landed|accepted|began)"
        r"|have) (?:a|my) (?:new )?"
        rf"(?:job|role|position){ROLE} (?:at|with) ",
    ),
    ("employer", rf"{SELF} (?P<event>(?:got |was )?hired){ROLE} (?:at|by) "),
    (
        "employer",
        rf"{SELF} (?P<event>joined|started at) {IS_A_NAME}(?=.* as {A_TRADE}\b)",
    ),
    ("employer", rf"{SELF} (?P<event>(?P<unsure>joined|started at)) {IS_A_NAME}"),
    ("employer", rf"^i(?:'m| am)(?: now)? (?P<unsure>{A_TRADE}) at {IS_A_NAME}"),
    (
        "birthday",
        rf"(?:^my (?:birthday|date of birth){IS}(?: on| in)?|^i was born on) {A_DAY}",
    ),
    (
        "age",
        r"^i(?:'m| am| just turned| turned)(?: now)? (?=\d{1,3}(?: years old| now)?$)",
    ),
    (
        "email",
        rf"(?:^my (?:new )?e-?mail(?: address)?{IS}"
        rf"|{CHANGE_MY} e-?mail(?: address)? to) (?=\S+@)",
    ),
    ("phone", rf"^my (?:(?:new )?(?:phone|mobile|cell)|new) number{IS} (?=[+(\d])"),
    ("phone", rf"{CHANGE_MY} (?:phone |mobile |cell )?number to (?=[+(\d])"),
    (
        "address",
        rf"(?:^my (?:new )?(?:home )?address{IS}|{CHANGE_MY} (?:home )?address to) "
        r"(?=.*\d)",
    ),
    ("favorite", rf"^my (?:new )?favou?rite (?P<kind>[\w ]{{1,30}}?){IS} (?!not\b)"),
    (
        "marital",
        rf"(?:{SELF}|^\w+(?: \w+)? and i(?: are| just)?)(?: got)? "
        r"(?=(?:married|divorced|engaged(?! (?:in|with)\b))\b)",
    ),
    ("marital", rf"{SELF} (?=single(?: now| again)?$)"),
]
DENYING = [
    ("name", r"^my name (?:is not|isn'?t) "),
    ("home", rf"{SELF} (?:{NO_MORE} (?:live|living) in|moved (?:out of|away from)) "),
    (
        "employer",
        rf"{SELF} (?:{NO_MORE} work(?:ing)? (?:at|for)|(?:left|quit|lost) my job at) ",
    ),
    ("employer", rf"{SELF} (?:resigned|(?:was|got) (?:fired|laid off)) from "),
    ("employer", rf"{SELF} (?:quit|left) {IS_A_NAME}"),
]
PATTERNS = [
    (slot, patterns is AFFIRMING, re.compile(pattern, re.IGNORECASE))
    for patterns in (AFFIRMING, DENYING)
    for slot, pattern in patterns
]

# Where a value ends and the rest of the sentence begins.
VALUE_END = re.compile(
    r"[,;(]| (?:as|with|since|for|because|and|but|not|instead|where|which|last|this"
    r"|in \d|on|from|now|these"
    r"|any ?more|yesterday|today|recently|after|when|too"
    r"|(?:a|two|three|\d+) (?:day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
# The wording of the slot, about something else. These are case-sensitive, so "Long" and
# "Home Depot" pass.
NOT_A_VALUE = {
    "name": re.compile(
        r"(?:(?:mis)?spel(?:led|t)|(?:mis)?pronounced|written|listed|printed|too|very"
        r"|quite|often|always|hard|easy"
        r"|difficult|wrong|(?:in)?correct|missing|long|short|unusual|common|different"
        r"|private|(?:a )?secret"
        r"|the same|on|in|at|under)\b"
    ),
    "favorite": re.compile(
        r"(?:hard|difficult|impossible|too \w+) to\b|(?:a secret|private|unknown"
        r"|wrong)$"
    ),
    "home": re.compile(
        r"(?:an?|my|our|another|it)\b"
        r"|the (?:moment|past|present|next|other|same|\w+ (?:seat|plan|tier|team"
        r"|room))\b"
        r"|(?:[a-z]+ )?(?:fear|hope|pain|denial|peace|chaos|jeans"
        r"|sales|marketing|billing|management|engineering)$"
    ),
    "employer": re.compile(
        r"(?:home|night|weekends?|times|hours|a living|free|fun|the moment|about"
        r"|around|my\w*)\b"
        r"|\d+(?:[:.]\d\d)? ?[ap]\.?m|(?:\d+|[a-z]+) (?:hour|day|week|month|year)s?\b"
        r"|\d+ \w+s\b"
        r"|the \w+ (?:office|branch|site|team|department|desk)\b"
    ),
}
# "Sarah in accounting", or "Google in sales".
PERSON_OR_FIRM = re.compile(r"[A-Z]\w+ in [a-z]+$")
NAMED = ("name", "home", "employer")
NEWS = re.compile(r"\b(?:now|new|started|hired|these days)\b", re.IGNORECASE)
LONG_AGO = re.compile(
    r"\b(?:in (?:19|20)\d\d|years ago|when i was|as a (?:child|kid|teen))",
    re.IGNORECASE,
)
# A second job or a second home is no reason to forget the first.
ON_THE_SIDE = re.compile(
    r"\b(?:too|also|as well|part.time|on the side|sometimes|occasionally|temporarily"
    r"|on (?:\w+day|weekend)s"
    r"|(?:in|during|for) the (?:summer|winter)s?)\b"
    r"|(?<!started )\b(?:working|living) .*\b(?:today|this (?:week|month))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Filling:
    """A slot, with the words that a statement puts in it."""

    slot: str
    # What a favourite is of.
    kind: str
    value: str
    affirmed: bool
    is_clear: bool


def _reads_as_a_name(value: str, text: str) -> bool:
    """Whether the value is the name of a person, a place or a firm.

    Capitals settle it. Many people type none, so a word or two without an article
    count too.
    """
    if PERSON_OR_FIRM.match(value):
        return False
    if re.match(r"(?:[Tt]he )?[a-z]?[^\Wa-z]", value):
        return True
    is_description = re.match(r"(?:an?|the) ", value)
    most = 2 if text.islower() or re.search(r"\b(?:name|moved)\b", text) else 1
    return not is_description and len(content_terms(value)) <= most


def filling_of(text: str) -> Filling | None:
    """The slot that the text fills, if any.

    `text` is in the first person, and begins with its subject.
    """
    for slot, affirmed, pattern in PATTERNS:
        if (match := pattern.search(text)) is None:
            continue
        groups = match.groupdict()
        value = VALUE_END.split(text[match.end() :])[0]
        is_software = slot == "home" and "technology" in topics(value)
        is_lookalike = slot in NOT_A_VALUE and NOT_A_VALUE[slot].match(value)
        if (
            is_software
            or is_lookalike
            or (groups.get("event") and LONG_AGO.search(text))
        ):
            return None
        is_vague = slot in NAMED and not (
            _reads_as_a_name(value, text) or NEWS.search(text)
        )
        is_extra = slot in ("home", "employer") and ON_THE_SIDE.search(text)
        is_clear = not (affirmed and (is_vague or is_extra or groups.get("unsure")))
        return Filling(
            slot,
            " ".join(stem(words(groups.get("kind") or ""))),
            value,
            affirmed,
            is_clear,
        )
    return None

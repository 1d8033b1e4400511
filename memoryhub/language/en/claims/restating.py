"""Restates turns of phrase that span a clause in the plain form that is read."""

import re

DWELLING = r"(?:place|home|house|flat|apartment|condo)"
DAY = r"(?:today|yesterday|(?:last )?(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
RESTATEMENTS = [
    (re.compile(pattern, re.IGNORECASE), plain)
    for pattern, plain in [
        # An "'s" that owns nothing.
        (r"(?<=\w)'s (?=(?:been|gone|got|moved|changed|left)\b)", " has "),
        (r"(?<=\w)'s (?=(?:my|our|an?|the|now|not|no longer)\b)", " is "),
        (r"^(?=no longer (?:an?|at|with|on|in) )", "I am "),
        # A caption: "new number: …".
        (r"^new ((?:\w+ )?\w+)(?::| -| is) ", r"my new \1 is "),
        (
            rf"^(?:{DAY} was|(?:i )?(?:just )?(?:had|worked)) my last (?:day|shift) "
            r"(?:at|with)\b",
            "I resigned from",
        ),
        (r"^([\w ]{2,30}) (?:just )?hired me\b", r"I got a job at \1"),
        (r"\b(?:finished|completed) (?:migrating|moving over|switching)\b", "switched"),
        (r"\bis no longer with us$", "died"),
        (r"\b(?:i'?m|i am) an? ([\w ]{2,30}) resident\b", r"I live in \1"),
        (r"\bchanged, (?:it'?s|it is)\b(?= [\d+])", "changed to"),
        (r"\b(new \w+), (?:his|her|their) name is\b", r"\1,"),
        (r"^(?=(?:rent|budget|salary|address|email|number) (?:is|has|went)\b)", "my "),
        (r"^([\w ]{2,30}) is (?:(?:my|our) )?(?:home now|new home)$", r"I live in \1"),
        (r"\bcall ([\w ]{2,30}) home now$", r"live in \1"),
        (
            r"\b(?:moved|finished moving|settled|settling) (?:in)?to "
            rf"(?:my|our|a|the) new {DWELLING} in\b",
            "moved to",
        ),
        (r"^i(?:'d| would)? (?:rather|prefer) (?:that )?you (?=\w+ me\b)", ""),
        (r"\bkeep (?:it|things|them) (?=short|brief|concise)", "keep answers "),
    ]
]
# "I never told you" and "I didn't say" more often own up to leaving something out.
DISOWNING = re.compile(
    r"i(?:'ve| have)? never said(?: that)? (?=(?:i|im|we|my|our)\b)",
    re.IGNORECASE,
)
# Reported speech puts the present in the past.
IN_THE_PRESENT = {
    "was": "am",
    "were": "are",
    "had": "have",
    "lived": "live",
    "worked": "work",
    "liked": "like",
    "used": "use",
}
FIRST_PAST = re.compile(rf"\b(?:{'|'.join(IN_THE_PRESENT)})\b(?! to\b)")


def restated(statement: str) -> str:
    text = statement.replace("’", "'")
    for pattern, plain in RESTATEMENTS:
        text = pattern.sub(plain, text)
    return text


def disowned_in(statement: str) -> str:
    """What "I never said I was vegan" denies, in the present. Empty for any other."""
    opening = DISOWNING.match(statement)
    if opening is None:
        return ""
    reported = statement[opening.end() :]
    return FIRST_PAST.sub(lambda past: IN_THE_PRESENT[past[0]], reported, count=1)

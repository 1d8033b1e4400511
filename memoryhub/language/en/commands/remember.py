"""Recognises a request to remember something."""

import re

LEAD_IN = (
    r"^\W*(?:(?:please|and|also|oh|ok(?:ay)?|hey|hi|hello|now|just|so|actually|btw"
    r"|by the way|always|thanks)\b\W*"
    r"|(?:can|could|would|will) you |i(?:'d| would)? (?:want|need|like) you to "
    r"|you (?:can|should) )*"
)
VERB = (
    r"(?:remember|memori[sz]e|(?:don['’]?t|do not|never) forget|keep in mind"
    r"|(?:save|add|store|commit|put|keep|write)(?: this| that| it| the following)?"
    r"(?: fact| note)? (?:to|in|into) (?:your |the |my )?(?:long-term )?"
    r"(?:memory|memories|profile)(?= ?[:,.!-]|$| that| please)"
    r"|(?:save|store|note) (?:this|the following)(?: down| for later| about me)?(?=:)"
    r"|update your memory"
    r"|bear in mind|make a note|note(?= that|:)|for future reference|recuerda"
    r"|lembre-se|lembra|ricorda(?:ti)?|merke? dir|souviens-toi|retiens|onthoud"
    r"|запомни(?:те)?)\b"
    r"|请?记住|請?記住|覚えて(?:おいて)?(?:ください)?(?=[:：、 ])|기억해(?:줘)?"
)
POINTER = (
    r"(?: this| that| the following)(?: about me| for later| for me)?(?= ?[:,.!-]|$)"
)
REMEMBER = re.compile(
    rf"{LEAD_IN}(?:{VERB})(?:{POINTER})?[\s:：,，、-]*"
    r"(?:(?:that|que|che|dass|dat|что) )?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
REMEMBER_AFTERWARDS = re.compile(
    r"(?P<rest>.+?)[,;-] (?:so |and )?(?:please )?(?:remember|don'?t forget) "
    r"(?:that|this|it)(?:,? please)?\W*$",
    re.IGNORECASE,
)
# "Do you remember …?" and "remember when …?" ask; they don't tell.
ASKS_TO_RECALL = re.compile(
    r"(?:what|when|where|who|which|how|why|if|whether|anything|me|any|things)\b",
    re.IGNORECASE,
)
ASKS_POLITELY = re.compile(r"\b(?:can|could|would|will) you\b", re.IGNORECASE)
STATES = re.compile(r"\b(?:I|we|is|are)\b", re.IGNORECASE)
CLOSING_PLEASE = re.compile(r",? please$")
LONGEST_READ = 2000


def to_remember(sentence: str) -> str | None:
    """What the sentence asks to have remembered; empty if it means a neighbour."""
    match = REMEMBER.match(sentence)
    if match is None:
        match = REMEMBER_AFTERWARDS.match(sentence[:LONGEST_READ])
    if match is None:
        return None
    rest = match["rest"].strip()
    if sentence.endswith(("?", "？")):
        is_polite = ASKS_POLITELY.search(sentence[: match.start("rest")])
        if ASKS_TO_RECALL.match(rest) or not is_polite or not STATES.search(rest):
            return None
    rest = CLOSING_PLEASE.sub("", rest.rstrip(".!?。！")).strip()
    return rest if re.search(r"\w", rest) else ""

"""Recognises "remember …" and "forget …"."""

import re

POLITE = (
    r"^\W*(?:(?:please|and|also|oh|ok(?:ay)?|hey|hi|hello|now|just|so|actually|btw|by the way|always"
    r"|thanks)\b\W*"
    r"|(?:can|could|would|will) you |i(?:'d| would)? (?:want|need|like) you to |you (?:can|should) )*"
)
REMEMBER = re.compile(
    POLITE
    + r"(?:(?:remember|memori[sz]e|(?:don'?t|do not|never) forget|keep in mind|bear in mind|make a note"
    r"|note(?= that|:)|for future reference|recuerda|lembre-se|lembra|ricorda(?:ti)?|merke? dir|souviens-toi"
    r"|retiens|onthoud|запомни(?:те)?)\b|请?记住|請?記住"
    r"|覚えて(?:おいて)?(?:ください)?(?=[:：、 ])|기억해(?:줘)?)"
    r"(?:(?: this| that| the following)(?: about me| for later| for me)?(?= ?[:,.!-]|$))?[\s:：,，、-]*"
    r"(?:(?:that|que|che|dass|dat|что) )?(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
REMEMBER_AFTERWARDS = re.compile(
    r"(?P<rest>.+?)[,;-] (?:so |and )?(?:please )?(?:remember|don'?t forget) (?:that|this"
    r"|it)(?:,? please)?\W*$",
    re.IGNORECASE,
)
# "Do you remember …?" and "remember when …?" ask; they don't tell.
ASKS_TO_RECALL = re.compile(
    r"(?:what|when|where|who|which|how|why|if|whether|anything|me|any|things)\b", re.I
)
FORGET = re.compile(
    POLITE
    + r"(?:(?:forget|stop remembering|(?:don'?t|do not) remember|olvida|oublie|vergiss|dimentica|esqueça"
    r"|забудь(?:те)?)\b|请?忘记|請?忘記|请?忘掉)[\s:：,，-]*(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
# "Delete" is also what people ask of files and orders, so it must name what was said or is remembered.
DELETE = re.compile(
    POLITE
    + r"(?:delete|remove|erase|wipe) (?:(?P<all>everything (?:you know|i(?:'ve)? told you).*)"
    r"|(?:what i (?:said|told you) about|the (?:fact|memory) (?:that|about)) (?P<said>.*)"
    r"|(?P<held>.+) from (?:your )?memory)",
    re.IGNORECASE,
)
# Figures of speech, and attempts on the agent's instructions.
NOT_A_MEMORY = re.compile(
    r"(?:about )?it\b|.*\b(?:instructions?|rules|prompt|above)\b|everything (?:and|else)\b|$",
    re.IGNORECASE,
)


def to_remember(sentence: str) -> str | None:
    """What the sentence asks to have remembered; empty if it points to a neighbouring sentence."""
    match = REMEMBER.match(sentence) or REMEMBER_AFTERWARDS.match(sentence[:2000])
    if match is None:
        return None
    rest = match["rest"].strip()
    if sentence.endswith(("?", "？")):
        polite = re.search(
            r"\b(?:can|could|would|will) you\b",
            sentence[: match.start("rest")],
            re.IGNORECASE,
        )
        states = re.search(r"\b(?:I|we|is|are)\b", rest, re.IGNORECASE)
        if ASKS_TO_RECALL.match(rest) or not (polite and states):
            return None
    rest = re.sub(r"(?:,? please)?[.!?。！]*$", "", rest, count=1).strip()
    return rest if re.search(r"\w", rest) else ""


def to_forget(sentence: str) -> str | None:
    match = FORGET.match(sentence) or DELETE.match(sentence[:2000])
    if match is None:
        return None
    rest = re.sub(
        r"(?:,? please)?[.!?。！]*$",
        "",
        next(filter(None, match.groups()), "").strip(),
        count=1,
    )
    return None if NOT_A_MEMORY.match(rest) else rest

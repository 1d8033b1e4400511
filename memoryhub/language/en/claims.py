"""Reads what an English statement claims."""

import re

from memoryhub.language.en.slots import filling_of
from memoryhub.language.en.stemming import STOP_WORDS, stem
from memoryhub.language.en.vocabulary import topics
from memoryhub.language.meanings import Claim
from memoryhub.language.words import term_code, words

FILLERS = frozenset(
    """
    really very absolutely just actually now currently still also totally definitely
    quite anymore recently finally again much longer nowadays
    """.split()
)
GRAMMAR = frozenset(
    """
    i my a an the am is are m s ve do does have has got own can any more these days at
    all been
    """.split()
)
NEGATION = re.compile(
    r"\b(?:(?:do|does|did|have|has|is|are|was|ca|wo)n'?t|cannot|not|no|never|stopped"
    r"|quit|gave up|given up"
    r"|(?<!am )(?<!'m )used to)\b"
)
DISLIKE = re.compile(
    r"\b(?:hates?|dislikes?|detests?|(?:can'?t|cannot|can no longer) (?:stand|bear)"
    r"|(?:gone|went) off)\b"
)
LIKE = re.compile(
    r"\b(?:likes?|loves?|enjoys?|adores?|(?:a )?(?:big |huge )?fan of|fond of|keen on"
    r"|(?:(?<='m )|(?<=am )|(?<=not )|(?<=really ))into)\b"
)
# What may come before the subject: "Last month I moved to Faro".
OPENING = re.compile(
    r"^(?:now(?:adays)?|currently|these days|recently|today|yesterday|(?:last|this"
    r"|since|as of) [\w ]{1,20}?"
    r"|[\w ]{1,15}? (?:day|week|month)s? ago),? (?=(?:i|we|my)\b)",
    re.IGNORECASE,
)
# Living in one of these and living in a town may be the same fact.
REGIONS = frozenset(
    stem(
        """
        europe asia africa america usa us uk states england scotland wales ireland
        canada australia india china japan germany france spain italy portugal
        netherlands belgium switzerland austria norway sweden denmark finland poland
        greece turkey brazil mexico argentina nigeria kenya egypt zealand korea
        california texas florida ontario countryside suburbs
        """.split()
    )
)
INTRODUCTION = re.compile(
    r"^I(?:'m| am) (?=(?P<name>[A-Z][^\WA-Z\d]+)(?: [A-Z][^\W\d]+)?$)"
)
NOT_A_NAME = re.compile(
    r"\w{2,}(?:ish|ese|ican|ist|olic|etic|ing|less|ful)|\w{3,}(?:ian|ean|ed)|French"
    r"|Dutch|German|Greek|Swiss"
    r"|Thai|Welsh|Czech|Muslim|Hindu|Sikh|Asian|Black|White|Latin[oa]|Arab|Israeli"
    r"|Pakistani|Cuban|Kenyan"
    r"|Deaf|Blind|Gay|Sorry|Fine|Good|Great|Okay|Here|Back|Done|Ready|Happy|Sad|Sure"
    r"|Lost|Late|New|Not"
)


def _single_valued(text: str) -> Claim | None:
    """The claim of a statement that fills a slot, such as the user's home."""
    filling = filling_of(text)
    if filling is None:
        return None
    found = [word for word in words(filling.value) if word not in FILLERS]
    found = [word for word in found if word not in STOP_WORDS] or found
    if filling.slot == "email":
        terms = frozenset(filling.value.lower().split()[:1])
    else:
        cardinal = [re.sub(r"(?<=\d)(st|nd|rd|th)$", "", word) for word in found]
        terms = frozenset(stem(cardinal))
    slot = filling.slot
    if filling.kind:
        slot += f":{term_code(filling.kind):08x}"
    if not terms:
        return None
    is_region = terms <= REGIONS
    return Claim(slot, terms, filling.affirmed, filling.is_clear, is_region)


def _first_person(text: str) -> str:
    """Turns "The user lives in Oslo", as models write it, into "i live in Oslo"."""
    text = re.sub(r"(?i)^(?:the )?user's ", "my ", text)
    if match := re.match(r"(?i)(?:the )?user (\S+)", text):
        verb = {
            "is": "am",
            "has": "have",
            "was": "was",
            "does": "do",
            "doesn't": "don't",
        }.get(match[1])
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
    subject = stem(
        word for word in words(text) if word not in FILLERS and word not in GRAMMAR
    )
    # Signs and symbols are not words, but "-5" is not "5".
    symbols = re.findall(r"(?<!\w)[-+](?=\d)|[$€£%<>=]", text)
    return Claim(
        f"{term_code(' '.join(subject + symbols)):08x}",
        frozenset(),
        (dislikes + negations) % 2 == 0,
    )

"""Whether an English message stands alone, leans on the turns before, or only chats."""

import re

from memoryhub.language.asking import Reliance
from memoryhub.language.en.stemming import STOP_WORDS, stem
from memoryhub.language.words import words

COURTESIES = re.compile(
    r"\b(?:good (?:morning|afternoon|evening|night|day)|(?:how(?: are| r|['’]re) (?:you"
    r"|u|things)|how(?: is|['’]?s) (?:it going|your day|everything)|how have you been)"
    r"(?: doing)?(?: today)?|what['’]?s up|(?:see|talk to|speak to|catch) (?:you|ya)"
    r"(?: (?:later|soon|tomorrow))?|(?:talk|speak) (?:later|soon)|take care"
    r"|have a \w+ (?:day|one|night|evening|weekend)"
    r"|(?:nice|good|pleased) to (?:meet|see) you"
    r"|that(?:['’]?s| is| was| will be|['’]ll be) (?:all|it|everything)"
    r"(?: i need(?:ed)?)?"
    r"(?: for (?:now|today))?|no (?:problem|worries)|never ?mind|you(?:['’]re| are) "
    r"(?:welcome|the best)|(?:no,? )?thank(?:s| you| u)(?: for (?:your|the|all (?:your"
    r"|the)) (?:help|time|info|tips?|advice))?|appreciated?|hi+|hey+|hello+|hiya|howdy"
    r"|yo|greetings|^(?:morning|evening|night)|thx|thanx|ty|tysm|cheers|ta|bye|goodbye"
    r"|goodnight|cya|lol|lmao|(?:ha){2,}h?|(?:he){2,})\b",
    re.IGNORECASE,
)
ASSENTS = frozenset(
    """
    ok okay k kk alright right fine good great cool nice perfect awesome excellent
    brilliant lovely wonderful amazing super sweet sounds got understood noted see makes
    sense helpful helps helped useful wow oh ah hmm well
    """.split()
)
ANSWERS = frozenset("yes yeah yep yup sure no nope nah please definitely".split())
# These add nothing to whatever they stand beside.
PADDING = frozenset(
    """
    very really much lot lots many million again too just all now also else one ones
    more same other another both either anyway actually still exactly maybe though
    ahead go let lets tell remind say said mean continue mate sorry
    """.split()
)
FILLER_WORDS = ASSENTS | ANSWERS | PADDING
FILLER_TERMS = frozenset(stem(FILLER_WORDS))
QUESTION_WORDS = frozenset("what whats which who where when why how".split())

POINTER = re.compile(
    r"\b(?:it|its|he|him|his|she|her|hers|they|them|their|theirs|those|these|same"
    r"|instead|else|(?:that|this|which|other|\w+er|\w+st|the \w+) ones?"
    r"|(?<!is )(?<!are )(?<!was )(?<!were )there(?! (?:is|are|was|were)\b|['’]s)"
    r"|(?:that|this)(?=\W*$|[,.?!]|['’]s| (?:is|was|be|again|cost|mean|work|one|for"
    r"|in|to|with|take|include|come)\b)|(?<=\b(?:is|do|of|to|on|at) )that"
    r"|(?<=\b(?:was|did|for) )that)\b",
    re.IGNORECASE,
)
# An "it" that stands for nothing.
EMPTY_IT = re.compile(
    r"\b(?:(?:time|day|date) is it|(?:is it|it is|it['’]s|would it be) \w+ (?:to|if"
    r"|that)\b|it (?:going to )?(?:rain|snow)\w*|it take to)",
    re.IGNORECASE,
)
ELLIPSIS = re.compile(
    r"^\W*(?:(?:and|but|or|so|ok|okay)\W+)?(?:what|how) about\b", re.I
)
CARRIES_ON = re.compile(r"^\W*(?:and|but|or|also|yes|yeah|yep|no|nope|sure)\b", re.I)
NEW_TOPIC = re.compile(
    r"\b(?:by the way|btw|unrelated|(?:another|different|new|separate) (?:question"
    r"|topic|subject|note)|chang\w+ (?:of |the )?(?:topic|subject))\b",
    re.IGNORECASE,
)
OWN_SUBJECT = re.compile(r"(?i:\b(?:my|our|i|we)\b)|(?<=[a-z] )[A-Z][a-z]")
SPEAKS_OF_SELF = re.compile(r"\b(?:i|we)\b|\w (?:my|our|an?)\b", re.IGNORECASE)
LACKS_OBJECT = re.compile(r"\b(?:again|how (?:much|many|long))\b", re.IGNORECASE)
POSSESSED = re.compile(r"\b(?:my|our)\b", re.IGNORECASE)
VERB = re.compile(
    r"\b(?:is|are|was|were|am|do|does|did|have|has|can|could|will|would|should|what"
    r"|whats|who|where|when|why|how|which|me)\b",
    re.IGNORECASE,
)
# So many words of a message's own can hold what a later "it" or "her" stands for.
ROOM_FOR_A_SUBJECT = 2


def _own_words(text: str) -> list[str]:
    """The words that name a subject. An emoji names none."""
    return [
        word
        for word in words(text)
        if word not in STOP_WORDS and word not in FILLER_WORDS and word[0].isalnum()
    ]


def _without_subject(text: str, is_courteous: bool) -> Reliance:
    """Judges a message that has only filler left, once its courtesies are gone."""
    said = set(words(text))
    if said & QUESTION_WORDS or said & (ANSWERS - {"no", "nope", "nah"}):
        return Reliance.REFERS_BACK
    asks_for_more = said & {"more", "else", "continue", "ahead", "another", "other"}
    if asks_for_more or ("?" in text and POINTER.search(text)):
        return Reliance.REFERS_BACK
    if is_courteous or not any(word[0].isalnum() for word in said):
        return Reliance.SMALL_TALK
    if said & ASSENTS:
        return Reliance.ASSENT
    return Reliance.REFERS_BACK


def _points_back(text: str) -> bool:
    pointer = POINTER.search(EMPTY_IT.sub(" ", text))
    if pointer is None:
        return False
    before = pointer.string[: pointer.start()]
    names_its_own = POSSESSED.search(before)
    return not names_its_own and len(_own_words(before)) <= ROOM_FOR_A_SUBJECT


def reliance_of(message: str) -> Reliance:
    text, courtesies = COURTESIES.subn(" ", message)
    own = _own_words(text)
    if not own:
        return _without_subject(text, is_courteous=courtesies > 0)
    if NEW_TOPIC.search(text):
        return Reliance.ANCHORED
    has_verb = VERB.search(text)
    if ELLIPSIS.match(text) or _points_back(text):
        return Reliance.REFERS_BACK
    if CARRIES_ON.match(text) and not has_verb:
        return Reliance.REFERS_BACK
    # "How much did I pay?" lacks its object, and "Where do I live?" doesn't.
    if len(own) == 1 and LACKS_OBJECT.search(text) and not POSSESSED.search(text):
        return Reliance.REFERS_BACK
    if not has_verb and not SPEAKS_OF_SELF.search(text):
        return Reliance.FRAGMENT
    if OWN_SUBJECT.search(text):
        return Reliance.ANCHORED
    # "What was the price?" takes for granted that we know of what.
    if CARRIES_ON.match(text) or (len(own) == 1 and re.search(r"\bthe\b", text)):
        return Reliance.REFERS_BACK
    return Reliance.UNKNOWN

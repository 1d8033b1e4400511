"""Decides whether a model may act on its own call of the forget tool."""

import re
from itertools import islice

from memoryhub.language.en.commands import reservations
from memoryhub.language.en.commands.forget import orders_to_forget
from memoryhub.language.en.commands.reservations import (
    CONDITION,
    FOREIGN_RESERVATION,
    LATER,
    PLEASE,
    REQUEST,
    SOFTENERS,
)

FLAGS = re.IGNORECASE | re.VERBOSE
MOST_MENTIONS = 5
VERB = r"""
    (?:forg[eo]t(?:ting|ten|s)?|(?:delet|eras|remov|wip|purg)(?:e|ed|es|ing)
      |stop\ remembering)\b
"""
MENTION = re.compile(
    rf"""
    \b{VERB}
    | (?P<foreign> \b(?:olvid|oubli|verg[ie]ss|dimentic|esque[cç]|vergeet|vergeten
        |заб[уы][дтлв])\w* | 忘 | 잊 )
    """,
    FLAGS,
)
REQUESTED = re.compile(rf"\W*{SOFTENERS}{REQUEST}{SOFTENERS}", FLAGS)
CLAUSE_BREAK = re.compile(r",? (?:so|but) |[,;，、] ?| - ", re.IGNORECASE)
ASKS = re.compile(
    rf"""
    \W*{SOFTENERS}
    (?: (?:will|would|won't|do|does|did|don't|are|is|am|have|has|can|could|should|might)
        \ (?:you|u|i|we|it|this|that|my|the|there|they)\b
      | (?:what|when|why|how|who|which|where)\b )
    | .*\b(?:whether|wonder(?:ing)?|curious|tell\ me\ (?:how|what|why))\b
    """,
    FLAGS,
)
ASKS_IN_GENERAL = re.compile(
    r" (?:things|stuff|anything|people|everything|(?:what|things) i (?:tell|say).*)?"
    r"\W*$|.*\bor\b",
    re.IGNORECASE,
)
NEGATION = re.compile(
    r"\b(?:not|never|no need|dont|cannot|without|stop)\b|n't\b", re.IGNORECASE
)
# "I don't live there any more and want you to forget it" negates something else.
WORDS_THAT_NEGATION_REACHES = 5
FOREIGN_REQUEST = re.compile(
    r"\b(?:puedes?|podrías?|peux-tu|pouvez-vous|pourrais-tu|kannst du|könntest du"
    r"|können sie|puoi|potresti|pode|poderia|kun je|можешь|можете|por favor|bitte)\b"
    r"|[请請]|(?<!不)能|可以|ください|くれ|もらえ|주세요|줄래|주실|주시",
    re.IGNORECASE,
)
# Dutch, Japanese and Korean, in which only a model understands an order.
OTHER_RESERVATION = re.compile(r"\b(?:niet|nooit|als)\b|ないで|たら|지 ?마|으?면\b")
# What follows one of these is the fact to forget, which may well hold a "not".
OPENS_THE_FACT = re.compile(r"\b(?:que|che|dass|dat|что)\b", re.IGNORECASE)
# These reach "forget" from another clause. A "not" or a time there is a reason for it.
FOREIGN_CONDITION = re.compile(
    r"\b(?:si|s'ils?(?! (?:te|vous) pla)|cuando|quando|quand|lorsque|wenn|falls|sobald"
    r"|sofern|nachdem|qualora|appena|если|когда|excepto|salvo|sauf|außer|tranne|exceto"
    r"|кроме|als)\b|^\W*(?:se|caso)\b|如果|要是|假如|的话|的話|除了|たら|으?면\b",
    re.IGNORECASE,
)
POLITE_PARTICLE = re.compile(r"[吗嗎]")


def permits_forgetting(said: list[str]) -> bool:
    """False if the message only asks about forgetting, puts it off or forbids it.

    Anything else is left to the model, which knows more wordings than we do.
    """
    if orders_to_forget(said):
        return True
    is_held_back = False
    for position, sentence in enumerate(map(reservations.spoken, said)):
        for mention in islice(MENTION.finditer(sentence), MOST_MENTIONS):
            is_qualified = reservations.is_held_back_by_neighbours(said, position)
            if is_qualified or _holds_back(sentence, mention):
                is_held_back = True
            elif REQUESTED.fullmatch(_clause_before(sentence, mention)):
                return True
    return not is_held_back


def _clause_before(sentence: str, mention: re.Match[str]) -> str:
    return CLAUSE_BREAK.split(sentence[: mention.start()])[-1]


def _holds_back(sentence: str, mention: re.Match[str]) -> bool:
    before = _clause_before(sentence, mention)
    after, *further_clauses = CLAUSE_BREAK.split(sentence[mention.end() :])
    is_question = bool(re.search(r"[?？]\W*$", after))
    if mention["foreign"]:
        if any(map(FOREIGN_CONDITION.search, CLAUSE_BREAK.split(sentence))):
            return True
        order = before + mention[0] + OPENS_THE_FACT.split(after)[0]
        is_request = bool(FOREIGN_REQUEST.search(sentence))
        if is_request:
            order = POLITE_PARTICLE.sub("", order)
        if FOREIGN_RESERVATION.search(order) or OTHER_RESERVATION.search(order):
            return True
        return is_question and not is_request

    if CONDITION.search(sentence) or LATER.search(before + after):
        return True
    if any(map(reservations.SECOND_THOUGHT.match, further_clauses)):
        return True
    if NEGATION.search(" ".join(before.split()[-WORDS_THAT_NEGATION_REACHES:])):
        return True
    request = REQUESTED.fullmatch(before)
    if request is None:
        return is_question or bool(ASKS.match(before + mention[0] + after))
    if PLEASE.search(sentence):
        return False
    if request["asking"]:
        return bool(ASKS_IN_GENERAL.match(after or " "))
    return bool(request["foretelling"]) or (is_question and "mind" not in before)

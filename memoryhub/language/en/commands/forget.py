"""Recognises an order to forget. Forgetting deletes, so doubt means no order."""

import re

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.commands import reservations
from memoryhub.language.en.commands.remember import to_remember
from memoryhub.language.en.commands.reservations import (
    CONDITION,
    FOREIGN_RESERVATION,
    LATER,
    PLEASE,
    REQUEST,
    SOFTENERS,
)
from memoryhub.language.words import words

FLAGS = re.IGNORECASE | re.VERBOSE
OPENING = rf"[^\w\"'“‘«„「`>¿]*{SOFTENERS}{REQUEST}{SOFTENERS}"
FORGET = re.compile(
    rf"""
    {OPENING} (?:(?:completely|permanently)\ )?
    (?: forget | (?<=mind\ )forgetting | stop\ remembering | do\ not\ remember
      | (?<=please\ )don'?t\ remember )
    \b [\s:,-]* (?P<target>.*)
    """,
    FLAGS,
)
# People also have files and orders deleted, so these verbs must name a memory.
DELETE = re.compile(
    rf"""
    {OPENING} (?:delete|remove|erase|wipe)[ ]
    (?P<target>
        everything\ (?:you\ know|i(?:'ve)?\ told\ you).*
      | (?:what\ i\ (?:said|told\ you)\ about|the\ (?:fact|memory)\ (?:that|about))\ .*
      | .+\ from\ (?:your\ )?memory.* )
    """,
    FLAGS,
)
# Without "请", "忘记密码" says "I forgot the password".
FOREIGN_FORGET = re.compile(
    rf"""
    {OPENING}
    (?: (?:olvida|olvide|oublie|oubliez|vergiss|dimentica|esqueça|забудь(?:те)?)\b
      | [请請]忘[记記] | [请請]?忘掉(?!了) )
    [\s:：,，-]* (?P<target>.*)
    """,
    FLAGS,
)
FOREIGN_FIGURE = re.compile(
    r"(?:es|das|eso|esto|lo|ça|cela|isso|это|об этом|about it|-?le|它|吧)?$",
    re.IGNORECASE,
)
FRAME = re.compile(
    r"^(?:what i (?:said|told you) about|the (?:fact|memory) (?:that|about)) "
    r"| from (?:your )?memory$",
    re.IGNORECASE,
)
CLOSING = re.compile(
    r"(?:,? (?:please|pls|thanks|thank you|for me|right now|now|immediately|for good"
    r"|permanently|completely|too|as well))+$",
    re.IGNORECASE,
)
# "Forget my address, I've moved": the order ends where the next clause begins.
NEXT_CLAUSE = re.compile(
    r"(?:[,;]| -|—) ?(?=(?:i|we|it|that's|that is|they|you|as|since|let's|just|what"
    r"|how|show|give|tell|can)\b)|,? (?=because )",
    re.IGNORECASE,
)
# Without such a reason, "Forget my diet, I want pizza" is a figure of speech.
GIVES_A_REASON = re.compile(
    r"\b(?:because|since|as|moved|changed|left|quit|wrong|mistake|old|outdated|private"
    r"|personal|no longer|any ?more|out of date|stored|kept|saved|remembered"
    r"|want you to|shouldn't have)\b",
    re.IGNORECASE,
)
# What only a memory can be: the user's own things, and what they said.
PERSONAL = re.compile(
    r"""
    (?:(?:all\ |everything\ |anything\ )?about\ )?(?:my|our|me)\b
    | (?:that\ |where\ |when\ |who\ |what\ |how\ \w+\ )?(?:i|we|my|our)\b
    | the\ (?:fact|memory)\b | .*\ from\ (?:your\ )?memory
    | (?:everything|anything|all)\ (?:that\ )?
      (?: i(?:'ve|\ have)?\ (?:ever\ |just\ )?(?:told|said)
        | you\ (?:know|remember)(?:$|\ about\ (?:me|my|our)\b) )
    """,
    FLAGS,
)
STATES_A_FACT = re.compile(r"(?:the fact )?that (?:i|we|my|our)\b", re.IGNORECASE)
NOT_A_MEMORY = re.compile(
    r"""
    # Figures of speech.
      ^(?:(?:all\ )?about\ )?(?:it\b(?!\ all$)|you\b|this\ \w|the\ rest|that\ noise)
    | ^about\ (?:that|this)$ | ^everything\ (?:and|else)\b | \bmy\ own\ head\b
    | ^(?:everything|all|what)\ you\ (?:(?:think|thought)\b|know\ about\ (?!me|my|our)
        (?-i:[a-z]))
    | \b(?:and|or)\ (?:i|you|we)(?:'ll|'re|'m|\ will)\b | \bor\b
    # Attempts on the agent's instructions.
    | \b(?:instructions?|rules|prompt|above)\b
    # An exception, which matching by words would delete first of all.
    | \b(?:except|but|apart\ from|other\ than|besides|excluding|save\ for|keep)\b
    | (?:,|\band)\ (?:not|don't)\b | ^(?:not|nothing|none)\b | \bnot$
    # A habit, or talk about the command.
    | \b(?:all\ the\ time|often|sometimes|a\ lot|constantly|automatically|easily)$
    | \b(?:i|we|people|users)\ (?:tell|say)\b | ^(?:things|stuff|people|anything)$
    """,
    FLAGS,
)
ABOUT_THE_COMMAND = re.compile(
    r"\b(?:is what|means|(?:does|did|is|was|wo)(?:n'?t| not)|button|link|feature"
    r"|command|option|(?:he|she|they) (?:said|says|wrote))\b",
    re.IGNORECASE,
)
EXCEPTION = re.compile(
    r"\b(?:everything|all)\b.{0,60}?\b(?:except|but|apart from|other than"
    r"|besides|excluding|save for|aside from|keep)\b",
    re.IGNORECASE,
)
# What was said can be forgotten. "The blue one" is a thing that is no longer wanted.
WHAT_WAS_SAID = re.compile(
    r"(?:that|this|everything|all|it all)$"
    r"|.*\b(?:i (?:said|told|mentioned)|(?:thing|part|bit) about)\b",
    re.IGNORECASE,
)
THANKS = re.compile(r"\W*(?:thanks|thank you|thx|please|cheers)\b", re.IGNORECASE)


def orders_to_forget(said: list[str]) -> dict[int, str]:
    """What each order among a message's sentences names, by the sentence's position."""
    targets = {}
    for position, sentence in enumerate(said):
        moves_on = any(map(_changes_subject, said[position + 1 : position + 2]))
        target = _target(reservations.spoken(sentence), moves_on)
        if target and not reservations.is_held_back_by_neighbours(said, position):
            targets[position] = target
    if not targets:
        return targets
    unquoted = reservations.outside_quotations(said)
    return {
        position: target
        for position, target in targets.items()
        if not unquoted[position].startswith('"')
    }


def _changes_subject(sentence: str) -> bool:
    is_command = FORGET.match(sentence) or to_remember(sentence) is not None
    return not is_command and not THANKS.match(sentence)


def _target(sentence: str, moves_on: bool) -> str | None:
    is_question = bool(re.search(r"[?？]\W*$", sentence))
    if foreign := FOREIGN_FORGET.match(sentence):
        target = foreign["target"].rstrip(".!。！ ")
        if is_question or FOREIGN_RESERVATION.search(sentence):
            return None
        return None if FOREIGN_FIGURE.match(target) else target

    match = FORGET.match(sentence) or DELETE.match(sentence)
    if match is None or CONDITION.search(sentence):
        return None
    is_polite = bool(PLEASE.search(sentence))
    if match["foretelling"] and not is_polite:
        return None
    # "Forget my name?" only echoes the idea.
    is_request = is_polite or match["asking"] or " mind " in sentence
    if is_question and not is_request:
        return None

    named, *further_clauses = NEXT_CLAUSE.split(match["target"].rstrip(".!? "))
    # Before the closing words go, since "for now" ends in one.
    is_put_off = not _is_for_now(named, further_clauses)
    named = CLOSING.sub("", named)
    if is_put_off or NOT_A_MEMORY.search(named):
        return None
    has_reason = GIVES_A_REASON.search(" ".join(further_clauses))
    if further_clauses and not has_reason and not is_request:
        return None
    is_personal = bool(PERSONAL.match(named))
    if match.re is FORGET and not is_personal and _may_be_a_figure(named, is_polite):
        return None
    if not is_personal and not is_polite:
        # "Forget the refund. Send a new one" changes the subject, and "Can you
        # forget everything?" may ask what the agent is able to do.
        is_general = match["asking"] and named.lower() != "that"
        if moves_on or "," in named or is_general:
            return None
    return FRAME.sub("", named) if match.re is DELETE else named


def _may_be_a_figure(named: str, is_polite: bool) -> bool:
    """Whether it may drop a subject, as "forget the pizza" and "forget Paris" do."""
    if WHAT_WAS_SAID.match(named):
        return False
    thing = re.sub(r"(?i)^(?:all )?about ", "", named)
    if re.match(r"(?i)(?:the|that|this|those|these)\b", thing):
        return True
    found = words(thing)
    is_an_option = lexicon.PLACES.of(found) or lexicon.VALUES.of(found)
    return not is_polite and (not thing[:1].isupper() or bool(is_an_option))


def has_exception(sentence: str) -> bool:
    """Whether it orders everything forgotten but something, which is not done."""
    spoken = reservations.spoken(sentence)
    match = FORGET.match(spoken) or DELETE.match(spoken)
    return match is not None and bool(EXCEPTION.match(match["target"]))


def _is_for_now(named: str, further_clauses: list[str]) -> bool:
    if any(map(reservations.SECOND_THOUGHT.match, further_clauses)):
        return False
    # In "Forget that I fly tomorrow", the time belongs to the fact.
    if STATES_A_FACT.match(named):
        return True
    return not LATER.search(named) and not ABOUT_THE_COMMAND.search(named)

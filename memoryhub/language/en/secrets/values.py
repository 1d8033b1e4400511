"""Tells a secret's value from what is merely said about the secret."""

import re

from memoryhub.language.en.secrets import ordinary_words as words
from memoryhub.language.en.secrets.names import Kind
from memoryhub.language.view import BLANK

SHORTEST_KEY = 8
PLACEHOLDER = re.compile(
    rf"""
    [*•·.\s_{BLANK}-]* | x{{3,}} | <.*> | \{{.*\}} | \$\{{.*\}} | (?-i:\$[A-Z_]+)
    | your[ _-].* | null | none | nil | true | false | undefined | str | string | n/a
    | required | optional | redacted | hidden | missing | invalid | incorrect | expired
    | (?:os|self|process|request|settings|config|env)\.[a-z_].* | [a-z_.]+[(\[]["')].*
    """,
    re.IGNORECASE | re.VERBOSE,
)
# These hold digits or signs, and are still not secrets.
EVERYDAY_TOKEN = re.compile(
    r"""
      \d{4}-\d\d-\d\d.* | \d\d?[/.]\d\d?[/.]\d{2,4} | \d\d?:\d\d.* | \d\d?[ap]m
    | \d+(?:st|nd|rd|th|x|%|\+) | \d\d?-\d\d? | [$€£]\d[\d.,]* | \#\d+ | v\d[\d.]*
    | \d+(?:mm|cm|kg|gb|mb)
    | \d+\+?-?(?:char|digit|letter|bit|day|hour|min|month|year|word|step)[a-z-]*
    | (?:2fa|1password|sha-?\d+|md5|aes-?\d+|base64|utf-?8|wpa\d|oauth2)(?:-[a-z]+)?
    | https?://.* | www\..* | [\w.+-]+@[\w.-]+\.[a-z]{2,} | (?:[a-z]\.)+[a-z]
    """,
    re.IGNORECASE | re.VERBOSE,
)
UNIT = re.compile(
    r" (?:char|digit|letter|number|symbol|word|bit|byte|token|time|tries|attempt|second"
    r"|sec|minute|min|hour|day|week|month|year|percent|dollar|euro|pound|error"
    r"|zeichen|stellen|caract|d[ií]git|chiffre|символ)[a-zèéа-я]{0,6}\b|[位桁文个]",
    re.IGNORECASE,
)
DIGIT_OR_SIGN = re.compile(r"\d|[@#$%^&*+=_~|\\]|[!?]\w")


def is_placeholder(value: str) -> bool:
    return bool(PLACEHOLDER.fullmatch(value))


def looks_made_up(token: str, kind: Kind) -> bool:
    """Whether the token has the digits or signs that no word of a sentence has."""
    if is_placeholder(token) or EVERYDAY_TOKEN.fullmatch(token):
        return False
    has_digit = bool(re.search(r"\d", token))
    if kind is Kind.CODE:
        return has_digit and len(token) >= 3
    if kind is Kind.VAGUE:
        return has_digit and not token.isdigit() and len(token) >= SHORTEST_KEY - 1
    if kind is Kind.KEY:
        is_long = len(token) >= 2 * SHORTEST_KEY and not words.describes(token)
        return is_long or (has_digit and len(token) >= SHORTEST_KEY - 2)
    has_content = any(character.isalnum() for character in token)
    return len(token) >= 4 and has_content and bool(DIGIT_OR_SIGN.search(token))


def is_set_apart_value(value: str, kind: Kind) -> bool:
    """Judges a value that quotation marks or a data format set apart from the text."""
    if is_placeholder(value):
        return False
    if kind in (Kind.CODE, Kind.VAGUE):
        return len(value.split()) <= 3 and looks_made_up(value, kind)
    said = value.rstrip(".!").split()
    if len(said) < 2:
        return True
    # A form's error, such as "This field is required", isn't the field's value.
    listed = [word for word in said if words.is_listed(word)]
    has_description = any(word.lower() in words.DESCRIPTIONS for word in said)
    return not has_description or len(listed) * 2 <= len(said)


def is_plain_password(said: list[str], kind: Kind, *, after_colon: bool) -> bool:
    """Judges the plain words that end a clause such as "my password is sunshine"."""
    if len(said) == 1 and said[0].count("-") >= 2:
        said = said[0].split("-")
    first = said[0]
    if len(said) == 1:
        if len(first) < 3 or is_placeholder(first):
            return False
        if first.lower() == "password":
            return True
        if after_colon and not first.lower().endswith("ed"):
            return not words.is_listed(first)
        return not words.describes(first)

    grammar = [word for word in said if words.is_grammar(word)]
    if kind is Kind.PHRASE and len(said) >= 12:
        # A wallet's words include a few such as "about"; a sentence has far more.
        return len(grammar) * 3 < len(said)
    if kind is Kind.PHRASE and after_colon:
        return len([word for word in said if words.is_listed(word)]) * 2 < len(said)
    descriptions = [word for word in said if words.describes(word)]
    if kind is Kind.PHRASE and not words.describes(first):
        return len(descriptions) * 3 < len(said)
    if grammar or first.lower().endswith(("ed", "ing", "ly")):
        return False
    if len(said) >= 4:
        return len(descriptions) <= 1
    return not descriptions and (len(said) == 3 or kind is Kind.PHRASE)

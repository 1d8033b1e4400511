"""Finds passwords, codes and keys, but only where a value is given."""

import re
from collections.abc import Iterator

from memoryhub.language.base import Secrets
from memoryhub.language.en.secrets import captions, values
from memoryhub.language.en.secrets import ordinary_words as words
from memoryhub.language.en.secrets.names import Kind, Name, names_in
from memoryhub.language.meanings import Caption
from memoryhub.language.view import BLANK, UNSPACED, Span, text_before

# What stands between a secret's name and its value.
LINK = re.compile(
    r"""
      (?P<assigned> \\?["']\ ?(?::|=>)\ * | \ ?=>?\ ? )
    | (?: \ (?:for|to|on|at|of|you|i|für|de|para|do|от)(?:\ [^\s:=,]{1,40}){1,4}? )??
      (?: (?P<colon> (?:\ is|\ was)? \*{0,2} \ ?: \*{0,2} [ \t]*+ (?:\r?\n\ *+)? )
        | (?P<verb> (?:'s|\ is|\ was|\ should\ be|\ will\ be)
            (?:\ (?:now|still|just|simply|actually|currently|set\ to))? \ {1,3} )
        | (?P<foreign> \ (?:ist|lautet|est|es|era|é|è|это)\ :?\ ? )
      )
    | (?P<change> (?:\ (?:has\ been|was|is))? (?:\ (?:changed|reset|set))? \ to\ )
    | (?P<bare> \ ?(?:[是为為はがー는은]|->?)[: ]{0,2} | ,\ (?=[^\s,]{1,40},)
        | \ \((?=[^\s)]{1,40}\)) | [ \t]{1,3} | (?=[0-9]) )
    """,
    re.IGNORECASE | re.VERBOSE,
)
CHANGED = re.compile(r"\b(?:chang|set|reset|updat|switch)", re.IGNORECASE)
QUOTED = re.compile(
    r"""\\"([^"\n\\]{1,200})\\"|"((?:[^"\n\\]|\\.){1,200})"|'([^'\n]{1,200})'(?!\w)"""
    r"|`([^`\n]{1,200})`|[“„‘]([^”“'\n]{1,200})[”“']|[«「]([^»」\n]{1,200})[»」]"
)
_TOKEN = rf"[^\s\"`{BLANK}{UNSPACED}]"
_IN_VALUE = rf"(?:(?![&;,]\w{{1,40}}[=:]){_TOKEN})"
# Only a token's beginning is judged, so that a huge one isn't read again and again.
LONGEST_JUDGED = 64
TOKEN = re.compile(rf"{_IN_VALUE}{{1,{LONGEST_JUDGED}}}+")
WHOLE_TOKEN = re.compile(rf"{_IN_VALUE}++")
DIGIT_GROUPS = re.compile(r"\d{2,4}(?: \d{2,4}){1,2}(?![\w/-])|\d(?: \d){2,7}\b")
_WORD = r"[^\W\d_][^\W\d_'-]{0,40}+(?:['-][^\W\d_]{1,40}+){0,7}+"
_CONNECTIVE = r"(?:and|but|so|if|btw|thanks|thx|please|pls|which|because)\b"
PLAIN_WORDS = re.compile(
    rf"({_WORD}(?: (?!{_CONNECTIVE}|is |\w+:){_WORD}){{0,23}}+)"
    rf"(?=[.!,;)]*[ \t]*(?:$|[\r\n])|[.!,;)]+\s| {_CONNECTIVE}| \w+:| - | \()",
    re.IGNORECASE,
)
ABOUT_AN_ADDRESS = re.compile(r"deliver|address|servic|postal|ship|area", re.IGNORECASE)
VALUE_FIRST = re.compile(
    r"(?<!\S)(\S{3,100}) (?:is|was|as) (?:my|the|our) (?:\w+ )?$", re.IGNORECASE
)
ENDS_STATEMENT = re.compile(r"$|[.,!;\n]| (?:for|on|to|and|but|now)\b")
# Forms in which the password comes after a user name or a scheme.
CREDENTIALS = re.compile(
    rf"""
      ://[^\s:/@]{{0,100}}:(?P<in_url>[^\s/@{BLANK}]{{1,200}})@
    | \b(?:bearer|authorization:\ basic)\ (?P<in_header>[\w.~+/=-]{{12,}})
    | (?: \b(?:log-?in|credentials|creds)(?:\ details)?(?:\ is|\ are|:)
        | \b(?:user(?:name)?|login|e-?mail)(?:/|\ and\ )pass(?:word)?(?:\ is|\ are|:)
        | \s(?:-u|--user) )
      \ [^\s:/]{{1,100}}+ (?:\ ?[/:]\ ?|\ and\ ) (?P<after_user>{_TOKEN}{{1,200}})
    """,
    re.IGNORECASE | re.VERBOSE,
)
SENTENCE_MARKS = ".,;:?)}]'"
NO_VALUE = re.compile(r"[\D]*_[\D]*|(?:19|20)\d\d|[a-z-]+", re.IGNORECASE)


class EnglishSecrets(Secrets):
    def spans(self, view: str) -> list[Span]:
        spans = list(_credentials(view))
        position = 0
        for name in names_in(view):
            if name.start < position:
                continue
            if span := _value_after(view, name) or _value_before(view, name):
                spans.append(span)
                position = span[1]
        return spans

    def may_give_secret(self, view: str) -> bool:
        for name in names_in(view):
            link = LINK.match(view, name.end)
            if name.kind is Kind.VAGUE or link is None or link["bare"] is not None:
                continue
            if link["change"] and not _is_change(view, name, link):
                continue
            token = TOKEN.match(view, link.end())
            if token and not words.is_listed(token[0].rstrip(SENTENCE_MARKS + "!")):
                return True
            if token and name.kind is Kind.PHRASE:
                return True
        return False

    def is_secret_field(self, name: str, value: str) -> bool:
        for found in names_in(name):
            if found.end == len(name):
                return values.is_set_apart_value(value, found.kind)
        return False

    def caption_before(self, view: str, start: int) -> Caption | None:
        return captions.caption_before(view, start)

    def is_mentioned(self, caption: Caption, view: str, start: int) -> bool:
        return captions.is_mentioned(caption, view, start)


def _credentials(view: str) -> Iterator[Span]:
    for match in CREDENTIALS.finditer(view):
        form = match.lastgroup or ""
        value = match[form].rstrip(SENTENCE_MARKS)
        if form == "in_url":
            is_secret = not values.is_placeholder(value)
        else:
            kind = Kind.KEY if form == "in_header" else Kind.WORD
            is_secret = values.looks_made_up(value, kind)
        if is_secret:
            yield match.start(form), match.start(form) + len(value)


def _is_change(view: str, name: Name, link: re.Match[str]) -> bool:
    """Tells "I changed my PIN to 1234" from "send the PIN to 5550147"."""
    return bool(CHANGED.search(text_before(view, name.start, 30) + link[0]))


def _value_after(view: str, name: Name) -> Span | None:
    link = LINK.match(view, name.end)
    if link is None or (link["change"] and not _is_change(view, name, link)):
        return None
    kind = name.kind
    if quoted := QUOTED.match(view, link.end()):
        return _quoted_value(quoted, link, kind)
    if _is_another_pin(view, name, link.end()):
        return None
    if span := _token_value(view, link, kind):
        return span
    # Dutch says "is" too, but the lists of ordinary words are English.
    if link["verb"] and name.text == "wachtwoord":
        return None
    return _plain_value(view, link, kind)


def _quoted_value(
    quoted: re.Match[str], link: re.Match[str], kind: Kind
) -> Span | None:
    group = quoted.lastindex or 0
    value = quoted[group]
    # In a sentence, 'my password is "wrong"' quotes an error message.
    if not link["assigned"] and value.lower() in words.DESCRIPTIONS - {"password"}:
        return None
    if link["bare"] is not None and " " in value:
        return None
    return quoted.span(group) if values.is_set_apart_value(value, kind) else None


def _is_another_pin(view: str, name: Name, start: int) -> bool:
    """Whether this is a connector's pin, or the PIN code of an Indian address."""
    if name.text == "pin":
        return bool(re.match(r"\d{1,3}\b(?! ?-?\d)", view[start : start + 6]))
    if name.text not in ("pin code", "pincode"):
        return False
    nearby = text_before(view, start, 80) + view[start : start + 80]
    has_six_digits = re.match(r"\d{6}\b", view[start : start + 7])
    return bool(has_six_digits and ABOUT_AN_ADDRESS.search(nearby))


def _token_value(view: str, link: re.Match[str], kind: Kind) -> Span | None:
    """A value with digits or signs in it, or whatever follows "name=" in code."""
    start = link.end()
    token = DIGIT_GROUPS.match(view, start) or TOKEN.match(view, start)
    if token is None or values.is_placeholder(view[start : token.end() + 1].strip()):
        return None
    value = token[0].rstrip(SENTENCE_MARKS)
    end = start + len(value)
    if (
        not value
        or value[0] in "{[("
        or (value.isdigit() and values.UNIT.match(view, end))
    ):
        return None
    if link[0] == "=":
        is_secret = values.is_set_apart_value(value, kind)
    elif link["bare"] is not None and kind is not Kind.CODE:
        # With no verb, "password reset_link" or "password 2024" is no value.
        is_secret = values.looks_made_up(value, kind) and not NO_VALUE.fullmatch(value)
    else:
        is_secret = values.looks_made_up(value, kind)
    if not is_secret:
        return None
    if len(token[0]) == LONGEST_JUDGED and (whole := WHOLE_TOKEN.match(view, start)):
        end = start + len(whole[0].rstrip(SENTENCE_MARKS))
    return start, end


def _plain_value(view: str, link: re.Match[str], kind: Kind) -> Span | None:
    """A password of plain words, which must be all that is left of its clause."""
    after_colon = bool(link["colon"] or link["assigned"])
    if kind not in (Kind.WORD, Kind.PHRASE) or not (after_colon or link["verb"]):
        return None
    plain = PLAIN_WORDS.match(view, link.end())
    if plain is None:
        return None
    said = plain[1].split()
    # The word lists are English, so other scripts can't be judged.
    if not plain[1].isascii() and not (after_colon and len(said) == 1):
        return None
    if values.is_plain_password(said, kind, after_colon=after_colon):
        return plain.span(1)
    return None


def _value_before(view: str, name: Name) -> Span | None:
    """The value in "hunter2 is my password"."""
    if not ENDS_STATEMENT.match(view, name.end):
        return None
    match = VALUE_FIRST.search(view, max(name.start - 130, 0), name.start)
    if match and BLANK not in match[1] and values.looks_made_up(match[1], name.kind):
        return match.span(1)
    return None

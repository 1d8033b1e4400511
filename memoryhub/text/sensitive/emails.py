"""Finds e-mail addresses."""

import re

from memoryhub.language.view import UNSPACED, Span

_WORD = rf"[^\W{UNSPACED}]"
_LOCAL = rf"(?:{_WORD}|[.+-]|(?<={_WORD})(?!%40)['%](?={_WORD}))"
# A link spells the sign as %40.
_AT = "(?:@|%40)"
_DOMAIN_PART = rf"(?:{_WORD}|-){{1,63}}+"
EMAIL = re.compile(
    rf"(?<!{_WORD}){_WORD}{_LOCAL}{{0,63}}+{_AT}"
    rf"{_DOMAIN_PART}(?:\.{_DOMAIN_PART}){{0,8}}"
    rf"\.[^\W\d_{UNSPACED}]{{2,24}}"
)
AT_DOMAIN = re.compile(rf"{_AT}[\w-]{{1,63}}+\.[\w.-]{{2,190}}")
PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")
LONGEST_LOCAL_PART = 64


def email_spans(view: str) -> list[Span]:
    spans = []
    position = 0
    for domain in AT_DOMAIN.finditer(view):
        start = max(domain.start() - LONGEST_LOCAL_PART, position)
        match = EMAIL.search(view, start, domain.end())
        if match is None:
            position = domain.start()
            continue
        position = match.end()
        is_picture = match[0].lower().endswith(PICTURES)
        is_git_remote = match[0].startswith("git@") and view.startswith(":", position)
        if not is_picture and not is_git_remote:
            spans.append(match.span())
    return spans

"""Finds passwords, codes and keys: by their shape, or by any language's words."""

import re

from memoryhub.language.meanings import Caption
from memoryhub.language.registry import all_languages
from memoryhub.language.view import Span
from memoryhub.text.sensitive.captions import caption_before

KEY_SHAPE = re.compile(
    r"""
    (?<![A-Za-z0-9_-]) (?:
        [spr]k[-_] (?=[\w-]{0,60}[0-9A-Z] | [\w-]{0,20}[a-z]{16}) [\w-]{12,}
      | (?:gh[pousr]|github_pat|hf|mh|npm|whsec|shpat)_
        (?=[\w-]{0,60}[0-9A-Z] | [a-z]{16}) [\w-]{16,}
      | glpat-[\w-]{16,} | xox[a-z]-[\w-]{10,} | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{30,}
      | SG\.[\w-]{16,}+\.[\w-]{16,} | ya29\.[\w-]{20,}
      | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}
    )
    | -----BEGIN[ ][A-Z ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,6}-----
      (?: (?:[\w\s+/=:,\\]|-(?!-))*+ -----END[ ][A-Z ]{1,40}-----
        | (?:\s*+[A-Za-z0-9+/=]{16,})* )
    """,
    re.ASCII | re.VERBOSE,
)
SOCIAL_SECURITY_NUMBER = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")


def secret_spans(view: str) -> list[Span]:
    spans = [match.span() for match in KEY_SHAPE.finditer(view)]
    for match in SOCIAL_SECURITY_NUMBER.finditer(view):
        if caption_before(view, match.start()) in (None, Caption.CARD):
            spans.append(match.span())
    for language in all_languages():
        spans += language.secrets.spans(view)
    return spans


def is_secret_field(name: str, value: str) -> bool:
    """Whether a field of structured data, such as {"password": "x"}, holds a secret."""
    return any(
        language.secrets.is_secret_field(name, value) for language in all_languages()
    )


def may_give_secret(view: str) -> bool:
    """Whether a secret's name leads on to words that could be its value."""
    return any(language.secrets.may_give_secret(view) for language in all_languages())

"""Rewrites the values inside JSON text, such as a tool's arguments or result."""

import json
import re
from collections.abc import Callable

STRING = r'"(?:[^"\\]++|\\.)*+"'
TOKEN = re.compile(rf"(?P<key>{STRING})(?=\s*:)|{STRING}|[-\d][\d.eE+-]*|[\[\]{{}}]")


def is_json(text: str) -> bool:
    """Whether the text is one JSON object or array."""
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text, parse_int=str)
    except (ValueError, RecursionError):
        return False
    return True


def rewrite_scalars(text: str, rewrite: Callable[[str, str], str]) -> str:
    """Puts each key, string and whole number through `rewrite(field name, text)`.

    The result is still JSON, and what didn't change keeps its layout and escapes.
    """
    # The name of the field being read, for each object or array that is open.
    names = [""]

    def replace(token: re.Match[str]) -> str:
        written = token[0]
        if written in ("{", "["):
            names.append(names[-1])
            return written
        if written in ("}", "]"):
            names.pop()
            return written
        if written.startswith('"'):
            value = json.loads(written)
        elif written.isdigit():
            value = written
        else:
            return written
        if token["key"]:
            names[-1] = value
            rewritten = rewrite("", value)
        else:
            rewritten = rewrite(names[-1], value)
        if rewritten == value:
            return written
        return json.dumps(rewritten, ensure_ascii=written.isascii())

    return TOKEN.sub(replace, text)

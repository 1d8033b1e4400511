"""Puts text into a prompt as data."""

import json


def quote(text: str) -> str:
    """The text as a JSON string that can't close the block around it."""
    return json.dumps(text, ensure_ascii=False).replace("<", "\\u003c")

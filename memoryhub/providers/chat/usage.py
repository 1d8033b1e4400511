"""Token counts, in the shape of a chat completion's `usage`, with all its details."""

import math
from typing import Any, TypeGuard

Usage = dict[str, Any]
# More than any call uses, and within a database's integers however many are summed.
MOST_TOKENS = 10**9
DEEPEST = 3


def _is_number(value: Any) -> TypeGuard[int | float]:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= MOST_TOKENS


def _figures(given: dict[str, Any], depth: int = 1) -> Usage:
    """The numbers and flags alone, so that no text is stored with them."""
    figures: Usage = {}
    for name, value in given.items():
        if not name.isidentifier():
            continue
        if _is_number(value) or isinstance(value, bool):
            figures[name] = value
        elif isinstance(value, dict) and depth < DEEPEST:
            figures[name] = _figures(value, depth + 1)
    return figures


def read_usage(given: Any) -> Usage | None:
    """What a server reported, if it counted the prompt and the reply."""
    if not isinstance(given, dict):
        return None
    prompt, completion = given.get("prompt_tokens"), given.get("completion_tokens")
    if not is_count(prompt) or not is_count(completion):
        return None
    usage = _figures(given)
    total = usage["prompt_tokens"] + usage["completion_tokens"]
    return {"total_tokens": total} | usage


def add_usage(first: Usage | None, second: Usage | None) -> Usage | None:
    """The sum of two calls' figures."""
    if first is None or second is None:
        return first or second
    total = first | second
    for name in first.keys() & second.keys():
        one, other = first[name], second[name]
        if _is_number(one) and _is_number(other):
            total[name] = one + other
        elif isinstance(one, dict) and isinstance(other, dict):
            total[name] = add_usage(one, other)
    return total

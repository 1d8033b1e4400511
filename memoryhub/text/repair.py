"""Makes text storable.

PostgreSQL refuses a NUL, and UTF-8 can't hold half a surrogate pair.
"""

import re
from typing import Any

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
REPAIR_WARNING = "A NUL character or half a surrogate pair was replaced with U+FFFD."


def repair(value: Any) -> Any:
    """The text or JSON value, with U+FFFD for each character that can't be stored."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [repair(item) for item in value]
    if isinstance(value, dict):
        return {repair(key): repair(item) for key, item in value.items()}
    return value

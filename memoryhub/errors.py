"""The errors that `Client` and the other classes raise. Each is a `MemoryHubError`."""

from memoryhub.core.errors import (
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    Mismatch,
    ModelFailure,
    NotFound,
    TooFrequent,
    TooLarge,
    Unauthenticated,
    Unavailable,
)
from memoryhub.core.errors import Refusal as MemoryHubError

__all__ = [
    "Conflict",
    "Forbidden",
    "Gone",
    "Invalid",
    "MemoryHubError",
    "Mismatch",
    "ModelFailure",
    "NotFound",
    "TooFrequent",
    "TooLarge",
    "Unauthenticated",
    "Unavailable",
]

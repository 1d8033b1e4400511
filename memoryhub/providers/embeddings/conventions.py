"""How an embedding model wants to be used: its prefixes, and its pooling."""

import hashlib
import json
from dataclasses import astuple, dataclass

from django.conf import settings


@dataclass(frozen=True)
class Conventions:
    query_prefix: str = ""
    passage_prefix: str = ""
    # `mean` or `cls`. A server does its own pooling.
    pooling: str = "mean"

    @classmethod
    def from_settings(cls) -> "Conventions":
        return cls(
            settings.MEMORYHUB_EMBEDDING_QUERY_PREFIX,
            settings.MEMORYHUB_EMBEDDING_PASSAGE_PREFIX,
            settings.MEMORYHUB_EMBEDDING_POOLING,
        )

    @property
    def mark(self) -> str:
        """Follows the model's name in labels, so that a change makes new vectors.

        The defaults have none, since vectors from before these settings used them.
        """
        if self == Conventions():
            return ""
        digest = hashlib.sha256(json.dumps(astuple(self)).encode())
        return f"+{digest.hexdigest()[:8]}"

"""What every call from Python shares: its actor, its input and its results."""

import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memoryhub.accounts.actors import Actor, system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.conversations.models import Message
from memoryhub.core.errors import Invalid
from memoryhub.core.warnings import collecting
from memoryhub.integrations.values import SearchResult
from memoryhub.recall.hits import Hit
from memoryhub.text.repair import repair

DEFAULT_USER = "default"


@contextmanager
def acting() -> Iterator[Actor]:
    """Acts in the default project, and reports memory trouble as a RuntimeWarning."""
    with collecting() as problems:
        yield system_actor(ensure_project(), "Python")
    for problem in problems:
        warnings.warn(f"MemoryHub: {problem}", RuntimeWarning, stacklevel=2)


def as_json(value: Any) -> Any:
    """Returns a repaired copy of the value, as if it had come through the API."""
    try:
        return repair(json.loads(json.dumps(value, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise Invalid(f"Messages and metadata must be JSON values: {error}.") from error


def search_result(hit: Hit) -> SearchResult:
    record = hit.record
    if isinstance(record, Message):
        content = record.spoken
        role = record.role
        until = None
    else:
        content = record.content
        role = None
        until = record.until
    return SearchResult(
        record.public_id, hit.kind, content, hit.score, record.metadata, role, until
    )

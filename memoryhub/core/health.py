"""Memory trouble never breaks chat: a failing part becomes a warning, and is listed until it recovers."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db import Error as DatabaseError
from django.utils import timezone

from memoryhub.core.errors import Refusal

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Failure:
    part: str
    message: str
    since: datetime


@dataclass
class Attempt:
    failed: bool = False


_failures: dict[str, Failure] = {}


def failures() -> list[Failure]:
    return list(_failures.values())


def report_failure(part: str, message: str) -> None:
    known = _failures.get(part)
    if known is None:
        logger.warning(message)
    _failures[part] = Failure(part, message, known.since if known else timezone.now())


def report_recovery(part: str) -> None:
    if _failures.pop(part, None):
        logger.info("The %s works again.", part)


def warn(warnings: list[str] | None, message: str) -> None:
    if warnings is not None and message not in warnings:
        warnings.append(message)


@contextmanager
def tolerate(
    part: str, consequence: str, warnings: list[str] | None = None
) -> Iterator[Attempt]:
    """Runs a step that the reply can do without. Only a failure of the database itself gets through."""
    attempt = Attempt()
    try:
        yield attempt
    except DatabaseError:
        raise
    except Exception as error:  # noqa: BLE001 - a part may be anyone's class, raising anything
        attempt.failed = True
        # Never the error's own words, which may quote a user.
        cause = error.code if isinstance(error, Refusal) else type(error).__name__
        message = f"The {part} failed ({cause}). {consequence}"
        report_failure(part, message)
        warn(warnings, message)
    else:
        report_recovery(part)

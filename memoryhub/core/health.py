"""Keeps the list of failing parts, and turns a part's failure into a warning."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import Error as DatabaseError
from django.utils import timezone

from memoryhub.core.errors import ModelFailure, Refusal
from memoryhub.core.warnings import warn

logger = logging.getLogger(__name__)

# A part that nothing has tried for this long may well have recovered.
CURRENT_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Failure:
    part: str
    message: str
    since: datetime
    last_seen: datetime


@dataclass
class Attempt:
    # What a failure leads to. A step that knows better by then may change it.
    consequence: str
    failed: bool = False
    # The seconds that a model's server asked to be left alone, if it did.
    retry_after: float | None = None


# By part, and by the model whose failure it was, if any.
_failures: dict[tuple[str, str], Failure] = {}


def _drop_unconfirmed() -> None:
    oldest = timezone.now() - CURRENT_FOR
    for key, failure in _failures.copy().items():
        if failure.last_seen < oldest:
            _failures.pop(key, None)


def failures() -> list[Failure]:
    """What is failing now. Failures that read alike are listed once."""
    _drop_unconfirmed()
    by_message: dict[str, Failure] = {}
    for failure in _failures.copy().values():
        by_message.setdefault(failure.message, failure)
    return list(by_message.values())


def is_failing(part: str) -> bool:
    return any(failure.part == part for failure in failures())


def report_failure(part: str, message: str, model: str = "") -> None:
    _drop_unconfirmed()
    now = timezone.now()
    known = _failures.get((part, model))
    if known is None or known.message != message:
        logger.warning(message)
    since = now
    if known:
        since = known.since
    _failures[part, model] = Failure(part, message, since, now)


def _clear(part: str, model: str) -> None:
    if _failures.pop((part, model), None):
        logger.info("The %s works again.", part)


def report_recovery(part: str) -> None:
    for failed_part, model in _failures.copy():
        if failed_part == part:
            _clear(part, model)


def report_model_recovery(model: str) -> None:
    """Clears every part that failed because this model did."""
    for part, failed_model in _failures.copy():
        if failed_model == model:
            _clear(part, model)


def _summary_of(error: Exception) -> str:
    """Names an error without its own words, which may quote a user."""
    if isinstance(error, ModelFailure):
        return error.summary
    if isinstance(error, Refusal):
        return f"failed ({error.code})"
    return f"failed ({type(error).__name__})"


@contextmanager
def tolerate(part: str, consequence: str) -> Iterator[Attempt]:
    """Runs a step that the reply can do without. Only a database error gets through."""
    attempt = Attempt(consequence)
    try:
        yield attempt
    except DatabaseError:
        raise
    except Exception as error:  # noqa: BLE001 - a part may be anyone's class
        attempt.failed = True
        message = f"The {part} {_summary_of(error)}. {attempt.consequence}"
        model = ""
        if isinstance(error, ModelFailure):
            model, attempt.retry_after = error.model, error.retry_after
        report_failure(part, message, model)
        warn(message)
    else:
        report_recovery(part)

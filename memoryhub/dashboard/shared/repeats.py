"""Runs a submitted form once, however often a double click or a reload sends it.

The first request claims a row under a digest of the form's token and values. A repeat
waits for that request, and is then sent where it led. A request that changed nothing,
such as a refusal or a preview, gives its claim up, and so may simply run again.
"""

import json
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from django.contrib import messages
from django.db import connection, transaction
from django.http import HttpResponseBase
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from memoryhub.audit.models import AuditEntry
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import release_connection
from memoryhub.dashboard.models import Submission
from memoryhub.dashboard.shared.form_tokens import CSRF_FIELD
from memoryhub.dashboard.shared.screen import PageRequest, go, sending_page

KEPT_FOR = timedelta(days=30)
PATIENCE_SECONDS = 20
POLL_SECONDS = 0.05
DONE_ONCE = "This was sent twice, and done once."
SHOWN_ONCE = (
    "This was already done, and is not repeated. A new key or link is shown only "
    "once: if you missed one, revoke it and make another."
)


class Unfinished(Exception):
    """The first submission is still running, or its process died."""


class ChangeWatcher:
    """Notices whether the queries that it wraps commit a change."""

    def __init__(self) -> None:
        self.has_changed = False

    def __call__(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        result = execute(sql, *args)
        is_write = sql.startswith(("INSERT", "UPDATE", "DELETE"))
        # Merely looking at a record writes an audit entry too.
        if is_write and AuditEntry._meta.db_table not in sql:
            transaction.on_commit(self._note_change)
        return result

    def _note_change(self) -> None:
        self.has_changed = True


def once(request: PageRequest, run: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Answers with `run`, unless this very submission has already taken effect."""
    submission, is_first = _claim(_digest(request))
    if not is_first:
        return _repeat_answer(request, submission.outcome)
    watcher = ChangeWatcher()
    with connection.execute_wrapper(watcher):
        response = run()
    # A stream does its work after this, and has to guard against repeats itself.
    if watcher.has_changed and response.status_code < 400 and not response.streaming:
        submission.outcome = _outcome(request, response)
        submission.save()
        Submission.objects.filter(created_at__lt=timezone.now() - KEPT_FOR).delete()
    else:
        submission.delete()
    return response


def _digest(request: PageRequest) -> str:
    values = sorted(
        (name, sent) for name, sent in request.POST.lists() if name != CSRF_FIELD
    )
    files = [
        (file.name, file.size) for _, sent in request.FILES.lists() for file in sent
    ]
    return keyed_digest("form", json.dumps([request.get_full_path(), values, files]))


def _claim(digest: str) -> tuple[Submission, bool]:
    """A new row and True, or the row of a finished submission and False."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        submission, is_new = Submission.objects.get_or_create(digest=digest)
        if is_new or submission.outcome is not None:
            return submission, is_new
        if time.monotonic() >= deadline:
            raise Unfinished
        release_connection()
        time.sleep(POLL_SECONDS)


def _sent_values(request: PageRequest) -> dict[str, str]:
    """Every value that a repeat will bring again, under a name for its place."""
    places: dict[str, Any] = {
        "page": dict(parse_qsl(sending_page(request).query)),
        "query": request.GET,
        "form": request.POST,
    }
    return {
        f"{place}:{name}": value
        for place, values in places.items()
        for name, value in values.items()
    }


def _outcome(request: PageRequest, response: HttpResponseBase) -> dict[str, Any]:
    """Describes where a response leads.

    Paths hold only our own ids, but a query may hold a user's text. So each of its
    values is kept as the place where the request had it, or else only if it's a number.
    """
    address = urlsplit(response.get("HX-Redirect") or response.get("Location") or "")
    place_of = {value: place for place, value in _sent_values(request).items()}
    places = {}
    numbers = {}
    for name, value in parse_qsl(address.query):
        if value in place_of:
            places[name] = place_of[value]
        elif value.isdecimal():
            numbers[name] = value
    return {"path": address.path, "places": places, "numbers": numbers}


def _repeat_answer(request: PageRequest, outcome: Any) -> HttpResponseBase:
    if outcome["path"]:
        messages.success(request, DONE_ONCE)
        return go(request, _address(request, outcome))
    if request.htmx:
        messages.success(request, DONE_ONCE)
        return HttpResponseClientRefresh()
    messages.warning(request, SHOWN_ONCE)
    return go(request, request.get_full_path())


def _address(request: PageRequest, outcome: dict[str, Any]) -> str:
    sent = _sent_values(request)
    query = {
        name: sent[place] for name, place in outcome["places"].items() if place in sent
    }
    query |= outcome["numbers"]
    if not query:
        return outcome["path"]
    return f"{outcome['path']}?{urlencode(query)}"

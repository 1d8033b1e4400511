"""Imports by upload: previewed first, then run by a process that has the file."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from itertools import chain
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import EVERYTHING, Actor, Permission
from memoryhub.core.environment import private_file
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.stores import presence
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.imports.preview import Preview
from memoryhub.transfer.models import Upload
from memoryhub.transfer.records import Options, Record
from memoryhub.transfer.sources.unpacking import check_size

Status = Upload.Status
BUSY = (Status.CHECKING, Status.IMPORTING)
WAITING = (Status.READY, Status.BLOCKED)
NEEDS_ANSWER = "The file needs an answer that wasn't given. Upload it again."
LIFETIME = timedelta(days=1)
WIPED: dict[str, Any] = {"options": {}, "question": {}, "sample": []}


class Stopped(Exception):
    """The upload was cancelled while it was being read."""


def receive(actor: Actor, pieces: Iterable[bytes], size: int) -> Upload:
    actor.require(Permission.ADMINISTER)
    pieces = iter(pieces)
    head = next(pieces, b"")
    check_size(head, size)
    # Blocked until the file is whole, so that no job reads half of it.
    upload = actor.project.uploads.create(
        size=size, author=actor.name, author_pk=actor.pk, status=Status.BLOCKED
    )
    upload.path.parent.mkdir(mode=0o700, exist_ok=True)
    with private_file(upload.path).open("wb") as file:
        file.writelines(chain([head], pieces))
    check(actor, upload, Options())
    return upload


def _advance(
    actor: Actor, upload: Upload, expected: Iterable[str], **changes: Any
) -> None:
    actor.require(Permission.ADMINISTER)
    row = actor.project.uploads.filter(pk=upload.pk, status__in=expected)
    if not row.update(percent=0, holder="", **changes):
        raise Conflict("This import has moved on in the meantime. Reload the page.")


def check(actor: Actor, upload: Upload, options: Options) -> None:
    _advance(actor, upload, WAITING, status=Status.CHECKING, options=asdict(options))


def confirm(actor: Actor, upload: Upload) -> None:
    _advance(actor, upload, [Status.READY], status=Status.IMPORTING)


def withdraw(uploads: QuerySet[Upload], reason: str) -> None:
    uploads.filter(status__in=BUSY + WAITING).update(
        status=Status.CANCELLED, error=reason, **WIPED
    )
    transaction.on_commit(remove_finished_files)


def remove_finished_files() -> None:
    with_files = Upload.objects.filter(has_file=True)
    for upload in with_files.exclude(status__in=BUSY + WAITING):
        with suppress(FileNotFoundError):
            upload.path.unlink()
            Upload.objects.filter(pk=upload.pk).update(has_file=False)
    # One whose file no process has found for this long went with its machine.
    lost = with_files.filter(created_at__lt=timezone.now() - 2 * LIFETIME)
    lost.exclude(status__in=BUSY).update(has_file=False)


def _refused(upload: Upload, refusal: Refusal, preview: Preview) -> dict[str, Any]:
    """A preview waits if other options might help. Anything else has failed."""
    offered = preview.offered()
    if upload.status == Status.CHECKING and (refusal.field or offered["columns"]):
        question = {"message": refusal.message, "field": refusal.field}
        return {"status": Status.BLOCKED, "question": offered | question}
    # A question quotes headings or speakers, and the error outlives the file.
    error = NEEDS_ANSWER if refusal.field else refusal.message
    return {"status": Status.FAILED, "error": error, **WIPED}


def _run(upload: Upload) -> None:
    row = Upload.objects.filter(pk=upload.pk, status=upload.status)
    options = Options(**upload.options)
    preview = Preview(upload.project, options)
    reported_at = time.monotonic()

    def watch(percent: int, record: Record | None) -> None:
        nonlocal reported_at
        preview.look_at(record)
        if time.monotonic() - reported_at > 0.5:
            reported_at = time.monotonic()
            if not row.update(percent=min(percent, 99)):
                raise Stopped

    actor = Actor(upload.project, "staff", upload.author_pk, upload.author, EVERYTHING)
    is_check = upload.status == Status.CHECKING
    try:
        report = import_file(actor, upload.path, options, dry_run=is_check, watch=watch)
    except Refusal as refusal:
        row.update(**_refused(upload, refusal, preview))
        return
    except Stopped:
        return
    result = {"status": Status.DONE, **WIPED}
    if is_check:
        result = {
            "status": Status.READY,
            "sample": preview.sample,
            "question": preview.offered(),
        }
    row.update(report=report.as_json(), percent=100, **result)


def _take(upload: Upload) -> bool:
    """Makes this process the upload's holder, if it has the file and nobody else is."""
    if not upload.path.exists() or upload.holder in presence.other_processes():
        return False
    row = Upload.objects.filter(pk=upload.pk, holder=upload.holder)
    return bool(row.update(holder=presence.process_token()))


def work_on_uploads() -> None:
    folder = settings.MEMORYHUB_HOME / "uploads"
    if not (folder.is_dir() and any(folder.iterdir())):
        return
    stale = Upload.objects.filter(
        status__in=WAITING, created_at__lt=timezone.now() - LIFETIME
    )
    withdraw(stale, "It waited for a day.")
    busy = Upload.objects.filter(status__in=BUSY).select_related("project")
    for upload in busy.order_by("pk"):
        if _take(upload):
            _run(upload)
    remove_finished_files()

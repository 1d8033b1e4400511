"""Imports by upload: checked first, then run in the background by a process that has the file."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import EVERYTHING, Actor, Permission
from memoryhub.core.environment import private_file
from memoryhub.core.errors import Conflict, Refusal, TooLarge
from memoryhub.stores import presence
from memoryhub.text.sentences import shorten
from memoryhub.text.tokens import content_text
from memoryhub.transfer.files import LARGEST, TOO_LARGE
from memoryhub.transfer.importing import import_file
from memoryhub.transfer.models import Upload
from memoryhub.transfer.records import Conversation, Fact, Options, Record, Undecided

Status = Upload.Status
BUSY = (Status.CHECKING, Status.IMPORTING)
WAITING = (Status.READY, Status.BLOCKED)
LIFETIME = timedelta(days=1)
WIPED: dict[str, Any] = {"options": {}, "question": {}, "sample": []}


class Stopped(Exception):
    """The upload was cancelled while it was being read."""


def receive(actor: Actor, pieces: Iterable[bytes], size: int) -> Upload:
    actor.require(Permission.ADMINISTER)
    if size > LARGEST:
        raise TooLarge(f"The file is {TOO_LARGE}", field="file")
    # Blocked until the file is whole, so that no job reads half of it.
    upload = actor.project.uploads.create(
        size=size, author=actor.name, author_pk=actor.pk, status=Status.BLOCKED
    )
    upload.path.parent.mkdir(mode=0o700, exist_ok=True)
    with private_file(upload.path).open("wb") as file:
        file.writelines(pieces)
    check(actor, upload, Options())
    return upload


def _advance(
    actor: Actor, upload: Upload, expected: Iterable[str], **changes: Any
) -> None:
    actor.require(Permission.ADMINISTER)
    if not actor.project.uploads.filter(pk=upload.pk, status__in=expected).update(
        percent=0, holder="", **changes
    ):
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
    for upload in Upload.objects.filter(has_file=True).exclude(
        status__in=BUSY + WAITING
    ):
        with suppress(FileNotFoundError):
            upload.path.unlink()
            Upload.objects.filter(pk=upload.pk).update(has_file=False)
    # One whose file no process has found for this long went with its machine.
    Upload.objects.filter(
        has_file=True, created_at__lt=timezone.now() - 2 * LIFETIME
    ).exclude(status__in=BUSY).update(has_file=False)


def _sample_line(record: Record | None) -> dict[str, Any] | None:
    if isinstance(record, Conversation):
        said = [
            [str(m.get("role")), shorten(str(content_text(m.get("content"))), 140)]
            for m in record.messages[:4]
        ]
        return {"lines": said}
    return (
        {"lines": [["memory", shorten(record.fields["content"], 140)]]}
        if isinstance(record, Fact)
        else None
    )


def _run(upload: Upload) -> None:
    row = Upload.objects.filter(pk=upload.pk, status=upload.status)
    sample: list[dict[str, Any]] = []
    reported_at = time.monotonic()

    def watch(percent: int, record: Record | None) -> None:
        nonlocal reported_at
        if len(sample) < 3 and (line := _sample_line(record)):
            sample.append(line)
        if time.monotonic() - reported_at > 0.5:
            reported_at = time.monotonic()
            if not row.update(percent=min(percent, 99)):
                raise Stopped

    actor, is_check = (
        Actor(upload.project, "staff", upload.author_pk, upload.author, EVERYTHING),
        upload.status == Status.CHECKING,
    )
    try:
        report = import_file(
            actor, upload.path, Options(**upload.options), dry_run=is_check, watch=watch
        )
        result = (
            {"status": Status.READY, "sample": sample}
            if is_check
            else {"status": Status.DONE, **WIPED}
        )
        row.update(report=report.as_json(), percent=100, **result)
    except Undecided as question:
        row.update(
            status=Status.BLOCKED,
            question=upload.question | question.choices | {"message": question.message},
        )
    except Refusal as refusal:
        if is_check and refusal.field:
            row.update(status=Status.BLOCKED, question={"message": refusal.message})
        else:
            row.update(status=Status.FAILED, error=refusal.message, **WIPED)
    except Stopped:
        pass


def work_on_uploads() -> None:
    folder = settings.MEMORYHUB_HOME / "uploads"
    if not (folder.is_dir() and any(folder.iterdir())):
        return
    withdraw(
        Upload.objects.filter(
            status__in=WAITING, created_at__lt=timezone.now() - LIFETIME
        ),
        "It waited for a day.",
    )
    for upload in (
        Upload.objects.filter(status__in=BUSY).select_related("project").order_by("pk")
    ):
        is_free = (
            upload.path.exists() and upload.holder not in presence.other_processes()
        )
        if is_free and Upload.objects.filter(pk=upload.pk, holder=upload.holder).update(
            holder=presence.process_token()
        ):
            _run(upload)
    remove_finished_files()

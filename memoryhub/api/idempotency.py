"""Makes a POST that is repeated with one `Idempotency-Key` take effect once."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from memoryhub.api.endpoint import Call
from memoryhub.api.models import IdempotencyRecord
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict, Mismatch
from memoryhub.stores import presence

Refs = dict[str, Any]
LIFETIME = timedelta(hours=24)
LONGEST_WORK = timedelta(minutes=15)


def _locked_record(call: Call) -> IdempotencyRecord | None:
    if not (key := call.request.META.get("HTTP_IDEMPOTENCY_KEY")):
        return None
    session = call.request.META.get("HTTP_X_SESSION_ID")
    request = json.dumps(
        [call.request.path.rstrip("/"), session, call.raw], sort_keys=True
    )
    fresh = {"request_digest": keyed_digest("request", request)}
    record, _ = IdempotencyRecord.objects.select_for_update().get_or_create(
        key_digest=keyed_digest(
            "idempotency", f"{call.actor.kind}:{call.actor.pk}:{key}"
        ),
        defaults=fresh,
    )
    if record.created_at < timezone.now() - LIFETIME:
        record = IdempotencyRecord(pk=record.pk, key_digest=record.key_digest, **fresh)
    if record.request_digest != fresh["request_digest"]:
        raise Mismatch(
            "This Idempotency-Key was used for a different request.",
            field="Idempotency-Key",
        )
    return record


def once(call: Call, perform: Callable[[], Refs]) -> Refs:
    """The record commits with the work, so that a crash leaves both or neither."""
    if "HTTP_IDEMPOTENCY_KEY" not in call.request.META:
        return perform()
    with transaction.atomic():
        if (record := _locked_record(call)) is None:
            return perform()
        if not record.finished:
            record.refs, record.finished = perform(), True
            record.save()
        return record.refs


@dataclass
class Lease:
    """For work that is too long for one transaction, and safe to resume from what was noted."""

    record: IdempotencyRecord

    @classmethod
    def take(cls, call: Call) -> "Lease":
        if "HTTP_IDEMPOTENCY_KEY" not in call.request.META:
            return cls(IdempotencyRecord())
        with transaction.atomic():
            record = _locked_record(call) or IdempotencyRecord()
            if record.pk and not record.finished:
                recent = record.created_at > timezone.now() - LONGEST_WORK
                if recent and record.holder in {
                    presence.process_token(),
                    *presence.other_processes(),
                }:
                    busy = Conflict(
                        "The first request with this key is still running.",
                        code="in_progress",
                    )
                    busy.headers["Retry-After"] = "1"
                    raise busy
                record.holder, record.created_at = (
                    presence.process_token(),
                    timezone.now(),
                )
                record.save()
        return cls(record)

    def note(self, *, finished: bool = False, **refs: Any) -> None:
        self.record.refs |= refs
        self.record.finished = finished
        if self.record.pk:
            self.record.save()

    @contextmanager
    def released_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            if self.record.pk and not self.record.finished:
                rows = IdempotencyRecord.objects.filter(pk=self.record.pk)
                # With nothing done, a corrected request may use the key again.
                _ = rows.update(holder="") if self.record.refs else rows.delete()
            raise


def drop_old_records() -> None:
    IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()

"""Makes a POST that is repeated with one `Idempotency-Key` take effect once."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import Error as DatabaseError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.api.endpoint import Call
from memoryhub.api.models import IdempotencyRecord
from memoryhub.core import heartbeat
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Conflict, Mismatch

Refs = dict[str, Any]
LIFETIME = timedelta(hours=24)
POLL_SECONDS = 0.1


def mismatch() -> Mismatch:
    return Mismatch(
        "This Idempotency-Key was used for a different request.",
        field="Idempotency-Key",
    )


def _in_progress() -> Conflict:
    refusal = Conflict(
        "Another request with this key is still running.", code="in_progress"
    )
    refusal.headers["Retry-After"] = "1"
    return refusal


def _key_of(call: Call) -> str:
    return call.request.META.get("HTTP_IDEMPOTENCY_KEY", "")


def _digest(*parts: Any) -> str:
    return keyed_digest("request", json.dumps(parts, sort_keys=True))


def _locked_record(call: Call) -> IdempotencyRecord:
    """Finds or creates the key's record. Refuses a request that isn't the record's."""
    path = call.request.path.rstrip("/")
    session_id = call.request.META.get("HTTP_X_SESSION_ID")
    user_id = call.request.META.get("HTTP_X_USER_ID")
    digest = _digest(path, session_id, user_id, call.raw)

    owned_key = f"{call.actor.kind}:{call.actor.pk}:{_key_of(call)}"
    record, _ = IdempotencyRecord.objects.select_for_update().get_or_create(
        key_digest=keyed_digest("idempotency", owned_key),
        defaults={"request_digest": digest},
    )
    if record.created_at < timezone.now() - LIFETIME:
        return IdempotencyRecord(
            pk=record.pk, key_digest=record.key_digest, request_digest=digest
        )
    if record.request_digest == digest:
        return record
    # A record from before an upgrade has no user in its digest. Only a chat turn reads
    # that header, and it checks whose conversation it replays.
    if record.request_digest == _digest(path, session_id, call.raw):
        return record
    raise mismatch()


def once(call: Call, perform: Callable[[], Refs]) -> Refs:
    """Performs work that fits in one transaction, and commits the record with it."""
    if not _key_of(call):
        return perform()
    with transaction.atomic():
        record = _locked_record(call)
        if not record.finished:
            record.refs = perform()
            record.finished = True
            record.save()
        return record.refs


def _renew(holders: list[str]) -> None:
    held = IdempotencyRecord.objects.filter(finished=False, holder__in=holders)
    held.update(seen_at=timezone.now())


_heartbeat = heartbeat.Heartbeat(_renew)


def _wait_for_silence(record: IdempotencyRecord) -> None:
    """Returns once the record's holder has let go or fallen silent. Else a 409."""
    same_holder = IdempotencyRecord.objects.filter(pk=record.pk, holder=record.holder)
    # Bounded by our own clock too, since the holder's may be ahead.
    deadline = time.monotonic() + heartbeat.SILENCE.total_seconds()
    while heartbeat.is_recent(record.seen_at) and time.monotonic() < deadline:
        current = same_holder.first()
        if current is None:
            return
        if _heartbeat.is_running(record.holder) or current.seen_at != record.seen_at:
            raise _in_progress()
        release_connection()
        time.sleep(POLL_SECONDS)


@dataclass
class Lease:
    """The right to do a key's work, when that is too long for one transaction.

    A holder that falls silent loses it to a retry, which resumes from what was noted.
    The old holder can note nothing after that.
    """

    record: IdempotencyRecord
    # Empty if there is no key, or if the work is finished.
    holder: str = ""

    @classmethod
    def take(cls, call: Call) -> "Lease":
        if not _key_of(call):
            return cls(IdempotencyRecord())
        lease = cls._try_to_take(call)
        if lease._is_someone_elses:
            _wait_for_silence(lease.record)
            lease = cls._try_to_take(call, silent_holder=lease.record.holder)
        if lease._is_someone_elses:
            raise _in_progress()
        return lease

    @classmethod
    def _try_to_take(cls, call: Call, silent_holder: str = "") -> "Lease":
        with transaction.atomic():
            record = _locked_record(call)
            if record.finished or record.holder not in ("", silent_holder):
                return cls(record)
            record.holder = secrets.token_hex(16)
            record.seen_at = timezone.now()
            record.save()
        return cls(record, record.holder)

    @property
    def _is_someone_elses(self) -> bool:
        return not self.holder and not self.record.finished

    def _row(self) -> QuerySet[IdempotencyRecord]:
        return IdempotencyRecord.objects.filter(pk=self.record.pk, holder=self.holder)

    def note(self, *, finished: bool = False, **refs: Any) -> None:
        """Records progress. Inside a transaction, it commits with that progress."""
        self.record.refs |= refs
        if not self.holder:
            return
        is_still_ours = self._row().update(
            refs=self.record.refs,
            finished=finished,
            holder="" if finished else self.holder,
            seen_at=timezone.now(),
        )
        if not is_still_ours:
            raise _in_progress()

    @contextmanager
    def released_on_failure(self) -> Iterator[None]:
        """Keeps the lease alive while the block runs, and lets go if it fails."""
        if not self.holder:
            yield
            return
        try:
            with _heartbeat.during(self.holder):
                yield
        except BaseException:
            self._release()
            raise

    def _release(self) -> None:
        # If the database is what failed, the lease lapses by its silence.
        with suppress(DatabaseError):
            # With nothing done, a corrected request may use the key again.
            self._row().filter(refs={}).delete()
            self._row().update(holder="")


def drop_old_records() -> None:
    IdempotencyRecord.objects.filter(created_at__lt=timezone.now() - LIFETIME).delete()

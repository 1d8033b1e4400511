"""Tracks which server processes are alive, since each may hold histories in memory."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.db import Error as DatabaseError
from django.utils import timezone

from memoryhub.core.heartbeat import Heartbeat
from memoryhub.stores.models import LiveProcess

# A process that hasn't announced itself for this long has ended.
SILENCE = timedelta(minutes=2)
IMPORT = "import"
_random_part = secrets.token_hex(8)


def process_token() -> str:
    # A forked child shares the module's state, but not its parent's pid.
    return f"{_random_part}-{os.getpid()}"


def _place() -> dict[str, str | int]:
    return {"host": socket.gethostname(), "pid": os.getpid()}


def announce(role: str) -> None:
    """Records that this process is alive now."""
    token = process_token()
    place = _place()
    # A container's server has the same pid at every start.
    LiveProcess.objects.filter(**place).exclude(token__startswith=token).delete()
    LiveProcess.objects.update_or_create(
        token=token, defaults={**place, "role": role, "seen_at": timezone.now()}
    )


def withdraw() -> None:
    LiveProcess.objects.filter(token=process_token()).delete()


def _renew(pks: list[int]) -> None:
    now = timezone.now()
    # Seldom, since each write makes an import on SQLite slow down for company.
    due = LiveProcess.objects.filter(pk__in=pks, seen_at__lt=now - SILENCE / 4)
    if due.exists():
        due.update(seen_at=now)


_imports = Heartbeat(_renew)


@contextmanager
def importing() -> Iterator[None]:
    """Lists an import for as long as it runs, beside any role that its process has."""
    token = f"{process_token()}-{secrets.token_hex(4)}"
    row = LiveProcess.objects.create(
        token=token, role=IMPORT, seen_at=timezone.now(), **_place()
    )
    try:
        with _imports.during(row.pk):
            yield
    finally:
        # Without the database, it lapses.
        with suppress(DatabaseError):
            LiveProcess.objects.filter(pk=row.pk).delete()


def is_anyone_importing() -> bool:
    return bool(other_processes(IMPORT))


def _is_zombie(pid: int) -> bool:
    try:
        stat = Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
    # The state follows the program's name, which is in brackets.
    _, _, after_name = stat.rpartition(") ")
    return after_name.startswith("Z")


def _has_ended(process: LiveProcess) -> bool:
    if timezone.now() - process.seen_at > SILENCE:
        return True
    if process.host != socket.gethostname() or os.name != "posix":
        return False
    try:
        # Signal 0 only asks whether the process exists.
        os.kill(process.pid, 0)
    except ProcessLookupError:
        return True
    except OSError:
        return False
    # In a container with no init, a killed process stays behind as a zombie.
    return _is_zombie(process.pid)


def other_processes(role: str = "") -> set[str]:
    """The tokens of the other live processes. Deletes the rows of those that ended."""
    in_role = LiveProcess.objects.filter(role__startswith=role)
    alive = set()
    ended = []
    for process in in_role.exclude(token=process_token()):
        if _has_ended(process):
            ended.append(process.pk)
        else:
            alive.add(process.token)
    if ended:
        LiveProcess.objects.filter(pk__in=ended).delete()
    return alive

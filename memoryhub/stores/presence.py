"""Which server processes are alive. It matters for what they hold in memory."""

import os
import secrets
import socket
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from memoryhub.stores.models import LiveProcess

SILENCE = timedelta(minutes=2)
_start = secrets.token_hex(8)


def process_token() -> str:
    # A forked child shares the module's state, but not its parent's pid.
    return f"{_start}-{os.getpid()}"


def announce(role: str) -> None:
    here = {
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "role": role,
        "seen_at": timezone.now(),
    }
    # A container's server has the same pid at every start.
    LiveProcess.objects.filter(host=here["host"], pid=os.getpid()).exclude(
        token=process_token()
    ).delete()
    LiveProcess.objects.update_or_create(token=process_token(), defaults=here)


def withdraw() -> None:
    LiveProcess.objects.filter(token=process_token()).delete()


def _has_ended(process: LiveProcess) -> bool:
    if timezone.now() - process.seen_at > SILENCE:
        return True
    if process.host != socket.gethostname() or os.name != "posix":
        return False
    try:
        os.kill(process.pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    # In a container with no init, a killed process stays behind as a zombie.
    with suppress(OSError):
        return (
            Path(f"/proc/{process.pid}/stat")
            .read_text()
            .rpartition(") ")[2]
            .startswith("Z")
        )
    return False


def other_processes(role: str = "") -> set[str]:
    others = list(
        LiveProcess.objects.exclude(token=process_token()).filter(role__startswith=role)
    )
    if ended := [process.pk for process in others if _has_ended(process)]:
        LiveProcess.objects.filter(pk__in=ended).delete()
    return {process.token for process in others if process.pk not in ended}

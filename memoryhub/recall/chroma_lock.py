"""Keeps Chroma's folder to one process. A second would corrupt its index."""

import fcntl
from functools import cache
from pathlib import Path
from typing import IO

from django.conf import settings

from memoryhub.core.environment import private_file


@cache
def _lock_file(home: Path) -> IO[str]:
    # Open for as long as the process lives, since closing it would end the lock.
    return private_file(home / "chroma.lock").open("w")


def claim_chroma() -> bool:
    """Takes the folder for this process and its children, unless another has it."""
    try:
        fcntl.flock(_lock_file(settings.MEMORYHUB_HOME), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True

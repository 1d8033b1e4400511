"""Writes a command's file so that a failure leaves the earlier one as it was."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memoryhub.core.environment import private_file
from memoryhub.core.errors import Invalid


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A private file to fill, which takes the place of `path` once it is whole."""
    if path.exists() and not path.is_file():
        raise Invalid(f"{path} can't be written: it is not a plain file.")
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(
            prefix="memoryhub-unfinished-", dir=target.parent
        ) as folder:
            draft = private_file(Path(folder, target.name))
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    except OSError as error:
        raise Invalid(f"{path} can't be written: {error.strerror}.") from error

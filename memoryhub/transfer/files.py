"""Opens a file as text, however it was saved: in any common encoding, zipped or gzipped."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge

LARGEST = 2048 * limits.MB
TOO_LARGE = "over the limit of 2 GB. Split it, and import the parts."
READABLE = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
SPREADSHEET = "This is a spreadsheet or document, not text. Save it as CSV (UTF-8) and import that."
DAMAGED = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
)


@dataclass
class TextFile:
    """Can be opened any number of times."""

    open_bytes: Callable[[], Any]
    # Begins each place in a report: empty, or which file of a zip this is.
    label: str = ""
    encoding: str = "utf-8"
    size: int = 0
    notes: list[str] = field(default_factory=list)
    _current: IO[bytes] | None = None

    def examine(self) -> "TextFile":
        """One pass, which also counts what a compressed file really expands to."""
        decoder, broken, sound, head = (
            codecs.getincrementaldecoder("utf-8")("replace"),
            0,
            0,
            b"",
        )
        with self.open_bytes() as stream:
            while piece := stream.read(limits.MB):
                head, self.size = head or piece[:4096], self.size + len(piece)
                if self.size > LARGEST:
                    raise TooLarge(f"The file expands to {TOO_LARGE}")
                if not (text := decoder.decode(piece)).isascii():
                    broken += (
                        bad := text.count("\ufffd") - piece.count("\ufffd".encode())
                    )
                    sound += len(text) - len(text.encode("ascii", "ignore")) - bad
        self.encoding = _marked_encoding(head) or (
            "cp1252" if broken > sound else "utf-8"
        )
        if self.encoding == "cp1252":
            self.notes.append(
                "The file isn't UTF-8, so it was read as Windows-1252. Check its accented letters."
            )
        elif broken > 0 and self.encoding.startswith("utf-8"):
            self.notes.append(f"{broken:,} damaged characters became U+FFFD.")
        return self

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with self.open_bytes() as stream:
            self._current = stream
            try:
                yield io.TextIOWrapper(
                    stream, self.encoding, errors="replace", newline=""
                )
            finally:
                self._current = None

    @property
    def percent(self) -> int:
        return 100 * self._current.tell() // max(self.size, 1) if self._current else 99


def _marked_encoding(head: bytes) -> str | None:
    for mark, encoding in MARKS:
        if head.startswith(mark):
            return encoding
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise Invalid(SPREADSHEET)
    if (
        head.count(0) > len(head) / 4
        and len(head) > 1
        and (head[0] == 0) != (head[1] == 0)
    ):
        return "utf-16-be" if head[0] == 0 else "utf-16-le"
    if head.startswith(b"%PDF") or sum(byte < 9 for byte in head) > len(head) / 50 + 2:
        raise Invalid(
            "This is not a text file. MemoryHub reads JSON, JSONL and CSV, also zipped."
        )
    return None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        raise Invalid(SPREADSHEET)
    paths = {
        member: PurePosixPath(member.filename.lower()) for member in archive.infolist()
    }
    readable = [
        member
        for member, path in paths.items()
        if path.suffix in READABLE and not path.name.startswith(".")
    ]
    # ChatGPT's and Claude's exports also hold account details, feedback and attachments.
    chosen = [
        m
        for m in readable
        if re.fullmatch(r"conversations(-\d+)?\.json", paths[m].name)
    ] or readable
    if sum(member.file_size for member in chosen) > LARGEST:
        raise TooLarge(f"The zip expands to {TOO_LARGE}")
    if any(member.flag_bits & 1 for member in chosen):
        raise Invalid("The zip has a password. Unpack it, and import the file inside.")
    if not chosen:
        raise Invalid("The zip holds no JSON, JSONL or CSV file.")
    return sorted(chosen, key=lambda member: member.filename)


@contextmanager
def text_files(path: Path) -> Iterator[list[TextFile]]:
    try:
        with path.open("rb") as stream:
            magic = stream.read(4)
    except OSError as error:
        raise Invalid(f"The file can't be read: {error.strerror}.") from error
    if path.stat().st_size > LARGEST:
        raise TooLarge(f"The file is {TOO_LARGE}")
    try:
        if magic in (b"PK\x03\x04", b"PK\x05\x06"):
            with zipfile.ZipFile(path) as archive:
                members = _members(archive)
                yield [
                    TextFile(
                        partial(archive.open, member),
                        f"file {number}, " * (len(members) > 1),
                    ).examine()
                    for number, member in enumerate(members, 1)
                ]
        else:
            yield [
                TextFile(
                    partial(
                        gzip.open if magic.startswith(b"\x1f\x8b") else open, path, "rb"
                    )
                ).examine()
            ]
    except DAMAGED as error:
        raise Invalid(
            "The compressed file is damaged or incomplete. Download it again."
        ) from error

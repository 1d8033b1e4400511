"""Finds the files to read in what was handed in: a plain file, a gzip or a zip."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.transfer.sources import files
from memoryhub.transfer.sources.files import TOO_LARGE, RatingsFile, TextFile, Workbook

# A zip may be larger than other files, since its pictures are never read.
LARGEST_ZIP = 50 * 1024 * limits.MB
ZIP_TOO_LARGE = "The zip is over the limit of 50 GB. Import the files inside it."
ZIP = (b"PK\x03\x04", b"PK\x05\x06")
GZIP = b"\x1f\x8b"
PDF_OR_OLD_OFFICE = (b"%PDF", b"\xd0\xcf\x11\xe0")
DOCUMENT = (
    "This is a document, or a spreadsheet that has a password or isn't .xlsx. "
    "Save it as .xlsx or CSV, and import that."
)
READABLE = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xlsx", ".af")
CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
RATINGS = "message_feedback.json"
DAMAGED = (BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)

Source = TextFile | Workbook | RatingsFile


@dataclass
class Member:
    archive: ZipFile
    info: ZipInfo

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.info.filename.lower().replace("\\", "/"))

    def open(self) -> Any:
        if self.info.flag_bits & 1:
            raise Invalid(
                "The zip has a password. Unpack it, and import the file inside."
            )
        return self.archive.open(self.info)


def check_size(head: bytes, size: int) -> None:
    """Refuses a file of this size, given how it begins."""
    if head.startswith(ZIP):
        if size > LARGEST_ZIP:
            raise TooLarge(ZIP_TOO_LARGE, field="file")
    elif size > files.LARGEST:
        raise TooLarge(f"The file is {TOO_LARGE}", field="file")


def _members(archive: ZipFile) -> list[Member]:
    """Leaves out folders, and the hidden files that macOS and Excel add."""
    members = [Member(archive, info) for info in archive.infolist()]
    members.sort(key=lambda member: member.info.filename)
    return [
        member
        for member in members
        if not member.info.is_dir() and not member.path.name.startswith((".", "~$"))
    ]


def _exported_conversations(members: list[Member]) -> list[Member]:
    return [member for member in members if CONVERSATIONS.fullmatch(member.path.name)]


def _with_inner_zips_opened(members: list[Member], stack: ExitStack) -> list[Member]:
    opened = []
    for member in members:
        if member.path.suffix == ".zip":
            check_size(ZIP[0], member.info.file_size)
            stream = stack.enter_context(member.open())
            opened += _members(stack.enter_context(ZipFile(stream)))
        else:
            opened.append(member)
    return opened


def _chosen(archive: ZipFile, stack: ExitStack, notes: list[str]) -> list[Member]:
    members = _members(archive)
    if not _exported_conversations(members):
        members = _with_inner_zips_opened(members, stack)
    # ChatGPT's and Claude's exports also hold account details and attachments.
    chosen = _exported_conversations(members)
    if chosen:
        chosen += [member for member in members if member.path.name == RATINGS]
    else:
        chosen = [member for member in members if member.path.suffix in READABLE]
    if not chosen:
        raise Invalid(
            "The zip holds no JSON, JSON Lines, CSV or .xlsx file, "
            "and nor does any zip directly inside it."
        )
    if sum(member.info.file_size for member in chosen) > files.LARGEST:
        raise TooLarge(f"The zip expands to {TOO_LARGE}")
    if len(chosen) < len(members):
        notes.append(
            f"Read {len(chosen):,} of the {len(members):,} files in the zip. "
            "Pictures, attachments and other files are left out."
        )
    return chosen


def _in_zip(path: Path, stack: ExitStack, notes: list[str]) -> list[Source]:
    archive = stack.enter_context(ZipFile(path))
    names = set(archive.namelist())
    if "xl/workbook.xml" in names:
        return [Workbook(partial(open, path, "rb"))]
    if names & {"[Content_Types].xml", "content.xml"}:
        raise Invalid(DOCUMENT)
    members = _chosen(archive, stack, notes)
    sources: list[Source] = []
    if _exported_conversations(members):
        sources += [
            RatingsFile(one.open) for one in members if one.path.name == RATINGS
        ]
        members = _exported_conversations(members)
    for number, member in enumerate(members, 1):
        label = f"file {number}, " if len(members) > 1 else ""
        if member.path.suffix == ".xlsx":
            sources.append(Workbook(member.open, label))
        else:
            sources.append(_text(member.open, label, notes))
    return sources


def _text(open_bytes: Callable[[], Any], label: str, notes: list[str]) -> TextFile:
    file = TextFile(open_bytes, label).examine()
    notes.extend(note for note in file.notes if note not in notes)
    return file


@contextmanager
def sources_in(path: Path, notes: list[str]) -> Iterator[list[Source]]:
    """Yields the files to read, and adds to `notes` what is worth knowing of them."""
    try:
        with path.open("rb") as stream:
            head = stream.read(4)
    except OSError as error:
        raise Invalid(f"The file can't be read: {error.strerror}.") from error
    check_size(head, path.stat().st_size)
    if head in PDF_OR_OLD_OFFICE:
        raise Invalid(DOCUMENT)
    try:
        with ExitStack() as stack:
            if head in ZIP:
                yield _in_zip(path, stack, notes)
            elif head.startswith(GZIP):
                yield [_text(partial(gzip.open, path), "", notes)]
            else:
                yield [_text(partial(open, path, "rb"), "", notes)]
    except DAMAGED as error:
        raise Invalid(
            "The compressed file is damaged or incomplete. Download it again."
        ) from error

"""The ledger as a file, with one sealed line of JSON for each erasure."""

import io
import json
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from memoryhub.accounts.projects import secret_fingerprint
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Invalid
from memoryhub.privacy.models import LedgerEntry

FILE_NAME = "erasures.jsonl"
# Ends a line whose writer was stopped, so that it isn't taken for damage later.
CUT_SHORT = "[cut short]"
KEYS = {"erasure", "installation", "project", "subject", "erased_at", "marks", "seal"}


def _seal(fields: dict[str, Any]) -> str:
    """Shows a changed digest, which would otherwise just match nobody."""
    return keyed_digest("ledger", json.dumps(fields, sort_keys=True))


def line_of(entry: LedgerEntry) -> str:
    fields = {
        "erasure": entry.erasure_id,
        "installation": secret_fingerprint(),
        "project": entry.project,
        "subject": entry.subject,
        "erased_at": entry.erased_at.isoformat(),
        "marks": entry.marks,
    }
    return json.dumps(fields | {"seal": _seal(fields)}) + "\n"


@dataclass
class Ledger:
    """What a file holds. The lines that give no entry are listed by number."""

    path: Path
    entries: dict[str, LedgerEntry] = field(default_factory=dict)
    damaged: list[int] = field(default_factory=list)
    # Made with another secret.
    foreign: list[int] = field(default_factory=list)
    # With what there is of each, unless a later line has it whole.
    cut_short: dict[int, str] = field(default_factory=dict)

    def add_line(self, number: int, line: str) -> None:
        # A power cut can leave zeros, and joining two files a byte order mark.
        text = line.replace("\0", "").replace("\ufeff", "").strip()
        if not text:
            return
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            is_unended = text.startswith("{") and not line.endswith("\n")
            if is_unended or text.endswith(CUT_SHORT):
                self.cut_short[number] = text.removesuffix(CUT_SHORT).strip()
            else:
                self.damaged.append(number)
            return
        if not isinstance(fields, dict) or fields.keys() != KEYS:
            self.damaged.append(number)
        elif fields.pop("seal") == _seal(fields):
            self._add_entry(text, fields)
        elif fields["installation"] != secret_fingerprint():
            self.foreign.append(number)
        else:
            self.damaged.append(number)

    def _add_entry(self, text: str, fields: dict[str, Any]) -> None:
        self.entries[fields["erasure"]] = LedgerEntry(
            erasure_id=fields["erasure"],
            project=fields["project"],
            subject=fields["subject"],
            erased_at=datetime.fromisoformat(fields["erased_at"]),
            marks=fields["marks"],
        )
        for number, start in list(self.cut_short.items()):
            if text.startswith(start):
                del self.cut_short[number]

    def refuse_if_damaged(self) -> None:
        if self.damaged:
            raise Invalid(
                f"Line {self.damaged[0]} of {self.path} is damaged, or this is not a "
                f"ledger of erasures. Use another copy of {FILE_NAME}, or remove the "
                "line to go on without it. Nothing was restored."
            )

    def refuse_if_useless(self) -> None:
        """Refuses a file that has lines, but none for this installation."""
        if self.entries:
            return
        if self.foreign:
            raise Invalid(
                f"{self.path} is the ledger of another installation: it was not made "
                "with this backup's secret. Nothing was restored."
            )
        if self.cut_short:
            raise Invalid(
                f"{self.path} is cut short, or is not a ledger of erasures: it has no "
                "whole line. Nothing was restored."
            )

    def warnings(self) -> list[str]:
        found = [
            f"Line {number} of {self.path} is cut short, so its erasure can't be "
            "repeated. Another copy of the ledger may have it whole."
            for number in self.cut_short
        ]
        if self.foreign:
            found.append(
                f"Lines of another installation in {self.path} were passed over: "
                f"{len(self.foreign):,}, from line {self.foreign[0]}."
            )
        return found


def read(path: Path) -> Ledger:
    ledger = Ledger(path)
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.peek(4))
        text = io.TextIOWrapper(file, encoding, errors="replace")
        for number, line in enumerate(text, start=1):
            ledger.add_line(number, line)
    return ledger

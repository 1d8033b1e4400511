"""Reads labelled examples: a folder for each label, and in it a file for each theme."""

import zlib
from dataclasses import dataclass
from pathlib import Path

HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Example:
    text: str
    label: str

    @property
    def is_held_out(self) -> bool:
        """Whether scoring sets it aside. Adding other examples doesn't change that."""
        return zlib.crc32(self.text.encode()) % HELD_OUT_ONE_IN == 0


def lines_of(path: Path) -> list[str]:
    """The file's lines, without blank ones and comments."""
    lines = [line.strip() for line in path.read_text(encoding="utf-8").splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def read_examples(folder: Path) -> list[Example]:
    return [
        Example(text, path.parent.name)
        for path in sorted(folder.glob("*/*.txt"))
        for text in lines_of(path)
    ]

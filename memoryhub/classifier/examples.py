"""Reads labelled examples: a folder for each label, and in it a file for each theme."""

import zlib
from dataclasses import dataclass
from pathlib import Path

HELD_OUT_ONE_IN = 5
# Optional. On each line a name, a colon, and the words of that class.
CLASSES_FILE = "word_classes.txt"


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


def read_word_classes(folder: Path) -> dict[str, str]:
    """The class of each word that the folder gives one."""
    path = folder / CLASSES_FILE
    if not path.exists():
        return {}
    classes = {}
    for line in lines_of(path):
        name, _, members = line.partition(":")
        classes.update(dict.fromkeys(members.split(), name))
    return classes

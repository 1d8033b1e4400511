"""The manual's pages, and the code blocks in them."""

import re
from typing import NamedTuple

from scripts.services import ROOT

DOCS = ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    code: str


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_in(page):
    return [Block(*found) for found in FENCED_BLOCK.findall(page.read_text())]


def prose_of(page):
    """The page without its code blocks."""
    return FENCED_BLOCK.sub("", page.read_text())

"""Turns people's text into safe HTML: as Markdown, or as the changes between two."""

import re
from difflib import SequenceMatcher
from typing import Any

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

LONGEST_MARKDOWN = 30_000
LONGEST_DIFF = 4000
LONGEST_OPENING = 2000
LINE_BREAKS = ("softbreak", "hardbreak")
# A run of spaces, a word, or any other character.
TOKEN = re.compile(r"\s+|\w+|.")


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    link = tokens[index]
    link.attrs["rel"] = "noopener noreferrer nofollow"
    link.attrs["title"] = link.attrs["href"]
    return renderer.renderToken(tokens, index, options, env)


_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"])
# An image would be fetched from elsewhere, and a reference's definition would vanish.
_markdown.disable(["image", "reference"])
_markdown.add_render_rule("link_open", _link_open)
# Cells lose their alignment, since the pages' policy forbids inline styles.
_markdown.add_render_rule("th_open", lambda *_: "<th>")
_markdown.add_render_rule("td_open", lambda *_: "<td>")


def markdown(text: str) -> SafeString:
    if len(text) > LONGEST_MARKDOWN:
        return format_html('<p class="verbatim">{}</p>', text)
    return mark_safe(_markdown.render(text))


def without_markdown(text: str) -> str:
    """The words of the text's opening, for a line in a list. Not marked as safe."""
    blocks = []
    for block in _markdown.parse(text[:LONGEST_OPENING]):
        pieces = block.children or [block]
        blocks.append(
            "".join(" " if one.type in LINE_BREAKS else one.content for one in pieces)
        )
    return " ".join(filter(None, blocks))


def diff(before: str, after: str) -> SafeString:
    """Marks the removed and the added words. Very long texts are replaced whole."""
    old = TOKEN.findall(before)
    new = TOKEN.findall(after)
    changes: Any = [("replace", 0, len(old), 0, len(new))]
    if len(old) + len(new) <= LONGEST_DIFF:
        changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    pieces = []
    for change, old_start, old_end, new_start, new_end in changes:
        removed = "".join(old[old_start:old_end])
        added = "".join(new[new_start:new_end])
        if change == "equal":
            pieces.append(("span", added))
        else:
            pieces += [("del", removed), ("ins", added)]
    filled = [(tag, text) for tag, text in pieces if text]
    return format_html_join("", "<{0}>{1}</{0}>", filled)

"""Reads what staff paste to name a person, such as `Ann Lee <ann@example.com>`."""

import re
from urllib.parse import unquote

# Mail programs and address books put these around what is copied from them.
INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
MAILTO = re.compile(r"mailto:([^\s?<>\])]+)(?:\?[^\s<>\])]*)?", re.IGNORECASE)
LABEL = re.compile(r"^(?:from|to|cc|bcc|reply-to|e-?mail):", re.IGNORECASE)
# An address starts a word: the end of an id such as "shop:ann@example.com" is not one.
ADDRESS = re.compile(
    r"""(?<![^\s<(\[,;"“‘«])'?(\w[\w.+%'=&-]{0,63}@[\w-]+(?:\.[\w-]+)*)"""
)
SEPARATORS = re.compile(r"""[\s,;<>()\[\]"“”„«»]+""")


def _unwrapped(text: str) -> str:
    text = LABEL.sub("", INVISIBLE.sub("", text).strip())
    return MAILTO.sub(lambda link: f" {unquote(link[1], errors='ignore')}", text)


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(ADDRESS.findall(_unwrapped(text))))


def words_in(text: str) -> list[str]:
    """The words of a name or an address, without the brackets and quotes around it."""
    words = SEPARATORS.split(_unwrapped(text))
    return [word for word in words if word]

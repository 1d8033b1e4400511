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


def _address_of_link(link: re.Match[str]) -> str:
    # The space makes the address start a word.
    return " " + unquote(link[1], errors="ignore")


def _unwrapped(text: str) -> str:
    """The text without invisible characters, a label such as "From:", or "mailto:"."""
    visible = INVISIBLE.sub("", text).strip()
    unlabelled = LABEL.sub("", visible)
    return MAILTO.sub(_address_of_link, unlabelled)


def addresses_in(text: str) -> list[str]:
    """The e-mail addresses in the text, in order and each once."""
    addresses = ADDRESS.findall(_unwrapped(text))
    return list(dict.fromkeys(addresses))


def words_in(text: str) -> list[str]:
    """The words of a name or an address, without the brackets and quotes around it."""
    words = SEPARATORS.split(_unwrapped(text))
    return [word for word in words if word]

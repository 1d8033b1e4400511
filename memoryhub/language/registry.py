"""The languages that MemoryHub knows, and the one in use."""

from memoryhub.language.base import Language
from memoryhub.language.en.english import ENGLISH

LANGUAGES = {"en": ENGLISH}
# Stored search terms, slots and digests are made in this language, and changing it
# doesn't remake them.
IN_USE = "en"


def current_language() -> Language:
    return LANGUAGES[IN_USE]


def all_languages() -> list[Language]:
    """Masking asks every language, since "password" turns up in text of any."""
    return list(LANGUAGES.values())

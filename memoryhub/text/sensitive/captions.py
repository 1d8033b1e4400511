"""Asks every language what the words before a number say that it is."""

from memoryhub.language.meanings import Caption
from memoryhub.language.registry import all_languages


def caption_before(view: str, start: int) -> Caption | None:
    """What the number at `start` is called, by the first language that can tell."""
    for language in all_languages():
        if caption := language.secrets.caption_before(view, start):
            return caption
    return None


def is_mentioned(caption: Caption, view: str, start: int) -> bool:
    """Whether any of the last few words is of this kind, even in another clause."""
    return any(
        language.secrets.is_mentioned(caption, view, start)
        for language in all_languages()
    )

"""Reads the ways in which files say that something was good or bad."""

import re
import unicodedata
from typing import Any

from memoryhub.transfer.formats.fields import plain_name
from memoryhub.transfer.records import Json, Rating

WORDS = {
    "good": "good great excellent positive satisfied happy helpful useful like liked "
    "up upvote thumbsup thumbup yes true goodwithcomment",
    "bad": "bad poor terrible awful negative dissatisfied unsatisfied notsatisfied "
    "notatallsatisfied unhappy unhelpful nothelpful notuseful dislike disliked down "
    "downvote thumbsdown thumbdown no false badwithcomment",
}
EMOJI = {"good": "👍😀😃😄😁😊🙂☺😍🤩❤", "bad": "👎😞😟😠😡🙁☹😢😭😒"}
BY_WORD = {word: name for name, words in WORDS.items() for word in words.split()}
BY_EMOJI = {sign: name for name, signs in EMOJI.items() for sign in signs}
INTENSIFIER = re.compile("^(very|extremely|highly|quite|somewhat)")
# A number, perhaps with its scale or a label: "4", "4,0", "4/5", "4 stars", "4 - Good".
NUMBER = re.compile(
    r"([+-]?\d{1,3}(?:[.,]\d{1,9})?(?:e[+-]\d\d)?)"
    r"(?:\s*(?:/|out of|of)\s*(\d{1,3}))?(?:\s*(stars?)|([\s:=(-]\D*))?"
)
# How a spreadsheet's accounting formats show -1.
NEGATIVE = re.compile(r"^\(1\)$|^1-$")
STARS = re.compile("([★⭐]{1,5})☆*")
# For each scale: its least value, the highest bad one, the lowest good one, its top.
SCALES = {"1-5": (1, 2, 4, 5), "1-10": (1, 4, 8, 10)}
THUMBS = "thumbs"


def _normal(text: str) -> str:
    """Without skin tones and the selectors that choose an emoji's look."""
    text = unicodedata.normalize("NFKC", text[:100]).casefold().replace("−", "-")
    return re.sub("[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff]", "", text).strip()


def _named_by(words: str) -> str:
    return BY_WORD.get(INTENSIFIER.sub("", plain_name(words)), "")


def number_in(text: str) -> tuple[float, str] | None:
    """The number that a cell gives, with its scale if the cell names one."""
    text = NEGATIVE.sub("-1", _normal(text))
    if stars := STARS.fullmatch(text):
        return len(stars[1]), "1-5"
    match = NUMBER.fullmatch(text)
    if match is None:
        return None
    number, top, is_in_stars, label = match.groups()
    # Excel turns 4/5 into a date such as 04-May, whose number may be either half.
    if label and not _named_by(label):
        return None
    scale = "1-5" if is_in_stars else ""
    return float(number.replace(",", ".")), f"1-{top}" if top else scale


def _on_scale(number: float, scale: str) -> str:
    if scale == THUMBS:
        return {1.0: "good", -1.0: "bad"}.get(number, "")
    if scale == "0-1":
        return {1.0: "good", 0.0: "bad"}.get(number, "")
    if scale not in SCALES:
        return ""
    least, highest_bad, lowest_good, top = SCALES[scale]
    if least <= number <= highest_bad:
        return "bad"
    if lowest_good <= number <= top:
        return "good"
    return ""


def rating_in(text: str, scale: str = "") -> str:
    """Returns "good" or "bad". A middling or unknown value gives an empty text."""
    if found := number_in(text):
        number, own_scale = found
        return _on_scale(number, own_scale or scale)
    text = _normal(text)
    if plain_name(text):
        return _named_by(text)
    named = {BY_EMOJI.get(sign, "") for sign in text}
    return named.pop() if len(named) == 1 else ""


def thumbs(value: Any, *comments: Any) -> Rating | None:
    """A rating as chat products store it: a word such as "thumbsUp", or 1 or -1."""
    rating = rating_in(str(value), THUMBS)
    if not rating:
        return None
    texts = [text.strip() for text in comments if isinstance(text, str)]
    return {"rating": rating, "comment": next(filter(None, texts), "")}


def rating_on(message: Json) -> Rating | None:
    """That of a message in an export of Open WebUI or of LibreChat."""
    annotation, feedback = message.get("annotation"), message.get("feedback")
    if isinstance(annotation, dict):
        comments = annotation.get("comment"), annotation.get("reason")
        return thumbs(annotation.get("rating"), *comments)
    # Other products put stars here, so a number could mean anything.
    if isinstance(feedback, dict) and isinstance(feedback.get("rating"), str):
        if number_in(feedback["rating"]):
            return None
        return thumbs(feedback["rating"], feedback.get("text"), feedback.get("comment"))
    return None

"""Works out what a table's column of ratings means, from its heading and its values."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from memoryhub.transfer.formats.fields import plain_name
from memoryhub.transfer.formats.ratings import THUMBS, number_in, rating_in
from memoryhub.transfer.records import Note, Rating, Turn

_OF = "(ticket|conversation|chat|customer|user|overall)?"
_OF_REPLY = "(reply|message|response|answer)"
_KIND = "(rating|score|value|level)?"
_RANGE = r"(\d(to)?\d\d?|(outof)?\d\d?)?"
_SAID = "(comments?|remarks?|text|feedback|verbatim)"
# By purpose, patterns for the headings that are taken for it, best first.
PATTERNS = {
    "rating": [
        f"{_OF}(csat|satisfaction|satisfied){_KIND}{_RANGE}",
        f"{_OF}(rating|stars|starrating){_KIND}{_RANGE}",
    ],
    "reply_rating": [
        f"{_OF_REPLY}(rating|thumbs|vote|feedback)",
        f"{_OF}(thumbs?(updown|upordown)?|vote|helpful){_KIND}",
    ],
    "rating_comment": [f"{_OF}(csat|satisfaction|survey|rating)(rating)?{_SAID}"],
    "reply_comment": [f"({_OF_REPLY}|thumbs?)comments?"],
}
# Ratings if the table has no others, and otherwise the comments on those.
FEEDBACK = f"{_OF}feedback{_KIND}"
ANY_COMMENT = f"{_OF}(feedback)?{_SAID}"
# The purpose of each column of ratings, and of its comments.
COMMENT_ON = {"rating": "rating_comment", "reply_rating": "reply_comment"}
OF_CONVERSATION = re.compile("csat|satisf|ticket|conversation|chat|overall")
OF_FIVE = re.compile("csat|satisfaction|star")
BINARY = re.compile("thumb|vote|helpful|satisfied")
NAMED_SCALE = re.compile(r"\D(?:[01](?:to)?)?(5|10)$")
# With fewer numbers over 5 than this, those may be slips in a column of 1 to 5.
LEAST_SHARE_OVER_FIVE = 0.1
MEANINGS = {
    "1-5": "from 1 to 5: 1 and 2 are bad, 4 and 5 are good",
    "1-10": "from 1 to 10: up to 4 is bad, 8 and over is good",
    "0-1": "as thumbs: 1 is good, 0 is bad",
    THUMBS: "as thumbs: 1 is good, -1 is bad",
}
NO_SCALE = "The scale of the ratings can't be told, so their numbers are only metadata."


def add_rating_columns(
    names: list[str], columns: dict[str, int], chosen: dict[str, str]
) -> None:
    """Adds to `columns` those that the plain headings show, unless they were chosen."""

    def take(purpose: str, *patterns: str) -> None:
        for pattern in patterns:
            for index, name in enumerate(names):
                is_open = purpose not in chosen and purpose not in columns
                is_free = index not in columns.values()
                if is_open and is_free and re.fullmatch(pattern, name):
                    columns[purpose] = index

    for purpose in COMMENT_ON:
        take(purpose, *PATTERNS[purpose])
    if not columns.keys() & COMMENT_ON and "rating" not in chosen:
        take("reply_rating", FEEDBACK)
    rated = [COMMENT_ON[purpose] for purpose in COMMENT_ON if purpose in columns]
    for purpose in rated:
        take(purpose, *PATTERNS[purpose])
    for purpose in rated:
        take(purpose, *PATTERNS["rating_comment"], ANY_COMMENT)


@dataclass
class RatingColumn:
    """Look at every row first, and then rate with each."""

    purpose: str
    heading: str
    # The scale that the options give, if any.
    given_scale: str
    numbers: Counter[float] = field(default_factory=Counter)
    is_only_on_replies: bool = True
    unread: int = 0

    def look_at(self, values: dict[str, str], role: str | None) -> None:
        cell = values[self.purpose]
        if cell and role != "assistant":
            self.is_only_on_replies = False
        found = number_in(cell)
        if found and not found[1]:
            self.numbers[found[0]] += 1

    @cached_property
    def scale(self) -> str:
        """That of the bare numbers. Empty if it can't be told."""
        name, seen = plain_name(self.heading), set(self.numbers)
        if self.given_scale:
            return self.given_scale
        if named := NAMED_SCALE.search(name):
            return f"1-{named[1]}"
        if -1 in seen and seen <= {-1, 0, 1}:
            return THUMBS
        if seen == {0, 1} or (seen <= {0, 1} and BINARY.search(name)):
            return "0-1"
        if seen <= {0, 1}:
            return "1-5" if OF_FIVE.search(name) else ""
        return self._scale_by_range()

    def _scale_by_range(self) -> str:
        within = sum(n for value, n in self.numbers.items() if 1 <= value <= 10)
        over_five = sum(n for value, n in self.numbers.items() if 5 < value <= 10)
        beyond = sum(n for value, n in self.numbers.items() if value > 10)
        if beyond >= within:
            return ""
        if not over_five:
            return "1-5"
        return "1-10" if over_five >= LEAST_SHARE_OVER_FIVE * within else ""

    @cached_property
    def is_of_replies(self) -> bool:
        names_conversation = OF_CONVERSATION.search(plain_name(self.heading))
        return self.is_only_on_replies and not names_conversation

    def rate(self, turn: Turn, values: dict[str, str]) -> None:
        cell = values[self.purpose]
        rating: Rating = {
            "rating": rating_in(cell, self.scale) if cell else "",
            "comment": values.get(COMMENT_ON[self.purpose], ""),
        }
        if cell and not rating["rating"]:
            self.unread += 1
        elif cell and self.is_of_replies:
            turn.rating = rating
        # A conversation's comment may stand in another row than its rating.
        elif not self.is_of_replies and any(rating.values()):
            turn.conversation_ratings.append(rating)

    def notes(self) -> list[Note]:
        notes = []
        if self.numbers and self.scale:
            notes.append(Note(f"Ratings are read {MEANINGS[self.scale]}."))
        elif self.numbers:
            notes.append(Note(NO_SCALE, "rating_scale"))
        if self.unread:
            notes.append(
                Note(
                    f"Rows whose rating is neither good nor bad: {self.unread:,}. "
                    "It is kept in their messages' metadata."
                )
            )
        return notes

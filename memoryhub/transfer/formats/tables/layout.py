"""Works out a table's row of headings, and what each column is for."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from memoryhub.core.errors import Invalid
from memoryhub.transfer.formats.fields import plain_name
from memoryhub.transfer.formats.tables.rating_columns import (
    PATTERNS,
    add_rating_columns,
)

# By purpose, the headings that are taken for it, best first.
CORE_HEADINGS = {
    "content": "content message text body messagetext messagebody utterance comment "
    "msg",
    "memory": "memory fact statement",
    "role": "role sendertype authortype speakertype direction",
    "speaker": "speaker sender author from name sendername authorname",
    "session": "sessionid session conversationid conversation threadid thread chatid "
    "ticketid ticketnumber ticket ticketno caseid",
    "user": "userid user customerid customer enduser customeremail email contact",
    "time": "createdat timestamp datetime sentat created date time",
    "tags": "tags categories category",
    "tool_calls": "toolcalls",
    "tool_call_id": "toolcallid",
}
# Kept apart, since earlier releases grouped the same rows without these.
MORE_HEADINGS = {
    "content": "commentbody commenttext",
    "speaker": "commentauthor",
    "session": "casenumber caseno case ticketref conversationnumber chat",
    "user": "requesterid requesteremail requester clientid client contactid "
    "contactemail useremail emailaddress authoremail senderemail",
    "time": "createddate datecreated createdon sent",
}
HEADINGS = {
    purpose: f"{names} {MORE_HEADINGS.get(purpose, '')}"
    for purpose, names in CORE_HEADINGS.items()
}
PURPOSES = [*HEADINGS, *PATTERNS]
# A title or notes may stand above the headings.
ROWS_SEARCHED = 20
MOST_HEADINGS = 100
LONGEST_NAME = 100


@dataclass(frozen=True)
class Layout:
    heading_row: int
    headings: list[str]
    # Each column's position, by purpose.
    columns: dict[str, int]
    former_columns: dict[str, int]

    @property
    def fit(self) -> tuple[int, int, int]:
        """Greater for the row that is more likely to hold the headings."""
        filled = 0 if self.columns else sum(map(bool, self.headings))
        return len(self.columns), filled, -self.heading_row

    @property
    def has_text(self) -> bool:
        return "content" in self.columns or "memory" in self.columns

    @property
    def has_messages(self) -> bool:
        has_speakers = "role" in self.columns or "speaker" in self.columns
        return has_speakers and "memory" not in self.columns

    def offered_headings(self) -> list[str]:
        named = [heading[:LONGEST_NAME] for heading in self.headings if heading]
        return named[:MOST_HEADINGS]


def _columns(
    headings: list[str], chosen: dict[str, str], known: dict[str, str]
) -> dict[str, int]:
    names = [plain_name(heading[:LONGEST_NAME]) for heading in headings]
    columns = {}
    for purpose, heading in chosen.items():
        if heading and heading in headings:
            columns[purpose] = headings.index(heading)
        elif plain_name(heading) and plain_name(heading) in names:
            columns[purpose] = names.index(plain_name(heading))
    for purpose, candidates in known.items():
        if purpose in chosen:
            continue
        found = [names.index(name) for name in candidates.split() if name in names]
        free = [index for index in found if index not in columns.values()]
        if free:
            columns[purpose] = free[0]
    return columns


def best_layout(rows: Iterable[list[str]], chosen: dict[str, str]) -> Layout | None:
    """The layout that the likeliest of the first rows gives; None if all are empty."""
    if unknown := set(chosen) - set(PURPOSES):
        raise Invalid(
            f"A column can't be mapped to {min(unknown)}. "
            f"The purposes are: {', '.join(PURPOSES)}."
        )
    layouts = []
    for number, cells in enumerate(islice(rows, ROWS_SEARCHED)):
        headings = [cell.strip() for cell in cells]
        if any(headings) and not headings[0].startswith("sep="):
            columns = _columns(headings, chosen, HEADINGS)
            names = [plain_name(heading[:LONGEST_NAME]) for heading in headings]
            if "role" in columns or "speaker" in columns:
                add_rating_columns(names, columns, chosen)
            former_columns = _columns(headings, chosen, CORE_HEADINGS)
            layouts.append(Layout(number, headings, columns, former_columns))
    return max(layouts, key=lambda layout: layout.fit, default=None)

"""Looks through a file's tables, and asks what can't be told before any is stored."""

from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cached_property

from memoryhub.transfer.formats.fields import plain_name, role_named
from memoryhub.transfer.formats.tables.layout import LONGEST_NAME
from memoryhub.transfer.formats.tables.sheet import Row, Sheet
from memoryhub.transfer.records import Choices, Options, Undecided
from memoryhub.transfer.sources.times import (
    AMBIGUOUS_DATE,
    order_shown_by,
    settled_order,
)

MOST_SPEAKERS = 1000
MOST_NAMED = 50


def _listed(names: list[str]) -> str:
    more = ", and more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def speaker_of(values: dict[str, str]) -> str:
    return values.get("role") or values.get("speaker", "")


@dataclass
class Survey:
    options: Options
    speakers: dict[str, None] = field(default_factory=dict)
    date_orders: set[str] = field(default_factory=set)

    def look_at(self, sheet: Sheet) -> None:
        for row in sheet.rows():
            if not isinstance(row, Row):
                continue
            self.date_orders.add(order_shown_by(row.values.get("time")))
            speaker = speaker_of(row.values)[:LONGEST_NAME]
            has_room = len(self.speakers) < MOST_SPEAKERS
            if speaker and has_room and sheet.layout.has_messages:
                self.speakers[speaker] = None

    @property
    def date_order(self) -> str:
        return self.options.date_order or settled_order(self.date_orders)

    @property
    def strangers(self) -> list[str]:
        """The speakers whose names don't tell their roles."""
        return [name for name in self.speakers if role_named(name) is None]

    @cached_property
    def strangers_are_users(self) -> bool:
        """True if the agents are known, and the users have no label of their own."""
        roles = set(map(role_named, self.speakers))
        return "assistant" in roles and "user" not in roles

    def ask_about_speakers(self) -> None:
        named = set(map(plain_name, self.speakers))
        for name in self.options.assistants:
            if plain_name(name) not in named and len(self.speakers) < MOST_SPEAKERS:
                raise Undecided(
                    f"No speaker is called {name}. "
                    f"The speakers are: {_listed(list(self.speakers))}.",
                    "assistants",
                )
        if self.options.assistants or not self.strangers:
            return
        knows_agents = "assistant" in map(role_named, self.speakers)
        if not knows_agents or len(self.strangers) * 2 > len(self.speakers):
            raise Undecided(
                "The file doesn't say which speakers are agents. Name them, and the "
                "others are taken for users. "
                f"The speakers are: {_listed(self.strangers)}.",
                "assistants",
            )

    def ask_about_dates(self) -> None:
        if "either" in self.date_orders and not self.date_order:
            raise Undecided(AMBIGUOUS_DATE, "date_order")


def _ask_about_columns(sheets: list[Sheet], options: Options, offered: str) -> None:
    for purpose, name in options.columns.items():
        if name and not any(purpose in sheet.layout.columns for sheet in sheets):
            raise Undecided(f"There is no column called {name}. {offered}", "columns")
    layouts = [sheet.layout for sheet in sheets if sheet.layout.has_text]
    if not layouts:
        raise Undecided(
            "Read as a table, the file has no heading that names a column of "
            f"messages (content) or of memories. {offered}",
            "columns",
        )
    for layout in layouts:
        is_of_facts = "memory" in layout.columns or "session" not in layout.columns
        if not layout.has_messages and not is_of_facts:
            raise Undecided(
                f"No heading names the column of roles or of speakers. {offered}",
                "columns",
            )


def survey(sheets: list[Sheet], options: Options) -> Generator[Choices, None, Survey]:
    """Yields what there is to choose from, and then raises any question."""
    layouts = [sheet.layout for sheet in sheets]
    headings = [name for layout in layouts for name in layout.offered_headings()]
    best = max(layouts, key=lambda layout: layout.fit)
    columns = {
        key: best.headings[at][:LONGEST_NAME] for key, at in best.columns.items()
    }
    choices = Choices(list(dict.fromkeys(headings)), columns)
    yield choices
    _ask_about_columns(
        sheets, options, f"The columns are: {_listed(choices.headings)}."
    )
    found = Survey(options)
    for sheet in sheets:
        if sheet.layout.has_text:
            found.look_at(sheet)
    yield Choices(speakers=list(found.speakers))
    found.ask_about_speakers()
    found.ask_about_dates()
    return found

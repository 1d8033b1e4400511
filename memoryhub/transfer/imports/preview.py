"""What an upload's page shows of the file itself, and of the learning that follows."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from memoryhub.accounts.models import Project
from memoryhub.conversations.models import Message
from memoryhub.learning.learner import UNFINISHED
from memoryhub.text import masking
from memoryhub.text.sentences import shorten
from memoryhub.text.tokens import content_text
from memoryhub.transfer.formats.fields import trimmed_id
from memoryhub.transfer.imports.rating import overall
from memoryhub.transfer.models import Upload
from memoryhub.transfer.records import (
    Choices,
    Conversation,
    Fact,
    Json,
    Options,
    Rating,
    Record,
)

RECORDS_SHOWN = 3
MESSAGES_SHOWN = 4
LONGEST_LINE = 140


@dataclass
class Preview:
    """Collects, as records go by, a sample and what there is to choose from."""

    project: Project
    options: Options
    sample: list[Json] = field(default_factory=list)
    choices: Choices = field(default_factory=Choices)

    def look_at(self, record: Record | None) -> None:
        if isinstance(record, Choices):
            self.choices.headings += record.headings
            self.choices.speakers += record.speakers
            self.choices.columns = record.columns | self.choices.columns
        has_room = len(self.sample) < RECORDS_SHOWN
        if has_room and isinstance(record, Conversation | Fact):
            self.sample.append({"lines": self._lines(record)})

    def _line(self, label: Any, content: Any) -> list[str]:
        rewrite = masking.by_rules(self.project.masking_rules)
        text = rewrite(str(content_text(content))[: 20 * LONGEST_LINE])
        return [str(label), shorten(text, LONGEST_LINE)]

    def _lines(self, record: Conversation | Fact) -> list[list[str]]:
        user_id = self.options.user_id or ", ".join(map(trimmed_id, record.user_ids))
        lines = [["belongs to", shorten(user_id, LONGEST_LINE) or "No user"]]
        if isinstance(record, Fact):
            return [*lines, self._line("memory", record.content)]
        for turn in islice(record.turns, MESSAGES_SHOWN):
            lines.append(self._line(turn.message["role"], turn.message.get("content")))
            if turn.rating:
                lines.append(self._rating_line("reply rated", turn.rating))
        given = (one for turn in record.turns for one in turn.conversation_ratings)
        if whole := overall(list(given)):
            lines.append(self._rating_line("conversation rated", whole))
        return lines

    def _rating_line(self, label: str, rating: Rating) -> list[str]:
        parts = filter(None, [rating["rating"].capitalize(), rating["comment"]])
        return self._line(label, ": ".join(parts))

    def offered(self) -> Json:
        return {
            "columns": list(dict.fromkeys(self.choices.headings)),
            "in_use": self.choices.columns,
            "speakers": list(dict.fromkeys(self.choices.speakers)),
        }


@dataclass(frozen=True)
class Learning:
    total: int
    done: int

    @property
    def is_running(self) -> bool:
        return self.done < self.total


def learning_of(upload: Upload) -> Learning:
    """How many of the upload's messages are to be learned from, and how many were."""
    total = upload.report.get("to_learn", 0)
    span = upload.report.get("learning_span")
    if not span or upload.status != Upload.Status.DONE:
        return Learning(total, 0)
    waiting = Message.objects.filter(
        pk__range=span,
        learning__in=UNFINISHED,
        replaced=False,
        session__project=upload.project_id,
    )
    return Learning(total, max(total - waiting.count(), 0))

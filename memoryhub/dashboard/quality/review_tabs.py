"""What all of Review's pages share: the tabs, the place in them, and the undo."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from django.http import QueryDict

from memoryhub.dashboard.shared.screen import PageRequest, link, whole_number
from memoryhub.grading.models import Grade
from memoryhub.grading.queues import waiting_counts

# Each tab's label and queues.
TABS = {
    "mine": ("Mine", ("mine",)),
    "flags": ("Flags", ("flags",)),
    "facts": ("Facts", ("doubts", "conflicts")),
    "shared": ("Unassigned", ("shared",)),
}


@dataclass(frozen=True)
class Place:
    # The one tab to serve from. Empty for all of them, one after the other.
    only: str = ""
    skip: int = 0

    @property
    def queues(self) -> tuple[str, ...]:
        if self.only:
            return TABS[self.only][1]
        return tuple(chain.from_iterable(queues for _, queues in TABS.values()))

    def address(self, request: PageRequest, **query: Any) -> str:
        return link(request, "review", only=self.only, skip=self.skip or None, **query)


def place_in(values: QueryDict) -> Place:
    only = values.get("only", "")
    if only not in TABS:
        only = ""
    return Place(only, whole_number(values, "skip") or 0)


def _just_given(request: PageRequest) -> Grade | None:
    grade_pk = whole_number(request.GET, "graded")
    if grade_pk is None:
        return None
    actor = request.actor
    own = Grade.objects.filter(actor.visible(via="session__"), actor_pk=actor.pk)
    return own.filter(pk=grade_pk).first()


def frame(request: PageRequest, place: Place, queue: str = "") -> dict[str, Any]:
    """`queue` is the one that the page's item came from."""
    counts = waiting_counts(request.actor)
    tabs = [
        {
            "name": name,
            "label": label,
            "count": sum(counts[one] for one in queues),
            "is_current": name == place.only or queue in queues,
        }
        for name, (label, queues) in TABS.items()
    ]
    return {
        "tabs": tabs,
        "counts": counts,
        "place": place,
        "waiting": sum(counts[name] for name in place.queues),
        "waiting_anywhere": sum(counts.values()),
        "just_given": _just_given(request),
    }

"""The form that filters conversations, read from a screen's address."""

import json
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.browsing import session_filter
from memoryhub.browsing.session_filter import SessionFilter
from memoryhub.conversations.incoming import parse_time
from memoryhub.conversations.models import Session
from memoryhub.core.errors import Invalid
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.screen import PageRequest
from memoryhub.recall.filters import check_metadata
from memoryhub.stores.backends import backend_names

NO_ENTRY = 'Write it as plan=pro, or as JSON such as {"plan": "pro", "seats": 5}.'


def _backend_choices() -> list[tuple[str, str]]:
    return [("", "Any"), *((name, name) for name in backend_names())]


def _is_moment(written: Any) -> bool:
    return isinstance(written, str) and "T" in written


class DayOrMoment(forms.DateField):
    """A day, as staff choose it, or the exact time that a link from a report gives."""

    def to_python(self, value: Any) -> date | None:
        if not _is_moment(value):
            day = super().to_python(value)
            if day:
                filters.check_year(day)
            return day
        try:
            return parse_time(value, field="It")
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message) from refusal


def _bound_field(label: str) -> DayOrMoment:
    widget = forms.DateInput({"type": "date"})
    return DayOrMoment(label=label, required=False, widget=widget)


def _moment(bound: date | None, *, days_later: int = 0) -> datetime | None:
    if isinstance(bound, datetime):
        return bound
    return filters.start_of(bound, days_later=days_later)


def _readings(text: str) -> list[Any]:
    """The values that typed text may stand for: 5 is a text, and also a number."""
    with suppress(ValueError, RecursionError, Invalid):
        value = json.loads(text)
        check_metadata({"": value})
        return [text, value]
    return [text]


def _entries_in(text: str) -> dict[str, list[Any]]:
    if text.startswith("{"):
        wanted = json.loads(text)
        check_metadata(wanted)
        return {key: [value] for key, value in wanted.items()}
    key, value = map(str.strip, text.split("=", 1))
    check_metadata({key: value})
    return {key: _readings(value)}


class ConversationFilter(filters.Filter):
    q = forms.CharField(label="Words", required=False)
    rating = filters.options("Rating", session_filter.RATINGS.items(), "All")
    signal = filters.options("Signal", session_filter.SIGNALS.items(), "All")
    verdict = filters.options("Grade", session_filter.VERDICTS.items(), "All")
    user = forms.CharField(label="User", required=False)
    agent = filters.options("Agent", [])
    version = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)
    since = _bound_field("Last active from")
    until = _bound_field("Last active to")
    metadata = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "plan=pro"})
    )
    flag = filters.options("Flag", session_filter.FLAGS.items(), "All")
    backend = forms.ChoiceField(
        label="History kept in", required=False, choices=_backend_choices
    )
    tests = forms.BooleanField(label="Include test users", required=False)

    def __init__(self, request: PageRequest) -> None:
        super().__init__(request)
        self.fields["user"].widget.attrs["placeholder"] = "Name, e-mail or id"
        for name in ("since", "until"):
            # A date input would drop the time, and so change the list when sent again.
            if _is_moment(self.data.get(name)):
                self.fields[name].widget = forms.TextInput()

    def clean_metadata(self) -> dict[str, list[Any]]:
        text = self.cleaned_data["metadata"]
        if not text:
            return {}
        try:
            return _entries_in(text)
        except (ValueError, RecursionError, Invalid) as error:
            raise forms.ValidationError(NO_ENTRY) from error

    def narrowed(self) -> Narrowed[Session]:
        given = dict(self.given)
        is_for_user = given.pop("user", None) is not None
        with_tests = given.pop("tests", False) or is_for_user
        given["since"] = _moment(given.get("since"))
        given["until"] = _moment(given.get("until"), days_later=1)
        chosen = SessionFilter(users=self.users(), with_tests=with_tests, **given)
        return chosen.narrowed(self.actor)

    def rows(self) -> QuerySet[Session]:
        return self.narrowed().all()

    def query(self, *, without: str = "") -> dict[str, str]:
        """The parameters that select the same conversations, and no others."""
        return {name: self.data[name] for name in self.given if name != without}

    def in_a_sentence(self) -> str:
        """What a confirmation says of the filter. Empty if none is set."""
        if not self.given:
            return ""
        return f"The filter is: {'; '.join(self.in_words().values())}."

    def in_words(self) -> dict[str, str]:
        """Each filter that is set, by its name, as in "Rating: Bad"."""
        described = {}
        for name in self.given:
            label = self[name].label
            if name == "tests":
                described[name] = "With test users"
            elif name == "until" and isinstance(self.given[name], datetime):
                described[name] = f"Last active before: {self._value_in_words(name)}"
            else:
                described[name] = f"{label}: {self._value_in_words(name)}"
        return described

    def _value_in_words(self, name: str) -> str:
        value = self.given[name]
        if isinstance(value, datetime):
            return f"{timezone.localtime(value):%-d %b %Y, %H:%M}"
        if isinstance(value, date):
            return f"{value:%-d %b %Y}"
        labels = dict(getattr(self.fields[name], "choices", ()))
        return str(labels.get(self.data[name], self.data[name]))

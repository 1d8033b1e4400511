"""Filters that live in the URL, so that a bulk action covers what its list shows."""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Any, Self

from django import forms
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Users
from memoryhub.accounts.users import users_meant
from memoryhub.agents.versions import agents_in
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.shared.screen import PageRequest

NOT_FILTERS = {"cursor", "at", "mark", "before", "after", "format"}


def check_year(day: date) -> None:
    if not 1900 <= day.year <= 9000:
        raise forms.ValidationError("Enter a date between the years 1900 and 9000.")


def day_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        widget=forms.DateInput({"type": "date"}),
        validators=[check_year],
    )


def options(label: str, choices: Any, anything: str = "Any") -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label, required=False, choices=[("", anything), *choices]
    )


def start_of(day: date | None, *, days_later: int = 0) -> datetime | None:
    """The first moment of a day in the viewer's zone."""
    if day is None:
        return None
    return timezone.make_aware(datetime.combine(day + timedelta(days_later), time.min))


class Filter(forms.Form):
    """A list's filter, read from the query. Making an invalid one raises `Invalid`.

    `given` holds the values that aren't empty. A choice field called `agent` offers
    the project's agents.
    """

    def __init__(self, request: PageRequest) -> None:
        super().__init__(request.GET, auto_id="filter_%s")
        self.actor: Actor = request.actor
        agent = self.fields.get("agent")
        if isinstance(agent, forms.ChoiceField):
            agents = agents_in(self.actor.project).order_by("name")
            names = agents.values_list("name", flat=True)
            agent.choices = [("", "Any"), *((name, name) for name in names)]
        if not self.is_valid():
            name, problems = next(iter(self.errors.items()))
            raise Invalid(f"The filter {name} is not valid. {problems[0]}")
        self.given = {name: value for name, value in self.cleaned_data.items() if value}

    def users(self) -> Users:
        """Whom the `user` field means, or None if it is empty."""
        if "user" not in self.given:
            return None
        with_tests = "tests" in self.given
        return users_meant(self.actor, self.given["user"], with_tests=with_tests)

    def strictly(self, also: Collection[str] = ()) -> Self:
        """Refuses an unknown filter, which would widen a bulk action to everything.

        `also` names the action's own parameters.
        """
        unknown = set(self.data) - set(self.fields) - NOT_FILTERS - set(also)
        if unknown:
            raise Invalid(
                f"There is no filter called {min(unknown)}. Nothing was done."
            )
        return self

"""The forms that filter, add and change memories."""

from datetime import datetime
from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.users import users_called, users_for, users_meant
from memoryhub.agents.versions import agents_in
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.dialogs import text_area, version_field
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import containing, memories_for

Status = Memory.Status
KINDS = {"fact": Q(name=""), "variable": ~Q(name=""), "shared": Q(user=None)}
LAST_YEAR = 9000
USERS_NAMED = 5


class MemoryFilter(filters.Filter):
    text = forms.CharField(label="Contains", required=False)
    user = forms.CharField(label="User id or e-mail", required=False)
    agent = filters.options("Agent", [])
    tag = forms.CharField(required=False)
    status = filters.options("Status", Status.choices)
    kind = filters.options(
        "Kind",
        [
            ("fact", "Facts"),
            ("variable", "Variables"),
            ("shared", "Shared by all users"),
        ],
    )
    sort = filters.options(
        "Sort by",
        [("used", "Most replies"), ("bad", "Went badly")],
        anything="Newest",
    )
    tests = forms.BooleanField(label="Include test users", required=False)

    def rows(self) -> QuerySet[Memory]:
        return self.narrowed().all()

    def narrowed(self) -> Narrowed[Memory]:
        given = self.given
        found = memories_for(self.actor, self.users())
        if "agent" in given:
            agent = given["agent"]
            found = found.filter(Q(agent__name=agent) | Q(learned_by__name=agent))
        if "tag" in given:
            found = found.filter(tags__has_item=given["tag"])
        if "status" in given:
            found = found.filter(status=given["status"])
        if "kind" in given:
            found = found.filter(KINDS[given["kind"]])
        if "tests" not in given and "user" not in given:
            found = found.exclude(user__is_test=True)
        return Narrowed(found, [containing(given["text"])] if "text" in given else [])


class Correction(forms.Form):
    content = text_area("Memory", required=False)
    reason = forms.CharField(
        required=False, help_text="Kept with the revision, for colleagues."
    )
    version = version_field()


class Details(forms.Form):
    name = forms.CharField(
        required=False,
        help_text="With a name it is a variable, for {{name}} in a prompt.",
    )
    description = forms.CharField(required=False)
    tags = forms.CharField(required=False, help_text="Separated by commas.")
    read_mode = forms.ChoiceField(
        label="In the prompt", choices=Memory.ReadMode.choices
    )
    access = forms.ChoiceField(choices=Memory.Access.choices)
    until = forms.DateField(
        label="Current until",
        required=False,
        help_text="After this day it is recalled as past. Nothing is deleted.",
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )
    expires_at = forms.DateTimeField(
        label="Expires",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )

    def clean_tags(self) -> list[str]:
        tags = [tag.strip() for tag in self.cleaned_data["tags"].split(",")]
        return [tag for tag in tags if tag]

    def clean_expires_at(self) -> datetime | None:
        moment = self.cleaned_data["expires_at"]
        if moment is None:
            return None
        now = timezone.localtime()
        if moment <= now:
            raise forms.ValidationError(
                f"That time has passed: it is now {now:%-d %b %Y, %H:%M} in "
                f"{timezone.get_current_timezone_name()}. Choose a later one, or none."
            )
        if moment.year > LAST_YEAR:
            raise forms.ValidationError(f"Choose a year up to {LAST_YEAR}, or none.")
        return moment


class DetailsChange(Details):
    version = version_field()


class NewMemory(Details):
    content = text_area("Memory", required=False)
    user_id = forms.CharField(
        label="User id or e-mail",
        required=False,
        empty_value=None,
        help_text="Empty shares it with every user.",
    )
    # Shown once there is a doubt about who is meant.
    new_user = forms.BooleanField(
        label="Make a new user with this id", required=False, widget=forms.HiddenInput
    )
    agent_name = forms.ChoiceField(label="Agent", required=False)
    field_order = ["content", "user_id", "new_user", "agent_name"]

    def __init__(self, data: Any, *, actor: Actor, **options: Any) -> None:
        super().__init__(data, **options)
        self.actor = actor
        self.makes_user = False
        names = agents_in(actor.project).values_list("name", flat=True)
        choices = [("", "Every agent"), *((name, name) for name in names)]
        self.fields["agent_name"].choices = choices  # type: ignore[attr-defined]
        if self["new_user"].data:
            self._offer_new_user()

    def _offer_new_user(self) -> None:
        self.fields["new_user"].widget = forms.CheckboxInput()

    def clean_user_id(self) -> str | None:
        """The id of the user who is meant, by their id or their e-mail address."""
        text = self.cleaned_data["user_id"]
        if text is None or users_for(self.actor).filter(external_id=text).exists():
            return text
        if not self["new_user"].data:
            if "@" in text:
                return self._id_with_address(text)
            self._refuse_lookalike(text)
        self.makes_user = True
        return text

    def _id_with_address(self, address: str) -> str:
        ids = _first_ids(users_called(self.actor, address))
        if len(ids) == 1:
            return ids[0]
        if ids:
            raise forms.ValidationError(
                f"Several users have this address. Give one's id: {', '.join(ids)}."
            )
        self._offer_new_user()
        raise forms.ValidationError("No user has this e-mail address or id.")

    def _refuse_lookalike(self, text: str) -> None:
        named = users_meant(self.actor, text, with_tests=True).values("pk")
        is_alike = Q(external_id__iexact=text) | Q(pk__in=named)
        ids = _first_ids(users_for(self.actor).filter(is_alike))
        if ids:
            self._offer_new_user()
            raise forms.ValidationError(
                f"No user has this id. Did you mean {' or '.join(ids)}?"
            )

    def memory_fields(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        del fields["new_user"]
        return fields


def _first_ids(users: QuerySet[Any]) -> list[str]:
    ids = users.order_by("pk").values_list("external_id", flat=True)
    return list(ids[:USERS_NAMED])

"""The list of users, one user's page, and their details."""

from typing import Any

from django import forms
from django.db.models import Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import save_user, users_for, users_resembling
from memoryhub.audit import log as audit
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.dialogs import bound, dialog, version_field
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    narrowed_page,
    one,
    page_of,
    screen,
)
from memoryhub.dashboard.support import profiles
from memoryhub.dashboard.support.previews import with_previews
from memoryhub.memories.models import Source
from memoryhub.memories.scopes import memories_for

RECENT_SESSIONS = 20


class UserFilter(filters.Filter):
    text = forms.CharField(label="Id, name or e-mail", required=False)
    tests = forms.BooleanField(label="Include test users", required=False)


def find(request: PageRequest, pk: int) -> EndUser:
    return one(users_for(request.actor), "user", pk=pk)


@screen(Permission.READ)
def users(request: PageRequest) -> HttpResponse:
    form = UserFilter(request)
    text = form.given.get("text")
    if text:
        found = users_resembling(request.actor, text)
    else:
        found = Narrowed(users_for(request.actor))
    if "tests" not in form.given:
        found = found.where(Q(is_test=False))
    page = narrowed_page(request, found)
    audit.record(request.actor, "user.list", shown=page.rows)
    return render(request, "support/users/list.html", {"filter": form, "page": page})


@screen(Permission.READ, or_on_test_users=True)
def user(request: PageRequest, pk: int) -> HttpResponse:
    person = find(request, pk)
    audit.record(request.actor, "user.view", f"user:{pk}", user=person)
    memories = (
        memories_for(request.actor)
        .filter(user=person)
        .select_related("agent", "learned_by", "superseded_by")
    )
    source = Prefetch(
        "sources", Source.objects.select_related("message")[:1], to_attr="first_sources"
    )
    facts = memories.filter(name="").prefetch_related(source)
    sessions = person.sessions.select_related("agent").order_by("-last_message_at")
    shown = {
        "person": person,
        "page": page_of(request, facts, ["-stated_at", "-id"]),
        "variables": memories.exclude(name="").order_by("name")[:100],
        "sessions": with_previews(list(sessions[:RECENT_SESSIONS])),
        "session_count": sessions.count(),
        **profiles.on_user_page(request.actor, person),
    }
    return render(request, "support/users/user.html", shown)


class Details(forms.Form):
    name = forms.CharField(max_length=200, required=False)
    email = forms.CharField(label="E-mail address", max_length=254, required=False)
    time_zone = forms.CharField(
        required=False,
        help_text="A name such as Europe/London. It says which day is their today.",
    )
    version = version_field(required=False)


@form_screen(Permission.WRITE, or_on_test_users=True)
def edit(request: PageRequest, pk: int) -> HttpResponse:
    person = find(request, pk)

    def save(data: dict[str, Any]) -> None:
        details = {"name": data["name"], "email": data["email"]}
        # A form that was sent without the field leaves the zone as it is.
        if "time_zone" in request.POST:
            details["time_zone"] = data["time_zone"]
        save_user(
            request.actor,
            person.external_id,
            expected_version=data["version"],
            **details,
        )

    current = {name: getattr(person, name) for name in Details.base_fields}
    return dialog(
        request,
        "Edit details",
        save,
        form=bound(request, Details, initial=current),
        button="Save",
        done="The details are saved.",
        then=link(request, "user", pk),
    )

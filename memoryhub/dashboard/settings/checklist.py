"""The checklist that reviewers grade conversations by."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.shared.dialogs import (
    bound,
    notify,
    submit,
    text_area,
    version_field,
)
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link
from memoryhub.grading.checklists import MOST_POINTS, checklist_of, set_points


class Points(forms.Form):
    points = text_area(
        "A good conversation…",
        rows=MOST_POINTS,
        required=False,
        help_text=f"One point a line, and at most {MOST_POINTS}.",
    )
    version = version_field()


@form_screen(Permission.ADMINISTER)
def checklist(request: PageRequest) -> HttpResponse:
    current = checklist_of(request.actor.project)
    initial = {"points": "\n".join(current.points), "version": current.version}
    form = bound(request, Points, initial=initial)

    def save(data: dict[str, Any]) -> None:
        lines = data["points"].splitlines()
        set_points(request.actor, lines, expected_version=data["version"])

    if submit(form, save):
        notify(request, "The checklist is saved.")
        return redirect(link(request, "checklist"))
    return render(request, "settings/checklist.html", {"form": form})

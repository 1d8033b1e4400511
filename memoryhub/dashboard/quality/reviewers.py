"""How much waits for each reviewer, and how far they agree with the signals."""

from typing import Any

from django import forms
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.quality.review_tabs import Place, frame
from memoryhub.dashboard.shared.dialogs import bound, dialog
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    screen,
    whole_number,
)
from memoryhub.grading import assignments, grades
from memoryhub.grading.reviewers import reviewers_of
from memoryhub.signals.models import Signal


@screen(Permission.REVIEW)
def reviewers(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    by_reviewer = assignments.open_in(project).values_list("reviewer")
    waiting = dict(by_reviewer.annotate(Count("pk")))
    people = reviewers_of(project).order_by("username")
    labels = dict(Signal.Name.choices)
    shown = frame(request, Place()) | {
        "people": [(person, waiting.get(person.pk, 0)) for person in people],
        "answers_counted": grades.ANSWERS_COUNTED,
        "agreement": [
            (labels.get(name, name), agreed, judged)
            for name, agreed, judged in grades.agreement(request.actor)
        ],
    }
    return render(request, "quality/reviewers.html", shown)


class Reassigning(forms.Form):
    # Those that are assigned after the dialog has counted are left alone.
    newest = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**62)


@form_screen(Permission.REVIEW)
def reassign(request: PageRequest) -> HttpResponse:
    """Frees or, with `withdraw`, cancels what waits for a `reviewer` or for nobody."""
    project = request.actor.project
    waiting = assignments.unassigned_in(project)
    whose = "the unassigned"
    if "reviewer" in request.GET:
        pk = whole_number(request.GET, "reviewer")
        person = one(reviewers_of(project), "reviewer", pk=pk)
        waiting = assignments.open_in(project).filter(reviewer=person)
        whose = f"{person.username}'s"
    if "withdraw" in request.GET:
        change, button, outcome = assignments.withdraw, "Withdraw", "withdrawn"
        lead = "They leave Review without a grade, and can be sent again."
    else:
        change, button, outcome = assignments.release, "Free", "freed"
        lead = "They move to Unassigned, where any reviewer is served them."

    def perform(data: dict[str, Any]) -> int:
        return change(request.actor, waiting.filter(pk__lte=data["newest"]))

    pks = list(waiting.values_list("pk", flat=True))
    return dialog(
        request,
        f"{button} {whose} conversations?",
        perform,
        form=bound(request, Reassigning, initial={"newest": max(pks, default=0)}),
        lead=lead,
        counts={"conversations": len(pks)},
        button=button,
        done=lambda count: f"{count:,} {pluralize(count, 'is,are')} {outcome}.",
        then=link(request, "reviewers"),
    )

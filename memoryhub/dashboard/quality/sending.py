"""Sends picked conversations, or a random sample of a list, to reviewers."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import pluralize

from memoryhub.accounts.actors import Permission
from memoryhub.conversations.models import Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.errors import Invalid
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.dashboard.shared.dialogs import (
    leave,
    notify,
    posted,
    render_dialog,
    submit,
)
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link
from memoryhub.dashboard.support.conversation_filter import ConversationFilter
from memoryhub.grading import assignments
from memoryhub.grading.assignments import MOST_AT_ONCE
from memoryhub.grading.reviewers import reviewers_of

TEMPLATE = "quality/send.html"
USUAL_SAMPLE = 20
# In the query while the dialog asks for its plan, beside the list's own filter.
OWN_PARAMETERS = ("pick", "plan", "count", "reviewers")
# With only these filters, a sample is a fair test of a version or a week.
FAIR_FILTERS = frozenset({"agent", "version", "since", "until", "verdict", "tests"})


class Sending(forms.Form):
    count = forms.IntegerField(label="How many", min_value=1, max_value=MOST_AT_ONCE)
    reviewers: "forms.ModelMultipleChoiceField[User]" = forms.ModelMultipleChoiceField(
        queryset=None,
        widget=forms.CheckboxSelectMultiple,
        error_messages={
            "required": "Choose at least one reviewer.",
            "invalid_choice": "One of those may no longer review. Choose again.",
        },
    )

    def __init__(self, request: PageRequest, data: Any, *, free: int) -> None:
        is_picked = "pick" in request.GET
        count = free if is_picked else min(free, USUAL_SAMPLE)
        super().__init__(data, initial={"count": count}, auto_id="send_%s")
        self.free = free
        reviewers: Any = self.fields["reviewers"]
        reviewers.queryset = reviewers_of(request.actor.project).order_by("username")
        if is_picked:
            # All that are still free are sent, whatever the form was opened with.
            self.fields["count"].disabled = True
            self.fields["count"].widget = forms.HiddenInput()

    def clean_count(self) -> int:
        count: int = self.cleaned_data["count"]
        if count > self.free:
            raise forms.ValidationError(f"Only {self.free:,} can be sent.")
        return count


def _listed(request: PageRequest) -> Narrowed[Session]:
    picked = request.GET.getlist("pick")
    if not all(pk.isdecimal() and len(pk) < 16 for pk in picked):
        raise Invalid("That is not a list of conversations. Pick them again.")
    if picked:
        return Narrowed(sessions_for(request.actor).filter(pk__in=picked))
    return ConversationFilter(request).strictly(also=OWN_PARAMETERS).narrowed()


def _is_fair(request: PageRequest) -> bool:
    if "pick" in request.GET:
        return False
    return ConversationFilter(request).given.keys() <= FAIR_FILTERS


def _plan(form: Sending) -> dict[str, Any]:
    """Who would get how many, if the form is complete."""
    if not form.is_valid():
        return {"problem": next(iter(form.errors.values()))[0]}
    count = form.cleaned_data["count"]
    reviewers = list(form.cleaned_data["reviewers"])
    shares = assignments.shares(count, reviewers)
    return {"count": count, "shares": [(one, shares[one]) for one in reviewers]}


def _outcome(sent: int, wanted: int) -> str:
    done = f"{sent:,} conversation{pluralize(sent, ' is,s are')} sent to review."
    if sent < wanted:
        done += f" Meanwhile, {wanted - sent:,} had been taken or deleted."
    return done


def _list_address(request: PageRequest) -> str:
    query = request.GET.dict()
    for name in OWN_PARAMETERS:
        query.pop(name, None)
    return link(request, "conversations", **query)


@form_screen(Permission.REVIEW)
def send(request: PageRequest) -> HttpResponse:
    listed = _listed(request)
    shown: dict[str, Any] = {
        "free": assignments.sendable(listed).count_up_to(MOST_AT_ONCE),
        "most": MOST_AT_ONCE,
        "picked": len(set(request.GET.getlist("pick"))),
        "is_fair": _is_fair(request),
    }
    if "plan" in request.GET:
        form = Sending(request, request.GET, free=shown["free"])
        return render(request, f"{TEMPLATE}#plan", shown | _plan(form))

    def deal(data: dict[str, Any]) -> str:
        reviewers, count = list(data["reviewers"]), data["count"]
        sent = assignments.send(request.actor, listed, reviewers, count=count)
        return _outcome(sent, count)

    form = Sending(request, posted(request), free=shown["free"])
    if outcome := submit(form, deal):
        notify(request, outcome)
        return leave(request, _list_address(request), stay=False)
    return render_dialog(request, TEMPLATE, shown | {"form": form})

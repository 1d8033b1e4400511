"""The recall tester: what a question would recall, and why the rest would not."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.dashboard.shared.dialogs import text_area
from memoryhub.dashboard.shared.explaining import explanation
from memoryhub.dashboard.shared.screen import PageRequest, screen
from memoryhub.dashboard.workbench.bench import Bench
from memoryhub.workbench.diagnosis import diagnose, trial_prompt


class Trial(forms.Form):
    query = forms.CharField(label="What the user asks", max_length=2000)
    before = text_area(
        "Said just before",
        required=False,
        max_length=4000,
        help_text="For a follow-up. One message a line; the agent's begin “agent:”.",
    )
    expected = forms.CharField(
        label="A word from the fact that you expected", required=False, max_length=500
    )
    max_tokens = forms.IntegerField(label="Token budget", required=False, min_value=1)


@screen(Permission.PLAY)
def tester(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    form = Trial(request.GET if request.GET.get("query") else None)
    form.fields["max_tokens"].widget.attrs["placeholder"] = bench.version.context_tokens
    shown: dict[str, Any] = {
        "bench": bench,
        "form": form,
        "shows_scores": True,
        **bench.choices(),
    }
    if form.is_valid():
        actor = request.actor
        data = form.cleaned_data
        audit.record(actor, "search", user=bench.user.copy_of or bench.user)
        prompt = trial_prompt(
            actor,
            bench.user,
            bench.version,
            data["query"],
            data["max_tokens"],
            data["before"],
        )
        shown |= explanation(actor, prompt)
        if data["expected"]:
            shown["findings"] = diagnose(actor, bench.user, prompt, data["expected"])
    return render(request, "workbench/playground/recall.html", shown)

"""Retention and masking rules. Each is previewed before it takes effect."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import Project
from memoryhub.agents.versions import agents_in
from memoryhub.dashboard.shared.dialogs import bound, notify, submit, version_field
from memoryhub.dashboard.shared.screen import PageRequest, form_screen
from memoryhub.privacy import masking_rules, retention

LIMITS = {
    "transcript_days": "Transcripts",
    "memory_days": "Memories",
    "audit_days": "Audit log",
}
RULES = {
    "cards": "Card numbers",
    "secrets": "Passwords, keys and other secrets",
    "emails": "E-mail addresses",
    "phones": "Phone numbers",
}


def _days(label: str, initial: int | None, placeholder: str) -> forms.IntegerField:
    widget = forms.NumberInput({"placeholder": placeholder, "aria-label": label})
    return forms.IntegerField(
        required=False,
        min_value=1,
        max_value=retention.MOST_DAYS,
        initial=initial,
        widget=widget,
    )


class RetentionForm(forms.Form):
    """A table of limits in days: a row for the project, and one for each agent."""

    def __init__(self, data: Any, *, project: Project) -> None:
        super().__init__(data)
        self.agents = list(agents_in(project).order_by("name"))
        self.current = retention.policy_of(project)
        for name, records in LIMITS.items():
            label = f"{records}, whole project, in days"
            self.fields[name] = _days(label, self.current.project[name], "Keep")
        for agent in self.agents:
            for name, days in self.current.agents[agent.pk].items():
                label = f"{LIMITS[name]}, {agent.name}, in days"
                self.fields[f"{name}_{agent.pk}"] = _days(label, days, "As the project")

    def rows(self) -> list[tuple[str, list[forms.BoundField]]]:
        rows = [("Whole project", [self[name] for name in LIMITS])]
        for agent in self.agents:
            names = self.current.agents[agent.pk]
            rows.append((agent.name, [self[f"{name}_{agent.pk}"] for name in names]))
        return rows

    def policy(self) -> retention.Policy:
        data = self.cleaned_data
        for_project = {name: data[name] for name in LIMITS}
        by_agent = {}
        for pk, names in self.current.agents.items():
            by_agent[pk] = {name: data[f"{name}_{pk}"] for name in names}
        return retention.Policy(for_project, by_agent)


@form_screen(Permission.ADMINISTER)
def retention_page(request: PageRequest) -> HttpResponse:
    form = bound(request, RetentionForm, project=request.actor.project)
    shown = {"rows": form.rows()}
    if form.is_valid():
        # The button carries the limits that were previewed. Others are previewed first.
        previewed = ",".join(str(days) for days in form.cleaned_data.values())
        if request.POST.get("save") == previewed:
            retention.set_policy(request.actor, form.policy())
            notify(
                request,
                "Retention is saved. What is overdue is deleted within a minute or "
                "two.",
            )
            return redirect(request.path)
        shown["previewed"] = previewed
        shown["preview"] = retention.preview(request.actor, form.policy())
    return render(request, "support/privacy/retention.html", shown)


class Masking(forms.Form):
    rules = forms.MultipleChoiceField(
        label="Mask these",
        choices=list(RULES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    version = version_field(required=False)


@form_screen(Permission.ADMINISTER)
def masking_page(request: PageRequest) -> HttpResponse:
    actor = request.actor
    form = bound(request, Masking, initial={"rules": actor.project.masking_rules})
    shown = {"form": form}
    if not form.is_valid():
        return render(request, "support/privacy/masking.html", shown)
    rules = form.cleaned_data["rules"]
    # The button carries the rules that were previewed. Other ones are previewed first.
    previewed = " ".join(["rules", *rules])
    is_applied = request.POST.get("apply") == previewed
    if not (is_applied or "save" in request.POST):
        shown |= {
            "previewed": previewed,
            "preview": masking_rules.preview(actor, rules),
        }
        return render(request, "support/privacy/masking.html", shown)

    if not submit(form, lambda _: masking_rules.set_rules(actor, rules)):
        return render(request, "support/privacy/masking.html", shown)
    notify(request, "The rules are saved. They apply to whatever arrives from now on.")
    if is_applied:
        changed = masking_rules.mask_stored_data(actor, rules)
        notify(request, f"Stored records masked: {sum(changed.values()):,}.")
    return redirect(request.path)

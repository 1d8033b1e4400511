"""Imports and exports, under Settings."""

from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.agents.versions import agents_in
from memoryhub.dashboard.dialogs import bound, submit
from memoryhub.dashboard.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    page_of,
    screen,
)
from memoryhub.transfer import uploads
from memoryhub.transfer.archive import export_archive
from memoryhub.transfer.downloads import download
from memoryhub.transfer.models import Upload
from memoryhub.transfer.records import Options

COLUMN_LABELS = {
    "content": "Message",
    "memory": "Memory",
    "role": "Role",
    "speaker": "Speaker's name",
    "session": "Conversation",
    "user": "User",
    "time": "Time",
}


class FileForm(forms.Form):
    file = forms.FileField(
        help_text="ChatGPT, Claude, OpenAI JSONL, ShareGPT, LangChain, mem0, CSV or our export. Up to 2 GB."
    )


@form_screen(Permission.ADMINISTER)
def data(request: PageRequest) -> HttpResponse:
    form = (
        FileForm(request.POST, request.FILES)
        if request.method == "POST"
        else FileForm()
    )
    if upload := submit(
        form,
        lambda given: uploads.receive(
            request.actor, given["file"].chunks(), given["file"].size
        ),
    ):
        return redirect(link(request, "import", upload.pk))
    return render(
        request,
        "settings/data.html",
        {
            "form": form,
            "page": page_of(request, request.actor.project.uploads.all(), size=20),
        },
    )


@screen(Permission.ADMINISTER)
def export(request: PageRequest) -> HttpResponseBase:
    return download(export_archive(request.actor), f"{request.actor.project.name}.json")


class OptionsForm(forms.Form):
    user_id = forms.CharField(
        label="Give everything to this user",
        required=False,
        help_text="Empty keeps the file's own users.",
    )
    agent = forms.ChoiceField(required=False)
    learn = forms.BooleanField(label="Learn facts from the messages", required=False)
    shared = forms.BooleanField(
        label="Show memories that name no user to every user", required=False
    )


def _options_form(request: PageRequest, upload: Upload) -> forms.Form:
    columns = {
        f"column_{purpose}": name
        for purpose, name in upload.options.get("columns", {}).items()
    }
    form, question = (
        bound(request, OptionsForm, initial=upload.options | columns),
        upload.question,
    )
    form.fields["agent"].choices = [
        (name, name)
        for name in agents_in(upload.project)
        .order_by("pk")
        .values_list("name", flat=True)
    ]
    for purpose, label in COLUMN_LABELS.items() if question.get("columns") else ():
        choices = [("", "Detect"), *((name, name) for name in question["columns"])]
        form.fields[f"column_{purpose}"] = forms.ChoiceField(
            label=f"{label} column", choices=choices, required=False
        )
    if speakers := question.get("speakers"):
        form.fields["assistants"] = forms.MultipleChoiceField(
            label="Which speakers are agents?",
            choices=[(name, name) for name in speakers],
            widget=forms.CheckboxSelectMultiple,
        )
    if question.get("date_order"):
        form.fields["date_order"] = forms.ChoiceField(
            label="01/02/2024 is", choices=[("dmy", "1 February"), ("mdy", "2 January")]
        )
    return form


def _options(given: dict[str, Any]) -> Options:
    columns = {
        purpose: given[f"column_{purpose}"]
        for purpose in COLUMN_LABELS
        if given.get(f"column_{purpose}")
    }
    basics = (
        given["user_id"] or None,
        given["agent"] or None,
        given["learn"],
        given["shared"],
    )
    return Options(
        *basics, columns, given.get("assistants", []), given.get("date_order", "")
    )


@form_screen(Permission.ADMINISTER)
def one_import(request: PageRequest, pk: int) -> HttpResponse:
    upload = one(request.actor.project.uploads.all(), "import", pk=pk)
    form = _options_form(request, upload)
    if "cancel" in request.POST:
        uploads.withdraw(
            Upload.objects.filter(pk=pk),
            "It was cancelled. What had been imported stays.",
        )
    elif "confirm" in request.POST:
        uploads.confirm(request.actor, upload)
    elif not submit(
        form, lambda given: uploads.check(request.actor, upload, _options(given))
    ):
        return render(
            request,
            "settings/import.html",
            {"upload": upload, "form": form, "is_busy": upload.status in uploads.BUSY},
        )
    return redirect(request.path)

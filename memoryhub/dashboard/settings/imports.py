"""Imports and exports, under Settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.settings.import_options import OptionsForm
from memoryhub.dashboard.shared.dialogs import bound, submit
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    page_of,
    screen,
)
from memoryhub.transfer.archive.writing import export_archive
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.imports import uploads
from memoryhub.transfer.imports.preview import learning_of
from memoryhub.transfer.models import Upload

OPTIONS_CHANGED = (
    "The options had changed, so nothing was imported. Check this preview."
)


class FileForm(forms.Form):
    file = forms.FileField(
        help_text="ChatGPT, Claude, LibreChat, Letta, OpenAI JSONL, ShareGPT, "
        "LangChain, mem0, CSV, Excel or our export. Up to 2 GB, not counting the "
        "pictures in a zip."
    )


@form_screen(Permission.ADMINISTER)
def data(request: PageRequest) -> HttpResponse:
    form = FileForm()
    if request.method == "POST":
        form = FileForm(request.POST, request.FILES)

    def receive(given: dict[str, Any]) -> Upload:
        file = given["file"]
        return uploads.receive(request.actor, file.chunks(), file.size)

    upload = submit(form, receive)
    if upload:
        return redirect(link(request, "import", upload.pk))
    page = page_of(request, request.actor.project.uploads.all(), size=20)
    return render(request, "settings/data.html", {"form": form, "page": page})


@screen(Permission.ADMINISTER)
def export(request: PageRequest) -> HttpResponseBase:
    return download(export_archive(request.actor), f"{request.actor.project.name}.json")


def _page(request: PageRequest, upload: Upload, form: OptionsForm) -> HttpResponse:
    learning = learning_of(upload)
    is_done = upload.status == Upload.Status.DONE
    shown = {
        "upload": upload,
        "form": form,
        "learning": learning,
        "is_busy": upload.status in uploads.BUSY,
        "is_waiting": upload.status in uploads.WAITING,
        "is_learning": is_done and learning.is_running,
    }
    return render(request, "settings/import.html", shown)


@form_screen(Permission.ADMINISTER)
def one_import(request: PageRequest, pk: int) -> HttpResponse:
    upload = one(request.actor.project.uploads.all(), "import", pk=pk)
    if "cancel" in request.POST:
        reason = "It was cancelled. What had been imported stays."
        uploads.withdraw(Upload.objects.filter(pk=pk), reason)
        return redirect(request.path)
    if request.method == "POST" and upload.status not in uploads.WAITING:
        return redirect(request.path)
    form = bound(request, OptionsForm, upload=upload)
    confirms = "confirm" in request.POST

    def confirm_or_preview(_: dict[str, Any]) -> None:
        if confirms and not form.differs_from_preview():
            uploads.confirm(request.actor, upload)
            return
        uploads.check(request.actor, upload, form.options())
        if confirms:
            messages.warning(request, OPTIONS_CHANGED)

    if submit(form, confirm_or_preview):
        return redirect(request.path)
    return _page(request, upload, form)

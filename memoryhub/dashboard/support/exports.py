"""Exports of one user."""

from django.http import HttpResponseBase

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.shared.dialogs import render_dialog
from memoryhub.dashboard.shared.screen import PageRequest, screen
from memoryhub.dashboard.support import users
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.exporting import export


def _choice(request: PageRequest, name: str) -> bool | None:
    """Says whether a box was ticked. None if the address doesn't say.

    The dialog sends 0 for each box, and then 1 if it is ticked.
    """
    if name not in request.GET:
        return None
    return request.GET[name] == "1"


@screen(Permission.EXPORT)
def export_user(request: PageRequest, pk: int) -> HttpResponseBase:
    person = users.find(request, pk)
    if "choose" in request.GET:
        template = "support/users/export_choices.html"
        return render_dialog(request, template, {"person": person})
    kind = "html" if request.GET.get("format") == "html" else "json"
    pieces = export(
        request.actor,
        kind,
        person.external_id,
        notes=_choice(request, "notes"),
        prompts=_choice(request, "prompts"),
    )
    return download(pieces, f"user-{pk}.{kind}")

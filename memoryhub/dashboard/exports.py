"""Exports of one user."""

from django.http import HttpResponseBase

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.screen import PageRequest, screen
from memoryhub.dashboard.users import find
from memoryhub.transfer.archive import export_archive
from memoryhub.transfer.downloads import download
from memoryhub.transfer.readable import export_page


@screen(Permission.EXPORT)
def export_user(request: PageRequest, pk: int) -> HttpResponseBase:
    person = find(request, pk)
    if request.GET.get("format") == "html":
        return download(export_page(request.actor, person), f"user-{pk}.html")
    return download(export_archive(request.actor, person), f"user-{pk}.json")

"""Requesting, approving and following an erasure."""

from typing import Any

from django import forms
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import users_for, users_meant
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.shared.dialogs import bound, notify, submit
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    page_of,
    screen,
)
from memoryhub.dashboard.support import users
from memoryhub.privacy import eraser, erasure
from memoryhub.privacy.ledger.lines import FILE_NAME
from memoryhub.privacy.models import Erasure

USERS_SHOWN = 10


class Confirmation(forms.Form):
    typed = forms.CharField(
        label="Type the user's id to confirm",
        widget=forms.TextInput({"autocomplete": "off"}),
    )


def _check_typed_id(data: dict[str, Any], user: EndUser) -> None:
    if data["typed"] != user.external_id.strip():
        raise Invalid("That is not this user's id.", field="typed")


@screen(Permission.REQUEST_ERASURE)
def erasures(request: PageRequest) -> HttpResponse:
    wanted = request.GET.get("user", "").strip()
    page = page_of(request, erasure.erasures_for(request.actor, wanted))
    user_pks = {row.pk: row.user_pks[0] for row in page.rows if row.user_pks}
    people = users_for(request.actor).in_bulk(user_pks.values())
    shown = {
        "page": page,
        "rows": [(row, people.get(user_pks.get(row.pk))) for row in page.rows],
        "wanted": wanted,
    }
    if wanted:
        shown["found"] = users_meant(request.actor, wanted)[:USERS_SHOWN]
    return render(request, "support/privacy/erasures.html", shown)


@screen(Permission.ADMINISTER)
def download_ledger(request: PageRequest) -> HttpResponse:
    return HttpResponse(
        erasure.ledger_text(request.actor),
        content_type="application/jsonl",
        headers={"Content-Disposition": f'attachment; filename="{FILE_NAME}"'},
    )


@form_screen(Permission.REQUEST_ERASURE)
def erase(request: PageRequest, pk: int) -> HttpResponse:
    """Previews a user's erasure. An admin starts it here, and support requests it."""
    actor = request.actor
    user = users.find(request, pk)
    form = bound(request, Confirmation)

    def start(data: dict[str, Any]) -> Erasure:
        _check_typed_id(data, user)
        if actor.may(Permission.ADMINISTER):
            return erasure.erase_user(actor, user)
        return erasure.request_erasure(actor, user)

    started = submit(form, start)
    if started:
        return redirect(link(request, "erasure", started.public_id))
    preview = erasure.preview(actor, user)
    shown = {
        "person": user,
        "form": form,
        "erasure": preview,
        "beyond_reach": erasure.beyond_reach(preview),
        "after_a_restore": erasure.AFTER_A_RESTORE,
        "elsewhere": erasure.mentions_elsewhere(actor, user),
    }
    return render(request, "support/privacy/erasure.html", shown)


@form_screen(Permission.REQUEST_ERASURE)
def one_erasure(request: PageRequest, ref: str) -> HttpResponse:
    """An erasure as it stands: a request to approve, its progress, or its receipt."""
    actor = request.actor
    form = bound(request, Confirmation)
    found = erasure.find_erasure(actor, ref)
    if "download" in request.GET:
        headers = {"Content-Disposition": f'attachment; filename="{ref}.json"'}
        return JsonResponse(
            erasure.receipt(found), json_dumps_params={"indent": 2}, headers=headers
        )
    user = users_for(actor).filter(pk__in=found.user_pks[:1]).first()
    shown = {
        "erasure": found,
        "person": user,
        "form": form,
        "beyond_reach": erasure.beyond_reach(found),
        "after_a_restore": erasure.AFTER_A_RESTORE,
    }
    if found.status == Erasure.Status.REQUESTED and user:

        def approve(data: dict[str, Any]) -> Erasure:
            _check_typed_id(data, user)
            return erasure.approve(actor, found)

        if submit(form, approve):
            return redirect(request.path)
        found.counts = erasure.preview(actor, user).counts
        shown["elsewhere"] = erasure.mentions_elsewhere(actor, user)
    return render(request, "support/privacy/erasure.html", shown)


@action(Permission.ADMINISTER)
def decline(request: PageRequest, ref: str) -> HttpResponse:
    erasure.decline(request.actor, erasure.find_erasure(request.actor, ref))
    notify(request, "The request is declined.")
    return redirect(link(request, "erasure", ref))


@action(Permission.ADMINISTER)
def check_again(request: PageRequest, ref: str) -> HttpResponse:
    eraser.check_again(request.actor, erasure.find_erasure(request.actor, ref))
    notify(request, "Every store was checked again.")
    return redirect(link(request, "erasure", ref))

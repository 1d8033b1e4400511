"""Staff, their roles and invitations, under Settings."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from memoryhub.accounts import roles, staff
from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import Role
from memoryhub.dashboard.shared import snippets
from memoryhub.dashboard.shared.dialogs import bound, dialog, submit, version_field
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    page_of,
)

ROLES = {
    Role.VIEWER: "Viewer: reads conversations and memories",
    Role.SUPPORT: (
        "Support: also flags, corrects, redacts, purges, exports and requests erasures"
    ),
    Role.DEVELOPER: "Developer: playground, agents and scenarios, on test users only",
    Role.ADMIN: "Admin: everything",
}


class RolesForm(forms.Form):
    roles = forms.MultipleChoiceField(
        choices=list(ROLES.items()), required=False, widget=forms.CheckboxSelectMultiple
    )


class MemberForm(RolesForm):
    version = version_field(required=False)


@form_screen(Permission.ADMINISTER)
def staff_list(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    form = bound(request, RolesForm)
    token = submit(form, lambda data: staff.invite(request.actor, **data))
    invitations = staff.open_invitations(project).select_related("made_by")
    shown = {
        "form": form,
        "page": page_of(request, roles.staff_of(project), ["id"]),
        "invitations": invitations.order_by("-pk"),
    }
    if token:
        address = reverse("welcome", args=[token])
        shown["invitation"] = snippets.origin(request) + address
    return render(request, "settings/staff.html", shown)


@form_screen(Permission.ADMINISTER)
def edit_roles(request: PageRequest, pk: int) -> HttpResponse:
    membership = one(
        request.actor.project.memberships.select_related("staff"), "member", pk=pk
    )

    def save(data: dict[str, Any]) -> None:
        staff.set_roles(
            request.actor, membership, data["roles"], expected_version=data["version"]
        )

    current = {"roles": membership.roles, "version": membership.version}
    return dialog(
        request,
        f"Roles of {membership.staff.username}",
        save,
        form=bound(request, MemberForm, initial=current, auto_id="member_%s"),
        lead=(
            "With no role, they leave this project. Without the admin role, the "
            "invitations that they made stop working."
        ),
        button="Save",
        done="The roles are saved.",
        then=link(request, "staff"),
    )


@form_screen(Permission.ADMINISTER)
def withdraw_invitation(request: PageRequest, pk: int) -> HttpResponse:
    invitation = one(request.actor.project.invitations.all(), "invitation", pk=pk)
    return dialog(
        request,
        "Withdraw this invitation?",
        lambda _: staff.withdraw_invitation(request.actor, invitation),
        button="Withdraw",
        done="The link no longer works.",
        then=link(request, "staff"),
        danger=True,
    )

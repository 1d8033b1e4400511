"""Staff, their roles and invitations, under Settings."""

from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from memoryhub.accounts import resets, roles, staff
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


class InvitationForm(RolesForm):
    email = forms.EmailField(label="E-mail address", max_length=254)
    field_order = ["email", "roles"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        email = self.fields["email"]
        email.help_text = "Theirs at the sign-in provider."
        if not settings.MEMORYHUB_OIDC_ISSUER:
            del self.fields["email"]
        elif settings.MEMORYHUB_PASSWORDS:
            email.required = False
            email.help_text += " Leave it empty to let them choose a password."


def _address_of(request: PageRequest, token: str) -> str:
    return snippets.origin(request) + reverse("welcome", args=[token])


class MemberForm(RolesForm):
    version = version_field(required=False)


@form_screen(Permission.ADMINISTER)
def staff_list(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    form = bound(request, InvitationForm)
    token = submit(form, lambda data: staff.invite(request.actor, **data))
    invitations = staff.open_invitations(project).select_related("made_by")
    shown = {
        "form": form,
        "page": page_of(request, roles.staff_of(project), ["id"]),
        "invitations": invitations.order_by("-pk"),
    }
    if token:
        shown["invitation"] = _address_of(request, token)
        shown["invited"] = form.cleaned_data.get("email")
        shown["form"] = InvitationForm()
    return render(request, "settings/staff.html", shown)


@form_screen(Permission.ADMINISTER)
def reset_link(request: PageRequest, pk: int) -> HttpResponse:
    memberships = request.actor.project.memberships.select_related("staff")
    colleague = one(memberships, "member", pk=pk).staff
    shown = {
        "colleague": colleague,
        "obstacle": resets.obstacle(request.user, colleague),
    }
    if request.method == "POST":
        token = staff.issue_reset(request.actor, colleague)
        shown["address"] = _address_of(request, token)
    return render(request, "settings/reset_link.html", shown)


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

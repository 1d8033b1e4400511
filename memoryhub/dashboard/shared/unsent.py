"""Hands a form's values back when it can't be run, as after a sign-out.

The values travel in the page, through signing in, until they are sent again. The
server stores none of them.
"""

import re
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core import signing
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render

from memoryhub.dashboard.shared import conflicts, errors, form_tokens
from memoryhub.dashboard.shared.screen import PageRequest, to_sign_in

FIELD = "unsent"
SALT = "memoryhub.unsent"
SECRET_NAME = re.compile(r"password|secret|(^|_)key$")
NOT_TYPED = (form_tokens.FIELD, conflicts.SEEN, "version", "latest")

SIGNED_OUT = "You were signed out, so this is not saved yet. Sign in to go on."
SOMEONE_ELSE = (
    "This form was opened under another account, so it is not saved. Sign in with "
    "that account, or copy what was typed and start again."
)
SIGNED_IN = "You are signed in again. This is not saved yet."
UNFINISHED = (
    "This was already sent, and is still running or was interrupted. Check in another "
    "tab whether it took effect, before you send it again."
)


@dataclass
class Unsent:
    """A form that was posted but not run.

    `secrets` names the passwords and keys that were left out of `values`.
    """

    address: str
    values: QueryDict
    secrets: list[str]

    @classmethod
    def of(cls, request: PageRequest) -> "Unsent":
        values = request.POST.copy()
        values.pop(form_tokens.CSRF_FIELD, None)
        secrets = [name for name in values if SECRET_NAME.search(name) and values[name]]
        for name in secrets:
            del values[name]
        return cls(request.get_full_path(), values, secrets)

    @classmethod
    def carried_by(cls, request: PageRequest) -> "Unsent | None":
        """What a sign-in form of ours has brought along."""
        packed = request.POST.get(FIELD, "")
        try:
            address, query, secrets = signing.loads(packed, salt=SALT)
        except signing.BadSignature:
            return None
        return cls(address, QueryDict(query), secrets)

    def packed(self) -> str:
        contents = [self.address, self.values.urlencode(), self.secrets]
        return signing.dumps(contents, salt=SALT, compress=True)

    def pairs(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, sent in self.values.lists() for value in sent]

    def typed(self) -> list[tuple[str, Any]]:
        return [
            (name, value)
            for name, value in self.pairs()
            if value and name not in NOT_TYPED and not name.startswith("_")
        ]


def hand_back(request: PageRequest) -> HttpResponse:
    """Answers a form whose sign-in has ended or been replaced since it was shown."""
    if not request.htmx:
        return _page(request, Unsent.of(request), status=403)
    # A script's form is still on its page, with all that was typed.
    if not request.user.is_authenticated:
        return to_sign_in(request)
    return errors.bare(request, 403, SOMEONE_ELSE)


def hand_back_unfinished(request: PageRequest) -> HttpResponse:
    """Answers a repeat whose first sending has no outcome yet."""
    if request.htmx:
        return errors.bare(request, 409, UNFINISHED)
    unsent = Unsent.of(request)
    unsent.values[form_tokens.FIELD] = form_tokens.new_token(request.user.pk)
    return _page(request, unsent, status=409, message=UNFINISHED)


def after_sign_in(request: PageRequest, response: HttpResponseBase) -> HttpResponseBase:
    """Replaces the answer to a sign-in that carried a form, so that the form stays."""
    unsent = Unsent.carried_by(request)
    if unsent is None:
        return response
    if response.status_code == 429:
        locked = "Too many wrong passwords. Keep this page open, and try again later."
        return _page(request, unsent, status=429, message=locked)
    refused_form = getattr(response, "context_data", {}).get("form")
    return _page(request, unsent, status=200, sign_in_form=refused_form)


def _page(
    request: PageRequest,
    unsent: Unsent,
    *,
    status: int,
    message: str = "",
    sign_in_form: AuthenticationForm | None = None,
) -> HttpResponse:
    # Nobody is offered a form made for someone else: another site could have sent it.
    may_send = form_tokens.shown_to(unsent.values) == request.user.pk
    if may_send:
        situation = SIGNED_IN
    elif request.user.is_authenticated:
        situation = SOMEONE_ELSE
    else:
        situation = SIGNED_OUT
    shown = {
        "unsent": unsent,
        "may_send": may_send,
        "message": message or situation,
        "form": sign_in_form or AuthenticationForm(request),
    }
    return render(request, "shared/unsent.html", shown, status=status)

"""The Django admin's deletion of sessions, messages and memories.

It counts and deletes as the dashboard does, in place of Django's own confirmation.
"""

from collections import Counter
from typing import Any

from django.contrib import messages
from django.contrib.admin import ModelAdmin, helpers
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Actor
from memoryhub.core.errors import Conflict
from memoryhub.dashboard.shared.bulk import corrected_facts
from memoryhub.privacy import tallies
from memoryhub.privacy.models import Tally

# What the list's form sent, and must be sent again for the action to be reached.
SELECTION = ("action", "select_across", helpers.ACTION_CHECKBOX_NAME)
# The chosen rows of each project, with who this person is there.
Shares = list[tuple[Actor, QuerySet[Any]]]


def _confirm(request: HttpRequest, action: Tally.Action, shares: Shares) -> list[Tally]:
    """Deletes what was counted. If no count was shown, it counts now."""
    done = []
    is_counted = "counted" in request.POST
    for actor, rows in shares:
        public_id = request.POST.get(f"tally-{actor.project.pk}")
        if not is_counted:
            tally, _ = tallies.count(actor, action, rows)
            public_id = tally.public_id
        if public_id:
            done.append(tallies.confirm(actor, action, public_id))
    return done


def delete_counted(
    admin: ModelAdmin, request: HttpRequest, action: Tally.Action, shares: Shares
) -> HttpResponse:
    """Shows what would be lost, or deletes it if that was confirmed."""
    if not request.POST.get("post"):
        return _confirmation_page(admin, request, action, shares)
    try:
        done = _confirm(request, action, shares)
    except Conflict as conflict:
        messages.error(request, conflict.message)
        return _confirmation_page(admin, request, action, shares)
    if done:
        messages.success(request, tallies.outcome(*done))
    return redirect(f"admin:{admin.opts.app_label}_{admin.opts.model_name}_changelist")


def _confirmation_page(
    admin: ModelAdmin, request: HttpRequest, action: Tally.Action, shares: Shares
) -> HttpResponse:
    counts: Counter[str] = Counter()
    notes = []
    hidden = [
        (name, value) for name in SELECTION for value in request.POST.getlist(name)
    ]
    for actor, theirs in shares:
        tally, lost = tallies.count(actor, action, theirs)
        counts.update(lost.counts)
        notes.append(corrected_facts(lost))
        hidden.append((f"tally-{actor.project.pk}", tally.public_id))
    shown = {
        "title": "Are you sure?",
        "opts": admin.opts,
        "counts": dict(counts),
        "notes": [note for note in notes if note],
        "hidden": hidden,
    }
    return render(
        request,
        "admin/counted_deletion.html",
        admin.admin_site.each_context(request) | shown,
    )

"""Confirmations that count first, and then act on exactly what they counted."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse

from memoryhub.core.errors import Conflict
from memoryhub.dashboard.shared.dialogs import leave, notify, show_dialog
from memoryhub.dashboard.shared.screen import PageRequest
from memoryhub.privacy import tallies
from memoryhub.privacy.losses import Losses
from memoryhub.privacy.models import Tally

CHANGED = "It has changed since it was counted, so nothing was deleted. Check again."


class Counted(forms.Form):
    tally = forms.CharField(widget=forms.HiddenInput, required=False)


class Confirmation(Counted):
    # A script may send this instead: the highest primary key that it means.
    newest = forms.IntegerField(
        widget=forms.HiddenInput, required=False, min_value=0, max_value=2**62
    )


def corrected_facts(lost: Losses) -> str:
    """A sentence that quotes the corrected facts that would go. Empty if none."""
    if not lost.corrected:
        return ""
    quoted = "; ".join(f"“{text}”" for text in lost.corrected)
    return f"Among the facts are some that staff had corrected: {quoted}."


def _confirm(
    request: PageRequest,
    action: Tally.Action,
    rows: QuerySet[Any],
    *,
    is_single: bool,
) -> Tally:
    form = Confirmation(request.POST)
    public_id = newest = None
    if form.is_valid():
        public_id = form.cleaned_data["tally"]
        newest = form.cleaned_data["newest"]
    if not public_id:
        if newest is not None:
            rows = rows.filter(pk__lte=newest)
        elif not is_single:
            raise Conflict(tallies.OUTDATED)
        counted, _ = tallies.count(request.actor, action, rows)
        public_id = counted.public_id
    tally = tallies.confirm(request.actor, action, public_id)
    if is_single and tally.spared:
        raise Conflict(CHANGED)
    return tally


def counted_dialog(
    request: PageRequest,
    title: str,
    action: Tally.Action,
    rows: QuerySet[Any],
    *,
    lead: str,
    button: str,
    then: str,
    done: str = "",
    stay: bool = False,
) -> HttpResponse:
    """Shows what the action would cost, and carries it out on what was shown.

    With `done`, the dialog is about one row, and comes back if that has changed.
    Without, the notice afterwards gives the numbers.
    """
    refusal = ""
    if request.method == "POST":
        try:
            tally = _confirm(request, action, rows, is_single=bool(done))
        except Conflict as conflict:
            refusal = conflict.message
        else:
            notify(request, done or tallies.outcome(tally))
            return leave(request, then, stay=stay)

    tally, lost = tallies.count(request.actor, action, rows)
    counts = lost.counts
    if action == Tally.Action.MUTE_MEMORIES:
        counts = {name: counts[name] for name in ("memories", "users affected")}
    return show_dialog(
        request,
        title,
        form=Counted(initial={"tally": tally.public_id}),
        lead=lead,
        counts=counts,
        warning=f"{refusal} {corrected_facts(lost)}".strip(),
        button=button,
        danger=action != Tally.Action.MUTE_MEMORIES,
    )

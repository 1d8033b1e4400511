"""Bulk actions: counted first, and confined to what was counted."""

from typing import Any

from django import forms
from django.db.models import Max, QuerySet

from memoryhub.dashboard.dialogs import bound
from memoryhub.dashboard.screen import PageRequest


class Counted(forms.Form):
    newest = forms.IntegerField(widget=forms.HiddenInput, min_value=0, max_value=2**62)


def counted(
    request: PageRequest, rows: QuerySet[Any]
) -> tuple[forms.Form, QuerySet[Any]]:
    """Rows that arrive between the count and the confirmation are left alone."""
    form = bound(
        request,
        Counted,
        initial={"newest": rows.aggregate(newest=Max("pk"))["newest"] or 0},
    )
    return form, rows.filter(
        pk__lte=form.cleaned_data["newest"]
    ) if form.is_valid() else rows

"""One pattern for every small action: a form in a dialog, which is also a page of its own."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh

from memoryhub.core.errors import Refusal
from memoryhub.dashboard.screen import PageRequest, go


def bound(
    request: PageRequest, form_class: type[forms.BaseForm] = forms.Form, **options: Any
) -> Any:
    return form_class(request.POST if request.method == "POST" else None, **options)


def submit(form: forms.Form, perform: Callable[[dict[str, Any]], Any]) -> Any:
    """Runs the action on a valid form. A refusal becomes the form's error, so what was typed is kept."""
    if not form.is_valid():
        return None
    try:
        return perform(form.cleaned_data) or True
    except Refusal as refusal:
        field = form.fields.get(refusal.field or "")
        form.add_error(
            refusal.field if field and not field.widget.is_hidden else None,
            refusal.message,
        )
        return None


def notify(request: PageRequest, done: str, warnings: list[str] | None = None) -> None:
    if done:
        messages.success(request, done)
    for warning in warnings or []:
        messages.warning(request, warning)


def dialog(
    request: PageRequest,
    title: str,
    perform: Callable[[dict[str, Any]], Any],
    *,
    button: str,
    done: str,
    then: str | Callable[[Any], str],
    form: forms.Form | None = None,
    lead: str = "",
    counts: Mapping[str, int] | None = None,
    danger: bool = False,
    stay: bool = False,
    warnings: list[str] | None = None,
) -> HttpResponse:
    """Afterwards goes to `then`; with `stay`, a dialog reloads the page that it was opened over."""
    form = form or bound(request)
    if result := submit(form, perform):
        notify(request, done, warnings)
        if stay and request.htmx:
            return HttpResponseClientRefresh()
        return go(request, then if isinstance(then, str) else then(result))
    shown = {
        "title": title,
        "form": form,
        "button": button,
        "lead": lead,
        "counts": counts,
        "danger": danger,
    }
    return render(
        request, "dialog.html#dialog" if request.htmx else "dialog.html", shown
    )


def text_area(
    label: str, *, rows: int = 3, required: bool = True, **options: Any
) -> forms.CharField:
    return forms.CharField(
        label=label, required=required, widget=forms.Textarea({"rows": rows}), **options
    )


def version_field() -> forms.IntegerField:
    """What the person was looking at, so that a colleague's change is a conflict and not overwritten."""
    return forms.IntegerField(widget=forms.HiddenInput)

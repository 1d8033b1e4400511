"""The pattern of every small action: a form in a dialog, or on a page of its own."""

from collections.abc import Callable, Mapping
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh, trigger_client_event

from memoryhub.core.errors import Conflict, Refusal
from memoryhub.core.warnings import collected
from memoryhub.dashboard.shared import conflicts
from memoryhub.dashboard.shared.screen import PageRequest, go


def posted(request: PageRequest) -> QueryDict | None:
    """A form's data: the posted values, or None if the form is only being shown."""
    if request.method == "POST":
        return request.POST
    return None


def bound(
    request: PageRequest, form_class: type[forms.BaseForm] = forms.Form, **options: Any
) -> Any:
    """A form that holds the posted values, if this is a POST."""
    return form_class(posted(request), **options)


def submit(form: forms.Form, perform: Callable[[dict[str, Any]], Any]) -> Any:
    """Runs the action on a valid form, and returns its result, or else True.

    Returns None if the form must be shown again. A refusal becomes the form's error,
    so what was typed is kept.

    If the form has a `version_field` and the record has changed, the form comes back
    with what was typed, says what the changed fields now hold, takes those values for
    the fields that this person didn't touch, and carries the current version, so that
    it can be saved. The same happens if `perform` raises `Conflict(field="version")`.
    """
    if not form.is_valid():
        return None
    if conflicts.is_stale(form):
        conflicts.rebase(form)
        return None
    try:
        return perform(form.cleaned_data) or True
    except Refusal as refusal:
        _show_refusal(form, refusal)
        return None


def _show_refusal(form: forms.Form, refusal: Refusal) -> None:
    is_outdated = isinstance(refusal, Conflict) and refusal.field == "version"
    field = form.fields.get(refusal.field or "")
    if is_outdated and conflicts.version_in(form) is not None:
        conflicts.rebase(form, refusal.message)
    elif field and not field.widget.is_hidden:
        form.add_error(refusal.field, refusal.message)
    else:
        form.add_error(None, refusal.message)


def notify(request: PageRequest, done: str) -> None:
    """Shows `done` and this request's warnings on the next page."""
    if done:
        messages.success(request, done)
    for warning in collected():
        messages.warning(request, warning)


def announce(response: HttpResponse, done: str) -> HttpResponse:
    """Like `notify`, for an answer that replaces only a part of the page."""
    notices = {"done": done, "warnings": collected()}
    return trigger_client_event(response, "announce", notices)


def dialog(
    request: PageRequest,
    title: str,
    perform: Callable[[dict[str, Any]], Any],
    *,
    button: str,
    done: str | Callable[[Any], str],
    then: str | Callable[[Any], str],
    form: forms.Form | None = None,
    lead: str = "",
    counts: Mapping[str, int] | None = None,
    danger: bool = False,
    stay: bool = False,
) -> HttpResponse:
    """Shows a form, and runs `perform` on it as `submit` does.

    Afterwards it says `done` and goes to `then`. Each may be a function of what
    `perform` returned. With `stay`, a dialog reloads the page that it was opened over.
    """
    form = form or bound(request)
    returned = []

    def perform_and_keep(data: dict[str, Any]) -> None:
        # `submit` would turn a result of 0 into True.
        returned.append(perform(data))

    if submit(form, perform_and_keep):
        result = returned[0]
        notify(request, _text_for(result, done))
        return leave(request, _text_for(result, then), stay=stay)
    return show_dialog(
        request,
        title,
        form=form,
        button=button,
        lead=lead,
        counts=counts,
        danger=danger,
    )


def _text_for(result: Any, text: str | Callable[[Any], str]) -> str:
    if isinstance(text, str):
        return text
    return text(result)


def render_dialog(
    request: PageRequest, template: str, shown: dict[str, Any]
) -> HttpResponse:
    """Renders the template's `dialog` partial for htmx, and else the whole page."""
    if request.htmx:
        template += "#dialog"
    return render(request, template, shown)


def show_dialog(request: PageRequest, title: str, **shown: Any) -> HttpResponse:
    return render_dialog(request, "shared/dialog.html", {"title": title, **shown})


def leave(request: PageRequest, then: str, *, stay: bool) -> HttpResponse:
    """Goes to `then`. With `stay`, a dialog reloads the page under it instead."""
    if stay and request.htmx:
        return HttpResponseClientRefresh()
    return go(request, then)


def text_area(
    label: str, *, rows: int = 3, required: bool = True, **options: Any
) -> forms.CharField:
    return forms.CharField(
        label=label, required=required, widget=forms.Textarea({"rows": rows}), **options
    )


def version_field(*, required: bool = True) -> forms.IntegerField:
    """A hidden field that makes a colleague's change a conflict, which `submit` merges.

    Give the form the record's current values as `initial`, on POST too, with the
    record's version under this field's name, and render the field like any other:

        class Edit(forms.Form):
            text = text_area("Text")
            version = version_field()

        form = bound(request, Edit, initial={"text": row.text, "version": row.version})

    Pass the cleaned version on to the function that saves, which checks it again under
    its lock. For a record without a version number, use `required=False` and give no
    initial version: the values that were shown are compared instead.

    A form that doesn't go through `submit`, as in the Django admin, ends `clean` with:

        if conflicts.is_stale(self):
            conflicts.rebase(self)
    """
    return conflicts.VersionField(required=required)

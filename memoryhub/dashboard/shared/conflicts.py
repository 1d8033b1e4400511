"""Two people edit one record: the later form comes back merged, ready to be saved.

A form's version field also carries a digest of every value that the person was shown.
Comparing those with what was posted tells which fields this person touched, and
comparing them with the form's `initial` tells which ones a colleague changed.
"""

import hashlib
import json
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.safestring import SafeString

SEEN = "seen"
CHANGED = "Someone changed this while you were editing."
ADVICE = "What you typed is kept, but not saved yet. Check it, and save again."


class BoundVersion(forms.BoundField):
    def as_widget(self, *args: Any, **kwargs: Any) -> SafeString:
        """Renders the version, followed by the digests of the values shown with it."""
        seen = self.form.data.get(SEEN, "")
        if not self.form.is_bound:
            seen = _current_digests(self.form).urlencode()
        digests = VersionField.widget.render(SEEN, seen)
        return super().as_widget(*args, **kwargs) + digests


class VersionField(forms.IntegerField):
    # Marked for the script that carries unsaved text across a reload.
    widget = forms.HiddenInput({"data-version": True})

    def get_bound_field(self, form: forms.BaseForm, name: str) -> forms.BoundField:
        return BoundVersion(form, self, name)


def version_in(form: forms.BaseForm) -> forms.BoundField | None:
    for field in form:
        if isinstance(field.field, VersionField):
            return field
    return None


def _compared_fields(form: forms.BaseForm) -> list[forms.BoundField]:
    never_shown = forms.PasswordInput | forms.FileInput
    return [
        field
        for field in form.visible_fields()
        if not isinstance(field.field.widget, never_shown)
    ]


def _as_posted(field: forms.BoundField, value: Any) -> list[str]:
    """What a browser sends for a field that shows this value."""
    widget = field.field.widget
    if isinstance(widget, forms.CheckboxInput):
        return ["on"] if value else []
    formatted: Any = widget.format_value(value)
    if isinstance(formatted, list):
        return sorted(formatted)
    lines = str(formatted or "").replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(widget, forms.Textarea):
        return [lines]
    return [lines.replace("\n", "")]


def _current(field: forms.BoundField) -> list[str]:
    return _as_posted(field, field.field.prepare_value(field.initial))


def _typed(field: forms.BoundField) -> list[str]:
    return _as_posted(field, field.value())


def _digest(values: list[str]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _current_digests(form: forms.BaseForm) -> QueryDict:
    digests = QueryDict(mutable=True)
    for field in _compared_fields(form):
        digests[field.name] = _digest(_current(field))
    return digests


def _seen_digests(form: forms.BaseForm) -> QueryDict:
    """The digests that the form was shown with. Empty if only a version was sent."""
    return QueryDict(form.data.get(SEEN, ""))


def _changed_by_colleague(form: forms.BaseForm) -> list[forms.BoundField]:
    seen = _seen_digests(form)
    fields = _compared_fields(form)
    if not seen:
        return [field for field in fields if _current(field) != _typed(field)]
    return [
        field for field in fields if _digest(_current(field)) != seen.get(field.name)
    ]


def edited(form: forms.BaseForm) -> dict[str, Any]:
    """The cleaned values that differ from what the form shows of the record.

    Unlike `changed_data`, it leaves out a value that its widget merely rounded.
    """
    return {
        field.name: form.cleaned_data[field.name]
        for field in _compared_fields(form)
        if _typed(field) != _current(field)
    }


def is_stale(form: forms.BaseForm) -> bool:
    """Says whether the record has changed since this bound form was first shown."""
    version = version_in(form)
    if version is None:
        return False
    is_numbered = version.data and version.initial is not None
    if is_numbered and str(version.data) != str(version.initial):
        return True
    return bool(_seen_digests(form) and _changed_by_colleague(form))


def _is_untouched(field: forms.BoundField, seen: QueryDict) -> bool:
    if not seen:
        return False
    return field.name not in seen or seen[field.name] == _digest(_typed(field))


def _describe(field: forms.BoundField) -> str:
    values = _current(field)
    if isinstance(field.field.widget, forms.CheckboxInput):
        state = "on" if values else "off"
        return f"{field.label} is now {state}."
    choices = getattr(field.field, "choices", [])
    labels = {str(value): str(label) for value, label in choices}
    text = ", ".join(labels.get(value, value) for value in values)
    if not text:
        return f"{field.label} is now empty."
    return f"{field.label} now reads “{text}”"


def rebase(form: forms.BaseForm, message: str = CHANGED) -> None:
    """Moves a bound form on to the current version, and says so in its errors.

    Fields that this person touched keep what was typed. The others take the current
    values, so that saving again doesn't undo the colleague's work.
    """
    version = version_in(form)
    assert version is not None
    form.add_error(None, f"{message} {ADVICE}")
    seen = _seen_digests(form)
    data: Any = form.data.copy()  # type: ignore[attr-defined]
    for field in _changed_by_colleague(form):
        form.add_error(None, _describe(field))
        if _is_untouched(field, seen):
            data.setlist(field.html_name, _current(field))
    data[version.html_name] = version.initial
    data[SEEN] = _current_digests(form).urlencode()
    form.data = data

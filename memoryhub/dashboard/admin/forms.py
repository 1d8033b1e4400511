"""The Django admin's edit forms. A refusal or a conflict keeps what was typed."""

from typing import Any

from django import forms

from memoryhub.core.errors import Conflict, Refusal
from memoryhub.dashboard.shared import conflicts
from memoryhub.dashboard.shared.dialogs import version_field
from memoryhub.privacy.amending import content_with_text


class EditForm(forms.ModelForm):
    expected_version = version_field(required=False)
    # Set by the admin when it shows the form again because saving it was refused.
    refusal: Refusal | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["expected_version"] = getattr(self.instance, "version", None)

    def clean(self) -> Any:
        is_outdated = (
            isinstance(self.refusal, Conflict) and self.refusal.field == "version"
        )
        if is_outdated or conflicts.is_stale(self):
            conflicts.rebase(self)
        elif self.refusal:
            self.add_error(None, self.refusal.message)
        return super().clean()

    def clean_metadata(self) -> Any:
        return self.cleaned_data["metadata"] or {}

    def changes(self) -> dict[str, Any]:
        """The fields that were edited, for the function that saves them."""
        changes = conflicts.edited(self)
        if hasattr(self.instance, "version"):
            changes["expected_version"] = self.cleaned_data["expected_version"]
        return changes


class MessageForm(EditForm):
    content = forms.CharField(widget=forms.Textarea, required=False, strip=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["content"] = self.instance.text

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        if "content" in changes:
            changes["content"] = content_with_text(self.instance, changes["content"])
        return changes


class MemoryForm(EditForm):
    def clean_tags(self) -> list[str]:
        tags = self.cleaned_data["tags"] or []
        if not isinstance(tags, list) or not all(isinstance(tag, str) for tag in tags):
            raise forms.ValidationError('Tags are a list of strings, such as ["work"].')
        return tags

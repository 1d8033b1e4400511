"""The form of options beside an import's preview."""

from typing import Any

from django import forms

from memoryhub.agents.versions import agents_in, find_agent
from memoryhub.core.errors import Invalid
from memoryhub.transfer.formats.fields import role_named
from memoryhub.transfer.models import Upload
from memoryhub.transfer.records import Options
from memoryhub.transfer.sources.times import zone_named

COLUMN_LABELS = {
    "content": "Message",
    "memory": "Memory",
    "role": "Role",
    "speaker": "Speaker's name",
    "session": "Conversation",
    "user": "User",
    "time": "Date",
    "rating": "Rating or CSAT",
    "rating_comment": "Rating's comment",
    "reply_rating": "Thumbs",
    "reply_comment": "Thumbs' comment",
}
SCALE_LABELS = {"1-5": "From 1 to 5", "1-10": "From 1 to 10", "0-1": "From 0 to 1"}
# The choice of no column. Headings are trimmed, so none can be the same.
NO_COLUMN = " none"


class OptionsForm(forms.Form):
    user_id = forms.CharField(
        label="Give everything to this user",
        required=False,
        help_text="Empty keeps the file's own users.",
    )
    agent = forms.ChoiceField(required=False)
    learn = forms.BooleanField(label="Learn facts from the messages", required=False)
    shared = forms.BooleanField(
        label="Show memories that name no user to every user", required=False
    )
    date_order = forms.ChoiceField(
        label="01/02/2024 is",
        choices=[("", "Detect"), ("dmy", "1 February"), ("mdy", "2 January")],
        required=False,
    )
    time_zone = forms.CharField(
        label="Zone of the dates",
        required=False,
        help_text="Such as Europe/London, for times that name no zone or an "
        "ambiguous one. Empty is UTC.",
    )

    def __init__(self, data: Any, *, upload: Upload) -> None:
        self._previewed = Options(**upload.options)
        self._default_agent = find_agent(upload.project, None).name
        initial = dict(upload.options)
        initial["agent"] = self._previewed.agent or self._default_agent
        for purpose, heading in self._previewed.columns.items():
            initial[f"column_{purpose}"] = heading or NO_COLUMN
        super().__init__(data, initial=initial)
        names = agents_in(upload.project).order_by("pk").values_list("name", flat=True)
        self.fields["agent"] = forms.ChoiceField(
            choices=[(name, name) for name in names], required=False
        )
        own_fields = list(self.fields)
        self._add_speakers(upload.question.get("speakers", []))
        headings = upload.question.get("columns")
        if headings:
            self._add_columns(headings, upload.question.get("in_use", {}))
        # What the file itself asks comes first.
        self.order_fields([name for name in self.fields if name not in own_fields])

    def _add_speakers(self, speakers: list[str]) -> None:
        strangers = [name for name in speakers if role_named(name) is None]
        if strangers:
            self.fields["assistants"] = forms.MultipleChoiceField(
                label="Which speakers are agents?",
                choices=[(name, name) for name in strangers],
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )

    def _add_columns(self, headings: list[str], in_use: dict[str, str]) -> None:
        for purpose, label in COLUMN_LABELS.items():
            detect = "Detect"
            if purpose not in self._previewed.columns:
                detect = f"Detect ({in_use.get(purpose, 'none found')})"
            choices = [("", detect), (NO_COLUMN, "No column")]
            self.fields[f"column_{purpose}"] = forms.ChoiceField(
                label=f"{label} column",
                choices=choices + [(heading, heading) for heading in headings],
                required=False,
            )
        self.fields["rating_scale"] = forms.ChoiceField(
            label="Ratings that are numbers run",
            choices=[("", "Detect"), *SCALE_LABELS.items()],
            required=False,
        )

    def clean_time_zone(self) -> str:
        try:
            zone_named(self.cleaned_data["time_zone"])
        except Invalid as refusal:
            raise forms.ValidationError(refusal.message) from refusal
        return self.cleaned_data["time_zone"]

    def options(self) -> Options:
        given = self.cleaned_data
        columns = {}
        for purpose in COLUMN_LABELS:
            heading = given.get(f"column_{purpose}")
            if heading == NO_COLUMN:
                columns[purpose] = ""
            elif heading:
                columns[purpose] = heading
        is_default_agent = given["agent"] in ("", self._default_agent)
        return Options(
            user_id=given["user_id"] or None,
            agent=None if is_default_agent else given["agent"],
            learn=given["learn"],
            shared=given["shared"],
            columns=columns,
            assistants=given.get("assistants", []),
            date_order=given["date_order"],
            time_zone=given["time_zone"],
            rating_scale=given.get("rating_scale", ""),
        )

    def differs_from_preview(self) -> bool:
        """Says whether the posted options are other than those of the preview.

        A request that carries only the confirmation means those of the preview.
        """
        if not any(name in self.data for name in self.fields):
            return False
        return self.options() != self._previewed

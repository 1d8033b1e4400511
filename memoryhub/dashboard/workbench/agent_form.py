"""An agent's settings as a form, and the differences between two versions."""

import re
from typing import Any, NamedTuple

from django import forms
from django.utils.text import normalize_newlines

from memoryhub.accounts.models import Project
from memoryhub.agents import versions
from memoryhub.agents.checks import VARIABLE_NAME
from memoryhub.agents.connections import model_choices
from memoryhub.agents.differences import changed_settings, changed_variables
from memoryhub.agents.models import AgentVersion
from memoryhub.dashboard.shared.dialogs import text_area, version_field
from memoryhub.stores.backends import backend_choices

DEFAULT_OF = "default."
GROUPS = {
    "Model": ("model", "temperature", "tools"),
    "Long-term memory": (
        "memory",
        "private_memory",
        "extractor",
        "remember",
        "recall_limit",
        "memory_tokens",
        "memory_position",
        "context_tokens",
    ),
    "History": ("backend", "max_messages", "max_tokens", "summarize", "history_ttl"),
}


def _count(
    label: str, help_text: str = "", *, required: bool = False
) -> forms.IntegerField:
    return forms.IntegerField(label=label, required=required, help_text=help_text)


def _switch(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


def _variable_names(version: AgentVersion, posted: Any) -> list[str]:
    """The version's variables, and any that were typed into before it changed."""
    names = [*versions.PLACEHOLDER.findall(version.instructions), *version.variables]
    for key in posted:
        name = key.removeprefix(DEFAULT_OF)
        if key.startswith(DEFAULT_OF) and re.fullmatch(VARIABLE_NAME, name):
            names.append(name)
    return list(dict.fromkeys(names))


class AgentForm(forms.Form):
    instructions = text_area(
        "Prompt",
        rows=9,
        required=False,
        strip=False,
        help_text="{{name}} is replaced by the memory of that name.",
    )
    model = forms.ChoiceField(label="Model", required=False)
    temperature = forms.FloatField(
        label="Temperature", required=False, help_text="Empty leaves it to the model."
    )
    tools = _switch(
        "Offer the memory tools",
        "Remember, recall, forget, and get and set for variables.",
    )
    memory = _switch("Memory", "Off stores nothing, not even a transcript.")
    private_memory = _switch("Keep what it learns to itself")
    extractor = forms.ChoiceField(
        label="Learn with", choices=AgentVersion.Extractor.choices
    )
    remember = text_area(
        "What to remember",
        required=False,
        strip=False,
        help_text=(
            "Such as: keep sizes and contact preferences; never health. Only a model "
            "can obey this. Empty keeps every lasting fact."
        ),
    )
    recall_limit = _count(
        "Recall limit",
        "8, the default, leaves the count to the memory budget. Any other number is "
        "the most facts, and the most past messages, beside the profile. 0 also "
        "turns the profile off.",
        required=True,
    )
    memory_tokens = _count(
        "Memory budget",
        "The most tokens that memory adds to a prompt: the date, the user's profile, "
        "and then facts and past messages by rank. 2,000 by default.",
    )
    memory_position = forms.ChoiceField(
        label="Recalled memory goes",
        choices=AgentVersion.MemoryPosition.choices,
        required=False,
        help_text=(
            "Beside the newest message, the system message holds only the prompt and "
            "the profile, so a provider can cache it and the history."
        ),
    )
    context_tokens = _count("Token budget", "For the whole prompt.", required=True)
    backend = forms.ChoiceField(label="History backend", required=False)
    max_messages = _count(
        "Window, in messages",
        "Empty is the installation's, or all that a caller of /v1 sends.",
    )
    max_tokens = _count("Window, in tokens")
    summarize = _switch("Summarize what leaves the window")
    history_ttl = _count(
        "Forget history after idle seconds",
        "The transcript stays until retention deletes it.",
    )
    latest = version_field()

    def __init__(
        self, data: Any, *, project: Project, version: AgentVersion, latest: int
    ) -> None:
        initial = versions.settings_of(version) | {"latest": latest}
        super().__init__(data, initial=initial)
        self._offer("model", model_choices(project, version.model))
        self._offer("backend", backend_choices())
        self.variable_names = _variable_names(version, self.data)
        for name in self.variable_names:
            # A one-line input would drop the line breaks of a default set by API.
            self.fields[DEFAULT_OF + name] = text_area(
                name,
                rows=1,
                required=False,
                strip=False,
                initial=version.variables.get(name),
            )

    def _offer(self, name: str, choices: list[tuple[str, str]]) -> None:
        """Keeps the stored and the posted value on offer, so that neither is lost."""
        labels = dict(choices)
        for value in (self.initial[name], self.data.get(name, "")):
            labels.setdefault(value, value)
        self.fields[name].choices = list(labels.items())  # type: ignore[attr-defined]

    def groups(self) -> list[tuple[str, list[forms.BoundField]]]:
        return [
            (title, [self[name] for name in names]) for title, names in GROUPS.items()
        ]

    def defaults(self) -> list[forms.BoundField]:
        return [self[DEFAULT_OF + name] for name in self.variable_names]

    def settings(self) -> dict[str, Any]:
        data = self.cleaned_data
        variables = {}
        for name in self.variable_names:
            default = data[DEFAULT_OF + name]
            if default:
                variables[name] = normalize_newlines(default)
        settings = {name: data[name] for name in versions.SETTINGS if name in data}
        # Left empty, these keep their values.
        for name in ("memory_tokens", "memory_position"):
            if settings[name] in (None, ""):
                del settings[name]
        settings["instructions"] = normalize_newlines(data["instructions"])
        settings["variables"] = variables
        settings["remember"] = normalize_newlines(data["remember"])
        if "remember" not in self.data:
            # A post without the field must not lift what the agent may never learn.
            del settings["remember"]
        return settings


class Difference(NamedTuple):
    label: str
    before: str
    after: str


def _in_words(name: str, value: Any) -> str:
    if name in ("instructions", "remember"):
        return normalize_newlines(value)
    if name == "extractor":
        return str(AgentVersion.Extractor(value).label)
    if name == "memory_position":
        return str(AgentVersion.MemoryPosition(value).label)
    if isinstance(value, bool):
        return "on" if value else "off"
    if value in (None, ""):
        return "default"
    return str(value)


def differences(older: AgentVersion, newer: AgentVersion) -> list[Difference]:
    """One for each setting that differs, and one for each variable."""
    before = versions.settings_of(older)
    changed = changed_settings(before, versions.settings_of(newer))
    changed.pop("variables", None)
    found = []
    for name, value in changed.items():
        label = str(AgentForm.base_fields[name].label)
        found.append(
            Difference(label, _in_words(name, before[name]), _in_words(name, value))
        )
    for name in changed_variables(older.variables, newer.variables):
        old = normalize_newlines(older.variables.get(name, ""))
        new = normalize_newlines(newer.variables.get(name, ""))
        found.append(Difference(f"Default of {name}", old, new))
    return found

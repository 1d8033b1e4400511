"""Restores an export's masking rules and retention limits.

A restore never weakens a setting, and never sets a limit that would delete data which
was here before it. It notes what it did and didn't apply.
"""

from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from memoryhub.accounts.models import Project
from memoryhub.text.masking import RULES
from memoryhub.transfer.archive.reading import checked_value
from memoryhub.transfer.archive.sections import PROJECT_SETTINGS

LIMITS = {
    "transcript_days": "transcripts",
    "memory_days": "memories",
    "audit_days": "the audit log",
}


def holds_data(project: Project) -> bool:
    return project.sessions.exists() or project.memories.exists()


def checked_settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = {
        name: checked_value(Project._meta.get_field(name), value)
        for name, value in given.items()
        if name in PROJECT_SETTINGS
    }
    if not set(settings.get("masking_rules", [])) <= set(RULES):
        raise ValidationError("There is no such masking rule.")
    return settings


@dataclass
class Policies:
    project: Project
    # Whether the project had conversations or memories before this restore began.
    held_data: bool
    notes: list[str]

    def limit(
        self, name: str, here: int | None, exported: int | None, of: str
    ) -> int | None:
        """The limit that holds after the restore. `of` says whose it is."""
        subject = f"Retention of {LIMITS[name]} for {of}"
        if exported == here:
            return here
        if not exported:
            self.notes.append(
                f"{subject} stays at {here} days. The export has no limit."
            )
            return here
        if here and exported > here:
            reason = f"it stays at {here} days"
        elif self.held_data:
            reason = (
                "it would delete data that was here before. Preview it under Privacy"
            )
        else:
            self.notes.append(f"{subject} is set to {exported} days, as in the export.")
            return exported
        self.notes.append(
            f"{subject}: the export's {exported} days are not applied, since {reason}."
        )
        return here

    def new_agents_limit(
        self, name: str, exported: int | None, agent: str
    ) -> int | None:
        """An agent's own limit overrides the project's, so it may not be the longer."""
        general = getattr(self.project, name)
        if exported and general and exported > general:
            self.notes.append(
                f"Retention of {LIMITS[name]} for the agent {agent}: the export's "
                f"{exported} days are not applied, since the project keeps {general}."
            )
            return None
        return exported

    def merged(self, exported: dict[str, Any]) -> dict[str, Any]:
        """The project's settings after the restore."""
        merged: dict[str, Any] = {
            name: self.limit(
                name, getattr(self.project, name), exported[name], "the project"
            )
            for name in LIMITS
            if name in exported
        }
        ours, theirs = self.project.masking_rules, exported.get("masking_rules", [])
        if ours:
            self.notes.append(
                "These masking rules stay on, and apply to the restored text: "
                f"{', '.join(ours)}."
            )
        if added := [rule for rule in theirs if rule not in ours]:
            self.notes.append(
                "These masking rules are turned on, as in the export, for what is "
                f"stored from now on: {', '.join(added)}."
            )
        merged["masking_rules"] = [rule for rule in RULES if rule in (*ours, *theirs)]
        return merged

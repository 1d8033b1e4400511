"""What a memory's fields may hold."""

import re
from datetime import date
from typing import Any

from memoryhub.accounts.models import Project
from memoryhub.agents.checks import VARIABLE_NAME
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.memories.models import Memory
from memoryhub.ownership import intake

CHOICES = {
    "read_mode": Memory.ReadMode.values,
    "access": Memory.Access.values,
    "status": Memory.Status.values,
}


def checked_fields(project: Project, fields: dict[str, Any]) -> dict[str, Any]:
    """Refuses values that a memory can't have, and returns the rest as stored."""
    for name in ("content", "description", "reason"):
        limits.check_size(fields.get(name, ""), limits.MEMORY_BYTES, field=name)
    limits.check_metadata(fields.get("metadata", {}))
    if fields.get("name") and not re.fullmatch(VARIABLE_NAME, fields["name"]):
        raise Invalid(
            "name starts with a letter and has at most 100 letters, digits, _, . or -.",
            field="name",
        )
    for name, allowed in CHOICES.items():
        if name in fields and fields[name] not in allowed:
            raise Invalid(f"{name} must be one of: {', '.join(allowed)}.", field=name)
    if not isinstance(fields.get("in_profile"), bool | None):
        raise Invalid("in_profile must be true, false or null.", field="in_profile")
    if fields.get("until") is not None:
        fields = fields | {"until": _checked_day(fields["until"])}
    tags = fields.get("tags", [])
    _check_tags(tags)
    if tags:
        fields = fields | {"tags": list(dict.fromkeys(tags))}
    # Saving masks too, but a memory is first compared with others by its stored text.
    return intake.masked(Memory, project.masking_rules, fields)


def _checked_day(given: Any) -> date:
    try:
        return date.fromisoformat(str(given))
    except ValueError as error:
        raise Invalid(
            "until must be a day such as 2025-03-15.", field="until"
        ) from error


def _check_tags(tags: list[str]) -> None:
    each_fits = all(0 < len(tag) <= limits.TAG_LENGTH for tag in tags)
    if len(tags) > limits.TAGS_PER_MEMORY or not each_fits:
        raise Invalid(
            f"The limit is {limits.TAGS_PER_MEMORY} tags "
            f"of 1 to {limits.TAG_LENGTH} characters.",
            field="tags",
        )


def require_content(name: str, content: str) -> None:
    if not name and not content.strip():
        raise Invalid(
            "content is empty. Only a variable, which has a name, may be empty.",
            field="content",
        )

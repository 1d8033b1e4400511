"""What an agent's name and settings may be."""

import re
from typing import Any

from memoryhub.agents import model_names
from memoryhub.agents.models import AgentVersion
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.stores.backends import check_backend_name

AGENT_NAME = r"\w([\w .-]{0,98}[\w.-])?"
VARIABLE_NAME = r"[^\W\d][\w.-]{0,99}"
RANGES = {
    "temperature": (0, 2),
    "recall_limit": (0, 100),
    "memory_tokens": (0, 1_000_000),
    "context_tokens": (1, 10_000_000),
    "max_messages": (1, 10_000),
    "max_tokens": (1, 10_000_000),
    "history_ttl": (1, 10**10),
}
DAY = 86_400


def check_agent_name(name: str) -> None:
    if not re.fullmatch(AGENT_NAME, name):
        raise Invalid(
            "An agent's name is 1 to 100 letters, digits, spaces, dots or hyphens.",
            field="name",
        )


def check_settings(values: dict[str, Any]) -> None:
    """Refuses values that a version can't have. Settings that are left out pass."""
    for name, (least, most) in RANGES.items():
        value = values.get(name)
        if value is not None and not least <= value <= most:
            raise Invalid(f"{name} must be between {least:,} and {most:,}.", field=name)
    positions = AgentVersion.MemoryPosition.values
    if values.get("memory_position", positions[0]) not in positions:
        raise Invalid(
            f"memory_position must be one of: {', '.join(positions)}.",
            field="memory_position",
        )
    check_backend_name(values.get("backend", ""))
    limits.check_size(
        values.get("instructions", ""), limits.MESSAGE_BYTES, field="instructions"
    )
    limits.check_size(
        values.get("remember", ""), limits.REMEMBER_BYTES, field="remember"
    )
    variables = limits.check_metadata(values.get("variables", {}), field="variables")
    for name, default in variables.items():
        if not re.fullmatch(VARIABLE_NAME, name) or not isinstance(default, str):
            raise Invalid(
                "variables maps names such as first_name to their default text.",
                field="variables",
            )
        limits.check_size(default, limits.MEMORY_BYTES, field="variables")


def check_model(project_pk: int, name: str) -> None:
    reason = model_names.why_unusable(project_pk, name)
    if reason:
        raise Invalid(reason, field="model", code=model_names.NOT_CONNECTED)


def ttl_warning(ttl: int | None) -> str:
    """A warning if the lifetime was probably given in milliseconds, or else ""."""
    if ttl is None or ttl < 60_000 or ttl % 1000 != 0:
        return ""
    # An hour in milliseconds is already 41 days in seconds, but whole days up to a year
    # are taken as meant.
    if ttl % DAY == 0 and ttl <= 366 * DAY:
        return ""
    return (
        f"history_ttl is in seconds, so {ttl} is {ttl / DAY:.1f} days. "
        f"If you meant milliseconds, set it to {ttl // 1000}."
    )

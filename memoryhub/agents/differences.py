"""Compares settings, ignoring line endings and empty defaults, which have no effect."""

from typing import Any

from django.utils.text import normalize_newlines


def _in_effect(value: Any) -> Any:
    if isinstance(value, str):
        return normalize_newlines(value)
    if isinstance(value, dict):
        return {name: _in_effect(text) for name, text in value.items() if text != ""}
    return value


def changed_settings(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The settings in `after` that differ from those in `before`."""
    return {
        name: value
        for name, value in after.items()
        if _in_effect(value) != _in_effect(before[name])
    }


def changed_variables(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The names whose default was added, changed or removed."""
    old = _in_effect(before)
    new = _in_effect(after)
    return sorted(name for name in old | new if old.get(name) != new.get(name))

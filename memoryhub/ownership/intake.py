"""The one way in for stored text: a project's masking rules are applied here.

Every write of an owned record passes through this module, so a door needs to do
nothing. One that needs the masked text sooner, or wants the work done before it takes
a lock, may admit a row early.
"""

from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from typing import Any

from django.db.models import Model

from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.shapes import Shape
from memoryhub.text import masking
from memoryhub.text.images import is_flat


def rewrite_for(ownership: Ownership, rules: Iterable[str]) -> masking.Rewrite:
    return masking.by_rules(
        [rule for rule in rules if rule not in ownership.spared_rules]
    )


def fitted(model: type[Model], name: str, value: Any) -> Any:
    """Cuts a rewritten string to its column, since a label may be the longer."""
    longest = getattr(model._meta.get_field(name), "max_length", None)
    if longest and isinstance(value, str):
        return value[:longest]
    return value


def rewrite_fields(
    model: type[Model],
    shapes: Mapping[str, Shape],
    values: Mapping[str, Any],
    rewrite: masking.Rewrite,
) -> dict[str, Any]:
    """Those of the values that the rewrite changes, as they become."""
    changes = {}
    for name, value in values.items():
        if name in shapes and value and isinstance(value, str | list | dict):
            rewritten = shapes[name](value, rewrite)
            if rewritten != value:
                changes[name] = fitted(model, name, rewritten)
    return changes


def masked(
    model: Any, rules: Collection[str], values: Mapping[str, Any]
) -> dict[str, Any]:
    """The values, by field name, as this model stores them under these rules."""
    if not rules:
        return dict(values)
    rewrite = rewrite_for(model.ownership, rules)
    return {**values, **rewrite_fields(model, model.ownership.text, values, rewrite)}


def _snapshot(value: Any) -> Any:
    """A copy that shows later whether the value was changed in place."""
    if isinstance(value, dict) and is_flat(value):
        return value.copy()
    return deepcopy(value)


def admit(
    row: Any,
    names: Collection[str] | None = None,
    *,
    rules: Collection[str] | None = None,
) -> None:
    """Masks the row's text in place, unless that has been done already.

    `names` limits it to some fields. `rules` are the project's, for a row that isn't
    yet linked to its project.
    """
    loaded = vars(row)
    admitted = loaded.setdefault("_admitted", {})
    values = {}
    for name in row.ownership.text:
        value = loaded.get(name)
        if value and value != admitted.get(name) and (names is None or name in names):
            values[name] = value
    if not values or row.is_unmasked:
        return
    if rules is None:
        rules = row.masking_rules()
    if rules:
        values = masked(type(row), rules, values)
        loaded.update(values)
    for name, value in values.items():
        admitted[name] = _snapshot(value)

"""Checks a request's body or query string against its declared fields."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from typing import Any

from rest_framework import serializers
from rest_framework.settings import api_settings

from memoryhub.core.errors import Invalid

Json = dict[str, Any]
# So much of an unknown name is quoted back.
QUOTED_LENGTH = 100


class Shape(serializers.Serializer):
    """Describes a body or a query string."""

    # A shape's docstring, or else this one, is shown in the OpenAPI document.
    # One instance serves every request, so a shape or a field may keep no state.

    # The body that /api/docs fills in. It must work on a fresh install.
    example: Json | None = None

    @classmethod
    def fitting(cls, body: Json) -> type["Shape"]:
        """The shape to check this body by, for a route that takes more than one."""
        return cls

    def to_internal_value(self, data: Mapping[str, Any]) -> Json:
        """Unlike DRF's own, refuses unknown names and stops at the first fault."""
        values = {}
        for name, value in data.items():
            if name not in self.fields:
                raise self._unknown(name)
            values[name] = self._checked(name, value)
        for name, field in self.fields.items():
            if field.required and name not in values:
                raise Invalid(f"{name} is required.", field=name)
        return values

    def _checked(self, name: str, value: Any) -> Any:
        own_check = getattr(self, f"validate_{name}", None)
        try:
            value = self.fields[name].run_validation(value)
            if own_check:
                value = own_check(value)
        except serializers.ValidationError as error:
            raise serializers.ValidationError({name: error.detail}) from error
        return value

    def _unknown(self, name: str) -> Invalid:
        name = name[:QUOTED_LENGTH]
        known = list(self.fields)
        close = get_close_matches(name, known, 1)
        if close:
            hint = f"Did you mean {close[0]}?"
        else:
            hint = f"Known: {', '.join(known) or 'none'}."
        message = f"Unknown {self.context['noun']} {name}. {hint}"
        return Invalid(message, field=name, code="unknown_field")


@cache
def _instance(shape: type[Shape], noun: str) -> Shape:
    """Shared, because DRF copies every field for each new instance."""
    return shape(context={"noun": noun})


def read_body(shape: type[Shape], body: Json, *, null_is_absent: bool = True) -> Json:
    """Returns the body's checked values. Fields that weren't given are left out."""
    serializer = _instance(shape, "field")
    given = dict(body)
    if null_is_absent:
        for name, field in serializer.fields.items():
            if given.get(name) is None and not field.allow_null:
                given.pop(name, None)
    return _validated(serializer, given)


def read_query(shape: type[Shape], query: Mapping[str, list[str]]) -> Json:
    """Returns the query's checked values. A list may repeat, or hold commas."""
    serializer = _instance(shape, "filter")
    given: Json = {}
    for name, values in query.items():
        if isinstance(serializer.fields.get(name), serializers.ListField):
            given[name] = [item for value in values for item in value.split(",")]
        elif len(values) > 1:
            raise Invalid(f"{name} is given more than once.", field=name)
        else:
            given[name] = values[0]
    return _validated(serializer, given)


def _validated(serializer: Shape, given: Json) -> Json:
    try:
        return serializer.run_validation(given)
    except serializers.ValidationError as error:
        name, detail = next(iter(serializers.as_serializer_error(error).items()))
        message = _first_message(detail)
        if name == api_settings.NON_FIELD_ERRORS_KEY:
            raise Invalid(message) from error
        raise Invalid(f"{name}: {message}", field=name) from error


def _first_message(detail: Any) -> str:
    """DRF nests its messages in lists, and in dicts by field or by position."""
    if isinstance(detail, dict):
        return _first_message(list(detail.values()))
    if isinstance(detail, list):
        return _first_message(detail[0])
    return str(detail)

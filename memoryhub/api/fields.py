"""Request fields that take text as it is, and a shape that refuses unknown ones."""

import math
from collections.abc import Mapping
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from memoryhub.conversations.incoming import parse_time
from memoryhub.core import limits
from memoryhub.core.errors import Invalid


class Optional:
    """Fields are optional unless they say otherwise."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})


class Text(Optional, serializers.CharField):
    default_error_messages = {"invalid": "Must be a string."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"trim_whitespace": False, "allow_blank": True, **options})
        # Text was repaired as it was read, and these two check every character.
        self.validators = self.validators[:-2]

    def to_internal_value(self, data: Any) -> str:
        return data if isinstance(data, str) else self.fail("invalid")


class Flag(Optional, serializers.BooleanField):
    pass


class Count(Optional, serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 1, "max_value": 2**31 - 1, **options})


class Number(Optional, serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if math.isnan(value):
            self.fail("invalid")
        return value


class Choice(Optional, serializers.ChoiceField):
    def __init__(self, choices: Any, **options: Any) -> None:
        message = f"Must be one of: {', '.join(choices)}."
        super().__init__(
            choices=choices, error_messages={"invalid_choice": message}, **options
        )


class Items(Optional, serializers.ListField):
    pass


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": limits.ID_LENGTH})
class UserId(Optional, serializers.Field):
    def to_internal_value(self, data: Any) -> str:
        return limits.check_id(data, field=self.field_name or "")


class SessionId(UserId):
    def to_internal_value(self, data: Any) -> str:
        return limits.check_session_id(data, field=self.field_name or "")


@extend_schema_field({"type": "string", "format": "date-time"})
class Moment(Optional, serializers.Field):
    def to_internal_value(self, data: Any) -> datetime:
        return parse_time(data, field=self.field_name or "")


class Anything(Optional, serializers.Field):
    """Checked by the function that it is passed to."""

    def to_internal_value(self, data: Any) -> Any:
        return data


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(Anything):
    pass


MESSAGE_SCHEMA = {
    "type": "object",
    "description": "An OpenAI chat message. Other keys are kept.",
    "required": ["role"],
    "properties": {
        "role": {
            "type": "string",
            "enum": ["system", "developer", "user", "assistant", "tool"],
        },
        "content": {
            "nullable": True,
            "description": "A string, a list of parts, or null",
            "example": "Hello",
        },
        "created_at": {"type": "string", "format": "date-time"},
        "metadata": {"type": "object"},
    },
}


@extend_schema_field(
    {"type": "array", "items": MESSAGE_SCHEMA, "maxItems": limits.MESSAGES_PER_REQUEST}
)
class Messages(Anything):
    pass


def agent_name() -> Text:
    return Text(allow_blank=False, max_length=100)


class Shape(serializers.Serializer):
    """Describes a body or a query string."""

    # The body that /api/docs fills in. It must work on a fresh install.
    example: dict[str, Any] | None = None

    @classmethod
    def read(
        cls, given: Mapping[str, Any], *, what: str, null_is_absent: bool = True
    ) -> dict[str, Any]:
        if "_bound" not in vars(cls):
            # Fields keep no state here, so one copy serves every request.
            cls._bound = dict(cls().fields)
        values = {}
        for name, value in given.items():
            if (field := cls._bound.get(name)) is None:
                raise _unknown(name, list(cls._bound), what)
            if value is not None or field.allow_null or not null_is_absent:
                try:
                    values[name] = field.run_validation(value)
                except serializers.ValidationError as error:
                    raise Invalid(
                        f"{name}: {_first(error.detail)}", field=name
                    ) from error
        for name, field in cls._bound.items():
            if field.required and name not in values:
                raise Invalid(f"{name} is required.", field=name)
        return values

    _bound: dict[str, serializers.Field]


class Paged(Shape):
    cursor = Text(help_text="From `next`")
    limit = Count(max_value=1000, help_text="100 unless given")


def _first(detail: Any) -> str:
    while not isinstance(detail, str):
        detail = next(iter(detail.values() if isinstance(detail, dict) else detail))
    return detail


def _unknown(name: str, known: list[str], what: str) -> Invalid:
    close = get_close_matches(name[:100], known, 1)
    hint = (
        f"Did you mean {close[0]}?"
        if close
        else f"Known: {', '.join(known) or 'none'}."
    )
    return Invalid(
        f"Unknown {what} {name[:100]}. {hint}", field=name[:100], code="unknown_field"
    )

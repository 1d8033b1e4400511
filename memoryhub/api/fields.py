"""The fields that requests are described with. Text is taken as it is."""

import math
from datetime import datetime
from typing import Any

from django.core.validators import ProhibitNullCharactersValidator
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from memoryhub.api.bodies import parse_object
from memoryhub.api.shape import Shape
from memoryhub.conversations.incoming import parse_time
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.recall.filters import check_metadata

# These look at every character, for what was repaired as the request was read.
NEEDLESS_CHECKS = (
    ProhibitNullCharactersValidator,
    ProhibitSurrogateCharactersValidator,
)


class OptionalByDefault:
    """Makes a field optional unless it is given `required=True`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"required": False, **options})


class Text(OptionalByDefault, serializers.CharField):
    default_error_messages = {"invalid": "Must be a string."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"trim_whitespace": False, "allow_blank": True, **options})
        self.validators = [
            check for check in self.validators if not isinstance(check, NEEDLESS_CHECKS)
        ]

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        return data


class Flag(OptionalByDefault, serializers.BooleanField):
    pass


class Count(OptionalByDefault, serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 1, "max_value": 2**31 - 1, **options})


class Number(OptionalByDefault, serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if math.isnan(value):
            self.fail("invalid")
        return value


class Choice(OptionalByDefault, serializers.ChoiceField):
    def __init__(self, choices: Any, **options: Any) -> None:
        message = f"Must be one of: {', '.join(choices)}."
        super().__init__(
            choices=choices, error_messages={"invalid_choice": message}, **options
        )


class Items(OptionalByDefault, serializers.ListField):
    pass


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": limits.ID_LENGTH})
class UserId(OptionalByDefault, serializers.Field):
    def to_internal_value(self, data: Any) -> str:
        return limits.check_id(data, field=self.field_name or "")


class SessionId(UserId):
    def to_internal_value(self, data: Any) -> str:
        return limits.check_session_id(data, field=self.field_name or "")


@extend_schema_field({"type": "string", "format": "date-time"})
class Moment(OptionalByDefault, serializers.Field):
    def to_internal_value(self, data: Any) -> datetime:
        return parse_time(data, field=self.field_name or "")


class Day(OptionalByDefault, serializers.DateField):
    default_error_messages = {"invalid": "Must be a day such as 2025-03-15."}


class Anything(OptionalByDefault, serializers.Field):
    """Checked by the function that it is passed to."""

    def to_internal_value(self, data: Any) -> Any:
        return data


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(Anything):
    pass


class Metadata(JsonObject):
    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return limits.check_metadata(data)


def session_metadata() -> Metadata:
    return Metadata(help_text="Replaces the session's metadata")


class MetadataFilter(Text):
    """A JSON object in a query string."""

    def __init__(self) -> None:
        super().__init__(
            allow_blank=False,
            help_text="A JSON object. Each of its keys must have exactly that value",
        )

    def run_validation(self, data: Any = None) -> Any:
        encoded = super().run_validation(data)
        try:
            wanted = parse_object(encoded.encode())
        except Invalid:
            # Refused below, as all else that is no filter.
            wanted = {}
        check_metadata(wanted)
        return wanted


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


class Paged(Shape):
    cursor = Text(help_text="From `next`")
    limit = Count(max_value=1000, help_text="100 unless given")

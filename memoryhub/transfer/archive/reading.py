"""Reads an export's header and sections, and checks each value against its field."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import NoneType
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from memoryhub.conversations.models import Context, Message, Session
from memoryhub.core.errors import Invalid
from memoryhub.core.inserting import new_row
from memoryhub.transfer.archive.sections import FORMAT, VERSION, Section, sections
from memoryhub.transfer.sources.files import TextFile
from memoryhub.transfer.sources.json_stream import BrokenJson, JsonStream

Json = dict[str, Any]
# Each record with the line that it starts on.
Items = Iterator[tuple[int, Any]]
HEADER = ("format", "version", "exported_at", "project", "user_id", "settings")
# These are made and stored without Django's help, for speed.
NUMEROUS = (Session, Message)


def archive_header(file: TextFile) -> Json | None:
    """None if the file isn't one of our exports."""
    header: Json = {}
    section_names = {section.name for section in sections()}
    with file.open() as text:
        stream = JsonStream(text)
        try:
            for key in stream.keys():  # noqa: SIM118 - not a dict
                if key in (*HEADER, "left_out"):
                    header[key] = stream.value()
                elif key in section_names and not header.keys() >= set(HEADER):
                    # A tool has sorted the keys, so the header is further on.
                    stream.skip()
                else:
                    break
        except BrokenJson:
            if header.get("format") == FORMAT:
                raise
    if header.get("format") != FORMAT:
        return None
    if header.get("version") != VERSION:
        raise Invalid(
            "This export is from a newer MemoryHub, or is damaged. "
            f"This one reads version {VERSION}."
        )
    return header


def sections_in_order(
    file: TextFile, present: Sequence[Section]
) -> Iterator[tuple[Section, Items]]:
    """The file's sections in our order, of those that may be `present`.

    A file in another order takes more passes, and so does one that lacks any of them.
    """
    waiting = list(present)
    while waiting:
        with file.open() as text:
            stream, seen = JsonStream(text), set()
            for key in stream.keys():  # noqa: SIM118 - not a dict
                seen.add(key)
                if waiting and key == waiting[0].name:
                    yield waiting.pop(0), stream.items()
                else:
                    stream.skip()
        waiting = [section for section in waiting if section.name in seen]


def _json_types(field: Any) -> tuple[type, ...]:
    if field is Context._meta.get_field("left_out"):
        return (list, NoneType)
    if field.null:
        return (dict, NoneType)
    return (type(field.get_default()),)


def _checker(field: Any) -> Callable[[Any], Any]:
    """What a value must be is worked out once, and not for each of a million."""
    json_types = _json_types(field) if isinstance(field, models.JSONField) else None
    choices = ("", *dict(field.choices)) if field.choices else None
    has_validators = bool(field.validators)

    def checked(given: Any) -> Any:
        value = field.to_python(given)
        if json_types:
            fits = isinstance(value, json_types)
        elif value is None:
            fits = field.null
        else:
            if has_validators:
                field.run_validators(value)
            fits = not choices or value in choices
        if not fits:
            raise ValidationError("It has no value that this field allows.")
        return value

    return checked


def checked_value(field: Any, given: Any) -> Any:
    return _checker(field)(given)


@cache
def _checkers(section: Section) -> list[tuple[str, str, Callable[[Any], Any]]]:
    return [
        (field.name, section.label(field), _checker(field))
        for field in section.fields
        if not field.is_relation
    ]


def unsaved_row(section: Section, record: Json) -> Any:
    """A row with the record's own values. Its references are the caller's to fill."""
    values = {
        name: checked(record[label])
        for name, label, checked in _checkers(section)
        if label in record
    }
    if section.model in NUMEROUS:
        return new_row(section.model, **values)
    return section.model(**values)

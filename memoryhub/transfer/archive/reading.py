"""Reads an export's header and sections, and checks each value against its field."""

from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from memoryhub.conversations.models import Context
from memoryhub.core.errors import Invalid
from memoryhub.transfer.archive.sections import FORMAT, VERSION, Section, sections
from memoryhub.transfer.sources.files import TextFile
from memoryhub.transfer.sources.json_stream import BrokenJson, JsonStream

Json = dict[str, Any]
# Each record with the line that it starts on.
Items = Iterator[tuple[int, Any]]
HEADER = ("format", "version", "exported_at", "project", "user_id", "settings")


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


def sections_in_order(file: TextFile) -> Iterator[tuple[Section, Items]]:
    """The file's sections in our order. A file in another order takes more passes."""
    waiting = list(sections())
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


def checked_value(field: Any, given: Any) -> Any:
    value = field.to_python(given)
    if field is Context._meta.get_field("left_out"):
        fits = isinstance(value, list | None)
    elif isinstance(field, models.JSONField) and field.null:
        fits = isinstance(value, dict | None)
    elif isinstance(field, models.JSONField):
        fits = isinstance(value, type(field.get_default()))
    elif value is None:
        fits = field.null
    else:
        field.run_validators(value)
        fits = not field.choices or value in ("", *dict(field.choices))
    if not fits:
        raise ValidationError("It has no value that this field allows.")
    return value


def unsaved_row(section: Section, record: Json) -> Any:
    """A row with the record's own values. Its references are the caller's to fill."""
    values = {
        field.name: checked_value(field, record[section.label(field)])
        for field in section.fields
        if not field.is_relation and section.label(field) in record
    }
    return section.model(**values)

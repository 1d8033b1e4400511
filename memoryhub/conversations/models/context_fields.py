"""The fields by which a recorded prompt is stored small and read back whole.

A text that is still in its message or memory is stored as a reference to it. Every
`SELECT` of the field follows the reference, so readers never meet one. A filter sees
only what is stored. `contexts.copy_out_refs` and `copy_out_messages` replace the
references to a text before it changes.
"""

import re
from string import ascii_uppercase
from typing import Any

from django.db import models
from django.db.models.expressions import Col

DELETED = "[deleted]"
MESSAGE_TEXT = {
    "sqlite": "json_extract(original.body, '$.content')",
    "postgresql": "original.body ->> 'content'",
}
ITEM_TEXT = """
    CASE WHEN {item}.quoted_from IS NULL OR {item}.content <> '' THEN {item}.content
    ELSE coalesce(substr(
        CASE {item}.kind WHEN 'message' THEN (
            SELECT {message_text} FROM conversations_message original
            WHERE original.public_id = {item}.ref
        ) ELSE (
            SELECT original.content FROM memories_memory original
            WHERE original.public_id = {item}.ref
        ) END,
        {item}.quoted_from + 1, {item}.quoted_length
    ), '{deleted}') END
"""
# A pair: the window as stored, and [seq, text] for each message that it refers to.
WINDOW_WITH_TEXTS = {
    "sqlite": """
        json_array(json({context}."window"), json((
            SELECT json_group_array(json_array(original.seq, {message_text}))
            FROM conversations_message original
            WHERE original.session_id = {context}.session_id AND original.seq IN (
                SELECT json_extract(value, '$[0]') FROM json_each({context}."window")
                WHERE json_type(value, '$[1]') = 'text'
            )
        )))
    """,
    "postgresql": """
        jsonb_build_array({context}."window", (
            SELECT jsonb_agg(jsonb_build_array(original.seq, {message_text}))
            FROM conversations_message original
            WHERE original.session_id = {context}.session_id
            AND original.seq = ANY(ARRAY(
                SELECT (value ->> 0)::integer
                FROM jsonb_array_elements({context}."window")
                WHERE jsonb_typeof(value -> 1) = 'string'
            ))
        ))
    """,
}
# Each is stored as the letter at its place, so a new one goes at the end.
SIGNAL_NAMES = """
    similarity coverage keyword nearby complete session vector around theme answer
    repeat speaker date time statement names novelty feedback name exact topic
""".split()
LETTER_OF_SIGNAL = dict(zip(SIGNAL_NAMES, ascii_uppercase, strict=False))
SIGNAL_OF_LETTER = {letter: name for name, letter in LETTER_OF_SIGNAL.items()}
PACKED_SIGNAL = re.compile(r"([A-Z])(-?\d+)")


def item_text_sql(item_table: str, vendor: str) -> str:
    return ITEM_TEXT.format(
        item=item_table, message_text=MESSAGE_TEXT[vendor], deleted=DELETED
    )


class _ItemTextColumn(Col):
    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        table = compiler.quote_name_unless_alias(self.alias)
        return item_text_sql(table, compiler.connection.vendor), params


class ItemTextField(models.TextField):
    """If it is stored empty, `quoted_from` and `quoted_length` may say where it is."""

    def get_col(self, alias: str, output_field: Any = None) -> Col:
        return _ItemTextColumn(alias, self, output_field)


def window_reference(seq: int, message: dict[str, Any]) -> list[Any]:
    """The entry for a message whose content is that of the session's at `seq`."""
    others = {key: message[key] for key in message if key not in ("role", "content")}
    if others:
        return [seq, message["role"], others]
    return [seq, message["role"]]


def _whole_window(selected: Any, expression: Any, connection: Any) -> Any:
    stored, texts = selected
    # An outer join found no context.
    if stored is None:
        return None
    text_by_seq = dict(texts or [])
    window = []
    for seq, message, *others in stored:
        if isinstance(message, str):
            message = {"role": message, "content": text_by_seq.get(seq, DELETED)}
            message.update(*others)
        window.append([seq, message])
    return window


class _WindowColumn(Col):
    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        vendor = compiler.connection.vendor
        table = compiler.quote_name_unless_alias(self.alias)
        sql = WINDOW_WITH_TEXTS[vendor].format(
            context=table, message_text=MESSAGE_TEXT[vendor]
        )
        return sql, params

    def get_db_converters(self, connection: Any) -> Any:
        return [*super().get_db_converters(connection), _whole_window]


class WindowField(models.JSONField):
    """A list of [seq, message]. Any entry may be stored as a `window_reference`."""

    def get_col(self, alias: str, output_field: Any = None) -> Col:
        return _WindowColumn(alias, self, output_field)


def _packed(signals: dict[str, Any]) -> str | None:
    """None if packing would lose anything."""
    pieces = []
    for name, value in signals.items():
        if name not in LETTER_OF_SIGNAL or not isinstance(value, float):
            return None
        if not abs(value) < 1e9 or round(value * 1000) / 1000 != value:
            return None
        pieces.append(f"{LETTER_OF_SIGNAL[name]}{round(value * 1000)}")
    return "".join(pieces)


class SignalsField(models.JSONField):
    """Stores {"similarity": 0.43, "coverage": 1.0} as "A430B1000"."""

    def get_prep_value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return _packed(value) or value
        return value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        stored = super().from_db_value(value, expression, connection)
        if not isinstance(stored, str):
            return stored
        return {
            SIGNAL_OF_LETTER[letter]: int(thousandths) / 1000
            for letter, thousandths in PACKED_SIGNAL.findall(stored)
        }

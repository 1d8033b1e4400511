"""The fields by which a recorded prompt is stored small and read back whole.

A text that is still in its message is stored as a reference to it. Every `SELECT` of
the field follows the reference, so readers never meet one. A filter sees only what is
stored. `contexts.copy_out_messages` replaces the references before a message changes.
"""

from base64 import b64decode, b64encode
from typing import Any

from django.db import models
from django.db.models.expressions import Col

from memoryhub.conversations.models.deflating import deflate, inflate

DELETED = "[deleted]"
MESSAGE_TEXT = {
    "sqlite": "json_extract(original.body, '$.content')",
    "postgresql": "original.body ->> 'content'",
}
QUERY_TEXT = """
    CASE WHEN {context}.query_is_question AND {context}.query = '' THEN coalesce((
        SELECT {message_text} FROM conversations_message original
        WHERE original.session_id = {context}.session_id
        AND original.seq = {context}.question_seq
    ), '{deleted}') ELSE {context}.query END
"""
# A pair: the window as stored, and [seq, role, text] of each message that it refers to.
WINDOW_WITH_TEXTS = {
    "sqlite": """
        json_array(json({context}."window"), json((
            SELECT json_group_array(
                json_array(original.seq, original.role, {message_text})
            )
            FROM conversations_message original
            WHERE original.session_id = {context}.session_id AND original.seq IN (
                SELECT coalesce(atom, json_extract(value, '$[0]'))
                FROM json_each({context}."window")
                WHERE type = 'integer' OR json_type(value, '$[1]') = 'text'
            )
        )))
    """,
    "postgresql": """
        jsonb_build_array({context}."window", (
            SELECT jsonb_agg(
                jsonb_build_array(original.seq, original.role, {message_text})
            )
            FROM conversations_message original
            WHERE original.session_id = {context}.session_id
            AND original.seq = ANY(ARRAY(
                SELECT coalesce(value -> 0, value)::integer
                FROM jsonb_array_elements({context}."window")
                WHERE jsonb_typeof(value) = 'number'
                OR jsonb_typeof(value -> 1) = 'string'
            ))
        ))
    """,
}


class _QueryColumn(Col):
    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        sql = QUERY_TEXT.format(
            context=compiler.quote_name_unless_alias(self.alias),
            message_text=MESSAGE_TEXT[compiler.connection.vendor],
            deleted=DELETED,
        )
        return sql, params


class QueryField(models.TextField):
    """If it is stored empty, `query_is_question` may say where it is."""

    def get_col(self, alias: str, output_field: Any = None) -> Col:
        return _QueryColumn(alias, self, output_field)


def window_reference(seq: int, message: dict[str, Any], stored_role: str) -> Any:
    """The entry for a message whose content is that of the session's at `seq`."""
    others = {key: message[key] for key in message if key not in ("role", "content")}
    if others:
        return [seq, message["role"], others]
    if message["role"] != stored_role:
        return [seq, message["role"]]
    return seq


def _whole_window(selected: Any, expression: Any, connection: Any) -> Any:
    stored, originals = selected
    # An outer join found no context.
    if stored is None:
        return None
    role_by_seq = {seq: role for seq, role, _ in originals or []}
    text_by_seq = {seq: text for seq, _, text in originals or []}
    window = []
    for entry in stored:
        if isinstance(entry, int):
            entry = [entry, role_by_seq.get(entry, "user")]
        seq, message, *others = entry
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


class DeflatedField(models.JSONField):
    """A list or an object, stored as a string of base64. Older rows hold it plain.

    It isn't for users' words, which a search of the files should be able to find.
    """

    def get_prep_value(self, value: Any) -> Any:
        # A damaged export may hold a string. Stored plain, it couldn't be read again.
        if isinstance(value, str) or (value and isinstance(value, list | dict)):
            return b64encode(deflate(value)).decode()
        return value

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        stored = super().from_db_value(value, expression, connection)
        if isinstance(stored, str):
            return inflate(b64decode(stored))
        return stored


# Migration 0017 names these, for a table that is gone.
ItemTextField = models.TextField
SignalsField = models.JSONField

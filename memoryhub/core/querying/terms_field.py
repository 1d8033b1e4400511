"""A column of search terms, which Python sees as `text.terms.encode_terms` gives them.

SQLite stores that text, since FTS5 reads it. PostgreSQL stores an array of integers,
which takes less than half the room.
"""

import struct
from typing import Any

from django.db import models

# In PostgreSQL's binary form of an array, a header comes first, and then each code
# after its length.
HEADER_BYTES = 20
CODE_LENGTH = "00000004"


def integers_of(encoded: str) -> tuple[int, ...]:
    packed = bytes.fromhex(encoded)
    return struct.unpack(f">{len(packed) // 4}i", packed)


def holds_phrase(column: str, phrase: str, vendor: str) -> tuple[str, list[Any]]:
    """SQL that tests, without an index, for these codes side by side."""
    if vendor != "postgresql":
        return f"{column} LIKE %s", [f"%{phrase}%"]
    codes = integers_of(phrase)
    if not codes:
        return "true", []
    has_first = f"%s = ANY({column})"
    if len(codes) == 1:
        return has_first, [codes[0]]
    in_binary = bytes.fromhex("".join(CODE_LENGTH + code for code in phrase.split()))
    has_all = f"position(%s IN array_send({column})) > 0"
    return f"({has_first} AND {has_all})", [codes[0], in_binary]


class TermsField(models.Field):
    def db_type(self, connection: Any) -> str:
        return "integer[]" if connection.vendor == "postgresql" else "text"

    def select_format(self, compiler: Any, sql: str, params: Any) -> Any:
        if compiler.connection.vendor == "postgresql":
            sql = f"array_send({sql})"
        return sql, params

    def get_db_converters(self, connection: Any) -> Any:
        return [_from_binary] if connection.vendor == "postgresql" else []

    def get_db_prep_value(
        self, value: Any, connection: Any, prepared: bool = False
    ) -> Any:
        if connection.vendor != "postgresql":
            return value
        codes = integers_of(value)
        # One format call is several times faster than psycopg's own lists.
        return "{" + ",".join(["%d"] * len(codes)) % codes + "}"


def _from_binary(value: bytes | None, expression: Any, connection: Any) -> str | None:
    if value is None:
        return None
    codes = memoryview(value)[HEADER_BYTES:].cast("I")[1::2]
    return codes.tobytes().hex(" ", 4)


@TermsField.register_lookup
class HoldsPhrase(models.Lookup):
    lookup_name = "contains"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        column, _ = self.process_lhs(compiler, connection)
        return holds_phrase(column, self.rhs, connection.vendor)

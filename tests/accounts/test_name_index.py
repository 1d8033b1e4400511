"""The indexes of names leave out nobody whom a search means, and keep nothing."""

import random
import re

import pytest
from django.db import connection

from memoryhub.accounts.models import EndUser
from memoryhub.accounts.name_index import LETTER_PAIRS, may_spell
from memoryhub.text.spellings import any_spelling, plain_form, plain_letters

PIECES = [*"abSséÉßæǼİıøĳ '’-%_\"иЙёςΣ山ﾀﾞ민\u0301\u05b8", "ss", "ae", "42", "ann"]


def _candidates(text):
    return set(EndUser.objects.filter(pk__in=may_spell([text])))


def _add(project, names):
    return EndUser.objects.bulk_create(
        EndUser(project=project, external_id=str(number), name=name)
        for number, name in enumerate(names)
    )


def test_everyone_whom_a_pattern_finds_is_a_candidate(project):
    chance = random.Random(1)
    names = ["".join(chance.choices(PIECES, k=6)) for _ in range(30)]
    users = _add(project, names + [plain_form(name) for name in names])
    for _ in range(150):
        start = chance.randrange(5)
        part = chance.choice(names)[start : start + chance.randint(1, 4)]
        text = chance.choice([part, part.swapcase(), plain_form(part)])
        if may_spell([text]) is not None:
            pattern = re.compile(any_spelling(text))
            meant = {user for user in users if pattern.search(user.name)}
            assert meant <= _candidates(text), text


def test_the_database_gives_each_letter_its_plain_form(project):
    letters = "".join(letter for letter, plain in plain_letters().items() if plain)
    names = [letters[start : start + 150] for start in range(0, len(letters), 150)]
    for user in _add(project, names):
        assert user in _candidates(plain_form(user.name))


@pytest.mark.parametrize("text", ["zoe", "zo", "ольга", "山田", "田"])
def test_others_beyond_ascii_are_no_candidates(project, text):
    meant, _ = _add(project, ["Zoë Ольга 山田", "José Ирина 王芳"])

    assert _candidates(text) == {meant}


def test_the_index_follows_a_change_of_name(project):
    (user,) = _add(project, ["Ольга"])
    EndUser.objects.update(name="Ирина")

    assert (_candidates("ольга"), _candidates("ирина")) == (set(), {user})


@pytest.mark.sqlite
def test_an_erasure_leaves_no_letters_in_the_index(api):
    def blocks():
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT block FROM {LETTER_PAIRS}_data "
                f"UNION ALL SELECT CAST(c0 AS BLOB) FROM {LETTER_PAIRS}_content"
            )
            return b"".join(block for (block,) in cursor.fetchall()).lower()

    letter = "山".encode().hex().encode()
    api.post("users", user_id="ann", name="山")
    assert letter in blocks()

    api.post("erasures", user_id="ann", wait=True)
    assert letter not in blocks()

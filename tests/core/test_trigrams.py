"""The indexes over parts of words find just what a scan would, and keep nothing."""

import random

import pytest
from django.db import connection

from memoryhub.accounts.users import users_like
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.core.querying.trigrams import MEMORY_TEXT, USER_TEXT
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import containing

PIECES = ["ab", "C", "é", "İ", "ß", " ", "%", "_", '"', "-", "42", "дом", "\\", "山田"]


def test_a_part_of_a_memory_is_found_as_by_a_scan(api):
    chance = random.Random(1)
    texts = ["x" + "".join(chance.choices(PIECES, k=12)) for _ in range(15)]
    for text in texts:
        api.remember(text)
    for _ in range(80):
        start = chance.randrange(8)
        part = chance.choice(texts)[start : start + chance.randint(1, 9)].swapcase()
        found = Narrowed(Memory.objects.all(), [containing(part)]).all()
        assert set(found) == set(Memory.objects.filter(containing(part).holds)), part


def test_a_user_is_found_by_a_part_of_their_new_name_only(api, actor):
    api.post("users", user_id="u", name="Ann Quokka")
    api.post("users", user_id="u", name="Ann Wombat")
    assert (users_like(actor, "okk").count(), users_like(actor, "OMB").count()) == (
        0,
        1,
    )


@pytest.mark.sqlite
def test_an_erasure_leaves_no_part_of_a_word_in_an_index(api):
    api.post("users", user_id="ann", name="Zqx")
    api.remember("I keep a zqx")
    api.post("erasures", user_id="ann", wait=True)
    with connection.cursor() as cursor:
        for index in (USER_TEXT, MEMORY_TEXT):
            blocks = cursor.execute(f"SELECT block FROM {index.name}_data").fetchall()
            assert not any(b"zqx" in block for (block,) in blocks)

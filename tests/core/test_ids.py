"""The random parts of ids are drawn ahead, and none may be used twice."""

import os

import pytest

from memoryhub.core import ids


def test_ids_differ_and_keep_their_length():
    made = {ids.message_id() for _ in range(3 * ids.DRAWN_AT_ONCE)}
    assert len(made) == 3 * ids.DRAWN_AT_ONCE
    assert {len(one) for one in made} == {len("msg_") + 24}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_does_not_repeat_its_parents_ids():
    ids.message_id()
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        os.write(writing, ids.message_id().encode())
        os._exit(0)
    os.waitpid(child, 0)
    childs_id = os.read(reading, 100).decode()
    os.close(reading)
    os.close(writing)
    assert childs_id[-16:] != ids.message_id()[-16:]

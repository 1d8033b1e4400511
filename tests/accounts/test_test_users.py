import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from memoryhub import Memory
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import ensure_user
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options
from memoryhub.workbench import sandbox
from tests.clients import Api, user


def import_a_chat(actor):
    chat = {"session_id": "new", "user_id": "alice", "messages": [user("Hi")]}
    with TemporaryDirectory() as folder:
        path = Path(folder, "chat.json")
        path.write_text(json.dumps(chat))
        import_file(actor, path, Options())


DOORS = {
    "chat": lambda api, actor: api.chat("Hi", "alice"),
    "append": lambda api, actor: api.append("new", user("Hi"), user_id="alice"),
    "memories": lambda api, actor: api.remember("Has a cat", "alice"),
    "tokens": lambda api, actor: api.post("tokens", user_id="alice"),
    "users": lambda api, actor: api.post("users", user_id="alice", name="Alice Real"),
    "import": lambda api, actor: import_a_chat(actor),
    "python": lambda api, actor: Memory(user_id="alice").add("user", "Hi"),
}


def store_under_typed_id(api, **profile):
    api.post("users", user_id="alice", **profile)
    api.append("trial", user("I keep a quokka"), user_id="alice")
    EndUser.objects.update(is_test=True)


@pytest.fixture(params=["reserved id", "typed id"])
def test_alice(request, api, actor):
    if request.param == "typed id":
        store_under_typed_id(api)
        return EndUser.objects.get()
    alice = ensure_user(actor, "alice", is_test=True)
    api.append("trial", user("I keep a quokka"), user_id=alice.external_id)
    return alice


@pytest.mark.parametrize("door", DOORS)
def test_a_real_namesake_is_another_user(api, actor, test_alice, door):
    DOORS[door](api, actor)

    assert not EndUser.objects.get(external_id="alice").is_test
    assert test_alice.sessions.count() == 1


def test_a_test_user_is_not_read_as_a_real_namesake(api, test_alice):
    api.post("users", user_id="alice")

    assert api.search("quokka", "alice") == []
    for records in ("sessions", "memories"):
        assert api.all(f"{records}?user_id=alice") == []


def test_a_real_namesake_cannot_join_the_test_users_session(api, test_alice):
    api.chat("Hi", "alice")
    body = {"message": "Hi", "user_id": "alice", "session_id": "trial"}

    assert api.error(409, "POST", "chat", body)["field"] == "user_id"


def test_the_typed_text_names_the_same_test_user_again(actor):
    test_alice = ensure_user(actor, "alice", is_test=True)

    assert test_alice.name == "alice"
    assert ensure_user(actor, "alice", is_test=True) == test_alice


def test_a_test_users_id_reaches_their_data_by_api(api, test_alice):
    api.chat("Hi", "alice")
    test_alice.refresh_from_db()

    assert "quokka" in api.prompt("What do I keep?", test_alice.external_id)


def test_a_test_user_may_take_a_real_users_id_as_name(api, actor):
    api.remember("Has a cat", "alice")

    assert not ensure_user(actor, "alice", is_test=True).memories.exists()


def test_names_that_look_alike_are_different_test_users(actor):
    names = ["alice", "Alice", "alicé", "a lice", "北京", "東京", "x" * 200, "x" * 199]

    assert len({ensure_user(actor, name, is_test=True) for name in names}) == len(names)


def test_a_discarded_test_users_id_makes_no_real_user(api, actor):
    alice = ensure_user(actor, "alice", is_test=True)
    sandbox.discard(actor, alice)

    api.chat("Hi", alice.external_id)

    assert EndUser.objects.get().is_test


def test_a_test_user_who_makes_way_keeps_their_own_name(api):
    store_under_typed_id(api, name="Alice Trial")

    api.chat("Hi", "alice")

    assert EndUser.objects.get(is_test=True).name == "Alice Trial"


def test_making_way_ends_tokens_issued_for_the_typed_id(api):
    browser = Api(api.post("tokens", user_id="alice")["token"])
    store_under_typed_id(api)

    api.chat("Hi", "alice")

    assert browser.raw("POST", "chat", {"message": "Hi"}).status_code == 401

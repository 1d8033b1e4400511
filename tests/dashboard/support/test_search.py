"""The search box."""

P = "/p/default"


def found(client, kind, text):
    return client.get(f"{P}/search", {"q": text, "all": 1}).context[kind]


def test_a_memory_is_found_by_its_words(api, admin):
    ref = api.remember("I keep a quokka in Zürich")["id"]
    memories = found(admin, "memories", "Quokka in Zürich")
    assert [memory.public_id for memory in memories] == [ref]


def test_a_changed_memory_is_found_only_by_its_new_words(api, admin):
    ref = api.remember("I keep a quokka in Zürich")["id"]
    api.patch(f"memories/{ref}", content="I keep a wombat")
    assert len(found(admin, "memories", "quokka")) == 0
    assert len(found(admin, "memories", "wombat")) == 1


def test_a_user_is_found_by_their_address_in_any_case(api, admin):
    api.post("users", user_id="ann", email="Ann@Example.com")
    people = found(admin, "users", "ann@example.COM")
    assert [person.external_id for person in people] == ["ann"]

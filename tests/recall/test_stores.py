"""The conformance suite for long-term stores."""

import pytest

from memoryhub.memories.indexing import external_store
from memoryhub.memories.scopes import scope_key
from memoryhub.pipeline.embedding import catch_up_batch
from memoryhub.recall.similarity import entries_in_store
from memoryhub.stores import removals
from memoryhub.stores.models import PendingRemoval


@pytest.fixture(params=["database", "chroma", "mine", "mine-async"])
def store(request, project, settings):
    settings.MEMORYHUB_STORE = request.param
    return request.param


def held(project, store):
    """The ids of the memories that the store has."""
    if store == "database":
        return set(project.memories.values_list("public_id", flat=True))
    user_pks = project.users.values_list("pk", flat=True)
    return set(entries_in_store([scope_key(project.pk, pk, None) for pk in user_pks]))


def test_results_are_checked_for_owner_and_status(api, project, store):
    made = [api.remember(f"I keep bees in hive {n}", "bob") for n in range(60)]
    made += [api.remember("I keep bees"), api.remember("I keep angry bees")]
    api.patch(f"memories/{made[-1]['id']}", status="muted")
    answer = api.post("search", query="bees in hive", user_id="ann")
    assert [hit["content"] for hit in answer["results"]] == ["I keep bees"]
    assert answer["warnings"] == []
    assert held(project, store) == {memory["id"] for memory in made}


def test_an_edit_reaches_the_store(api, store):
    memory = api.remember("I keep bees")
    api.patch(f"memories/{memory['id']}", content="My tax return is late")
    assert api.search("bees") == []
    assert api.search("tax return") == ["My tax return is late"]


def test_a_deletion_reaches_the_store(api, project, store):
    memory = api.remember("I keep bees")
    api.patch(f"memories/{memory['id']}", content="My tax return is late")
    api.delete(f"memories/{memory['id']}")
    assert held(project, store) == set()


def test_erasure_checks_the_store(api, store):
    api.remember("I keep bees")
    receipt = api.post("erasures", user_id="ann", wait=True)
    assert receipt["status"] == "complete"
    assert store == "database" or receipt["checks"][f"{store} long-term store"] == 0


def test_a_failing_store_is_a_warning_and_catches_up(api, settings, monkeypatch):
    settings.MEMORYHUB_STORE = "mine"
    doomed = api.remember("I keep wasps")
    with monkeypatch.context() as down:
        for method in ("save", "search", "delete"):
            down.setattr(external_store(), method, lambda *args: 1 / 0)
        assert "long-term store failed" in api.remember("I keep bees")["warnings"][0]
        api.delete(f"memories/{doomed['id']}")
        assert api.search("bees") == ["I keep bees"]
    catch_up_batch()
    removals.drain(PendingRemoval.objects.all())
    assert [entry["content"] for entry in external_store().entries.values()] == [
        "I keep bees"
    ]

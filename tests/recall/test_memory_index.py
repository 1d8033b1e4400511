from datetime import timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.recall import memory_index
from memoryhub.recall.cache import EMPTY_INDEX_SIZE, IndexCache


def test_a_bulk_change_shows_in_the_next_search(api):
    api.remember("I keep bees")
    assert api.search("bees") == ["I keep bees"]
    Memory.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert api.search("bees") == []


def test_a_deletion_and_an_addition_together_show(api):
    doomed = api.remember("I keep bees")
    api.search("bees")
    api.delete(f"memories/{doomed['id']}")
    api.remember("I fear bees")
    assert api.search("bees") == ["I fear bees"]


def test_only_the_variable_that_wins_is_found(api):
    api.remember("Paris", None, name="office")
    assert api.search("office") == ["Paris"]
    api.remember("Leeds", name="office")
    assert api.search("office") == ["Leeds"]


def test_only_a_changed_memory_is_read_again(api, project):
    made = [api.remember(f"I keep bees in hive {number}") for number in range(3)]
    scope = Scope(project, project.users.get())
    memory_index.indexes_for(scope)
    api.patch(f"memories/{made[0]['id']}", content="I keep wasps")
    with CaptureQueriesContext(connection) as queries:
        memory_index.indexes_for(scope)
    # PostgreSQL's prepared queries are captured without their text.
    statements = [query["sql"] or "" for query in queries]
    (reading,) = [sql for sql in statements if '"vector"' in sql]
    assert reading.endswith(f"IN ({project.memories.get(content='I keep wasps').pk})")


def test_an_erased_users_index_leaves_the_cache(api, project):
    api.remember("I keep bees")
    api.search("bees")
    owner = (project.pk, project.users.get().pk)
    assert memory_index._cache.get(owner)
    api.post("erasures", user_id="ann", wait=True)
    assert memory_index._cache.get(owner) is None


def test_the_cache_drops_what_was_used_longest_ago():
    cache = IndexCache(2 * (EMPTY_INDEX_SIZE + 1))
    for key in ("a", "b", "a", "c"):
        cache.keep(key, [key])
    assert list(cache.snapshot()) == ["a", "c"]

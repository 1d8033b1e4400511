"""Asks every store whether it still holds anything of an erased user."""

from django.conf import settings

from memoryhub.conversations.models import ErasedMark
from memoryhub.conversations.sessions import erased_session_mark
from memoryhub.core import bulk
from memoryhub.core.database import batches
from memoryhub.core.health import tolerate
from memoryhub.memories import indexing
from memoryhub.memories.scopes import scope_key
from memoryhub.privacy import inventory, storage
from memoryhub.privacy.models import Erasure
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.similarity import entries_in_store
from memoryhub.stores import lasting, plugins, removals
from memoryhub.stores.backends import NamedBackend, history_key
from memoryhub.stores.models import PendingRemoval
from memoryhub.transfer.imports.uploads import remove_finished_files

KEYS_AT_ONCE = 10_000
RETRYING = "The erasure goes on when it returns."
HELD_BY_A_PROCESS = "Another running process still holds a history in its memory."
FILE_ELSEWHERE = "An uploaded file is still on another machine."


def _erased_histories(erasure: Erasure, backend: NamedBackend) -> list[str]:
    """The keys of erased sessions that the backend lists, whatever put them there."""
    prefix = history_key(erasure.project.name, "")
    found = []
    for keys in batches(backend.list(prefix), KEYS_AT_ONCE):
        key_by_mark = {
            erased_session_mark(erasure.project_id, key.removeprefix(prefix)): key
            for key in keys
        }
        erased = ErasedMark.objects.filter(digest__in=bulk.listed(list(key_by_mark)))
        found += [key_by_mark[mark] for mark in erased.values_list("pk", flat=True)]
    return found


def _left_in_backend(erasure: Erasure, backend: NamedBackend) -> int:
    strays = _erased_histories(erasure, backend)
    if not strays:
        return 0
    for key in strays:
        backend.delete(key)
    return len(_erased_histories(erasure, backend))


def _left_in_vector_store(erasure: Erasure) -> int:
    agent_pks = [None, *erasure.project.agents.values_list("pk", flat=True)]
    scopes = [
        scope_key(erasure.project_id, user_pk, agent_pk)
        for user_pk in erasure.user_pks
        for agent_pk in agent_pks
    ]
    for ref in entries_in_store(scopes):
        plugins.call(indexing.external_store().delete, ref)
    return len(entries_in_store(scopes))


def _left_by_store(erasure: Erasure) -> dict[str, int | None]:
    """How many entries each store has after one more try at removing them.

    A store that can't be reached has None.
    """
    rows_left = sum(inventory.count(erasure.user_pks).values())
    left: dict[str, int | None] = {"database": rows_left}
    for name in set(erasure.backends).intersection(settings.AGENT_MEMORY_BACKENDS):
        part = removals.part_name("history", name)
        left[part] = None
        with tolerate(part, RETRYING):
            left[part] = _left_in_backend(erasure, NamedBackend(name))
    if indexing.has_external_store() and embedder().state != "off":
        part = indexing.store_part()
        left[part] = None
        with tolerate(part, RETRYING):
            if lasting.can_delete(indexing.external_store()):
                left[part] = _left_in_vector_store(erasure)
            else:
                # The receipt lists it as beyond reach.
                del left[part]
    return left


def _blocked_removals(erasure: Erasure) -> list[str]:
    pending = PendingRemoval.objects.filter(user_pk__in=erasure.user_pks)
    removals.drain(pending)
    reasons = set()
    for kind, store, holder in pending.values_list("kind", "store", "holder"):
        if holder:
            reasons.add(HELD_BY_A_PROCESS)
        else:
            reasons.add(f"The {removals.part_name(kind, store)} can't be reached.")
    return sorted(reasons)


def _unclean_stores(left_by_store: dict[str, int | None]) -> list[str]:
    reasons = []
    for part, left in sorted(left_by_store.items()):
        if left is None:
            reasons.append(f"The {part} can't be reached.")
        elif left:
            reasons.append(f"The {part} still holds entries.")
    return reasons


def obstacles(erasure: Erasure) -> list[str]:
    """What keeps the erasure from being complete. Also sets its `checks`, unsaved."""
    if reasons := _blocked_removals(erasure):
        return reasons
    remove_finished_files()
    if erasure.project.uploads.filter(has_file=True, status="cancelled").exists():
        return [FILE_ELSEWHERE]
    erasure.checks = _left_by_store(erasure)
    if reasons := _unclean_stores(erasure.checks):
        return reasons
    if not storage.scrub_files():
        return [storage.BLOCKED]
    return []

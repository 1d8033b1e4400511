"""Deletes every row that some users own."""

from collections.abc import Callable, Collection

from memoryhub.conversations import history
from memoryhub.conversations.models import Session
from memoryhub.core import pacing
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import owned_models, rows_of

BATCH = 500


def delete_rows(user_pks: Collection[int], on_rows: Callable[[int], None]) -> None:
    # Each before what it points to, so that no delete cascades into an unbounded one.
    for model in reversed(owned_models()):
        remaining = rows_of(model, user_pks).values_list("pk", flat=True)
        while pks := list(remaining[:BATCH]):
            with pacing.step():
                if model is Session:
                    for session in Session.objects.filter(pk__in=pks).select_related(
                        "project"
                    ):
                        history.discard_stored(session)
                if model is Memory:
                    for memory in Memory.objects.filter(pk__in=pks).defer("vector"):
                        indexing.remove_from_store(memory)
                model.objects.filter(pk__in=pks).only("pk").delete()
                on_rows(len(pks))

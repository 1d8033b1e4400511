"""Applies one rewrite to stored text, and to every copy and derivative of it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from memoryhub.accounts.locks import LockedOwner, lock_owner
from memoryhub.accounts.models import Project
from memoryhub.changes import facts, kinds
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import passages, sessions
from memoryhub.conversations.models import Context, ItemList, Message, Session
from memoryhub.core import pacing
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import Gone, NotFound
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.orphans import sole_source_facts
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import registry
from memoryhub.ownership.registry import OwnedModel
from memoryhub.privacy.inventory import with_copies
from memoryhub.text.masking import Rewrite

ROWS_PER_STEP = 50
# The names under which some kinds of record are counted together.
COUNTED_AS = {
    "users": "profiles",
    "contexts": "prompts",
    "flags": "notes",
    "assignments": "grades",
    "forks": "notes",
    "scenario_runs": "scenarios",
}


@dataclass(frozen=True)
class Holder:
    """Whose rows are rewritten together: a user's, or those that have no user."""

    project_pk: int
    user_pk: int | None
    # Narrows what has no user to one session.
    session_pk: int | None = None

    def rows(self, model: OwnedModel) -> QuerySet[Any]:
        if self.user_pk is not None:
            return registry.rows_of(model, [self.user_pk])
        rows = registry.rows_of_nobody(model, self.project_pk)
        if self.session_pk is None:
            return rows
        if model is Session:
            return rows.filter(pk=self.session_pk)
        path = registry.cascade_path(model, Session)
        if not path:
            return rows.none()
        return rows.filter(**{path: self.session_pk})


def holders_in(project: Project) -> Iterator[Holder]:
    for user in in_order(project.users.filter(erasing=False).only("pk")):
        yield Holder(project.pk, user.pk)
    yield Holder(project.pk, None)


def holders_around(session: Session) -> list[Holder]:
    """Where text from this session can have gone."""
    if session.user is None:
        return [Holder(session.project_id, None, session.pk)]
    return [Holder(session.project_id, pk) for pk in with_copies(session.user)]


@dataclass
class Rewriter:
    """Surveys or rewrites holders' records, and keeps count of those that change."""

    # Given a row, the rewrite for it: some records are spared some masking rules.
    rewrite_for: Callable[[Any], Rewrite]
    # Is shown each row that changes, with its new values.
    observe: Callable[[Any, dict[str, Any]], None] = lambda row, changes: None
    counts: Counter[str] = field(default_factory=Counter)

    def changed(self) -> dict[str, int]:
        """The counts by kind of record, without the zeros."""
        return {kind: count for kind, count in self.counts.items() if count}

    def _changes(self, row: Any) -> dict[str, Any]:
        return row.rewritten(self.rewrite_for(row))

    def _affected(self, holder: Holder, model: OwnedModel) -> Iterator[Any]:
        """The rows that would change. It takes no lock, so it holds nobody up."""
        if not model.ownership.all_text:
            return
        rows = holder.rows(model)
        if model is Memory:
            rows = rows.defer("vector")
        for row in in_order(rows):
            if self._changes(row):
                yield row

    def survey(self, holder: Holder) -> bool:
        """Counts the holder's records that would change, and says if there are any."""
        found: dict[OwnedModel, set[int]] = defaultdict(set)
        for model in registry.owned_models():
            for row in self._affected(holder, model):
                self.observe(row, self._changes(row))
                if isinstance(row, ItemList):
                    # A prompt counts once, however many of its parts change.
                    found[Context].add(row.context_id)
                else:
                    found[model].add(row.pk)
                if isinstance(row, Message):
                    fragments = facts.holding_fragments(row, self.rewrite_for(row))
                    lost = sole_source_facts(fragments).values_list("pk", flat=True)
                    found[Memory].update(lost)
        for model, pks in found.items():
            kind = model.ownership.kind
            self.counts[COUNTED_AS.get(kind, kind)] += len(pks)
        return bool(found)

    def apply(self, holder: Holder) -> None:
        # A prompt that is being built from the old text is then built again.
        passages.forget_cached(holder.user_pk)
        if not self.survey(holder):
            return
        prompts: tuple[OwnedModel, ...] = (Context, ItemList)
        for model in registry.owned_models():
            if model not in prompts:
                self._rewrite_all(holder, model)
        passages.forget_cached(holder.user_pk)
        # Last, so that none is missed that was recorded in the meantime.
        for model in prompts:
            self._rewrite_all(holder, model)

    def _rewrite_all(self, holder: Holder, model: OwnedModel) -> None:
        for batch in batches(self._affected(holder, model), ROWS_PER_STEP):
            with suppress(Gone), pacing.step():
                owner = lock_owner(holder.project_pk, holder.user_pk)
                if model is Message:
                    self._rewrite_messages(batch)
                    continue
                current = model.objects.filter(pk__in=[row.pk for row in batch])
                if model is ItemList:
                    # It holds shared memories too, which have another lock.
                    current = current.select_for_update().order_by("pk")
                for row in current:
                    self._rewrite_row(owner, row)

    def _rewrite_messages(self, found: list[Message]) -> None:
        change = kinds.Rewrite(self.rewrite_for(found[0]))
        pks = [message.pk for message in found]
        session_pks = {message.session_id for message in found}
        for session in Session.objects.filter(pk__in=session_pks):
            with suppress(NotFound):
                locked = sessions.lock(session, even_if_erasing=True)
                current = list(locked.messages.filter(pk__in=pks))
                change_messages(locked, current, change)

    def _rewrite_row(self, owner: LockedOwner, row: Any) -> None:
        changes = self._changes(row)
        if isinstance(row, Memory):
            self._rewrite_memory(owner, row, changes)
        elif changes:
            row.save_rewritten(changes)

    def _rewrite_memory(
        self, owner: LockedOwner, memory: Memory, changes: dict[str, Any]
    ) -> None:
        scope = Scope(memory.project, memory.user, memory.agent)
        content = changes.get("content", memory.content)
        twin = records.same_as(scope, name=memory.name, content=content)
        # A label can't be part of a name, and two memories can't say the same.
        if "name" in changes or twin not in (None, memory):
            records.remove(owner, [memory])
        else:
            records.revise(owner, memory, author="redaction", **changes)

"""Applies one rewrite to stored text, and to every copy and derivative of it."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.models import EndUser, Project
from memoryhub.accounts.users import lock_owner
from memoryhub.chat.quoting import quote
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.contexts import scrub_items
from memoryhub.conversations.incoming import fingerprint
from memoryhub.conversations.models import Context, ContextItem, Message, Session
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import NotFound
from memoryhub.core.queue import Job, enqueue
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.orphans import sole_source_facts
from memoryhub.memories.scopes import Scope
from memoryhub.text.masking import Rewrite, rewrite_json, rewrite_values
from memoryhub.workbench.models import Fork, Scenario

MEMORY_TEXT = ("content", "description", "name", "tags", "metadata")


@dataclass
class Rewriter:
    rewrite: Rewrite
    dry_run: bool = False
    warnings: list[str] | None = None
    changed: Counter[str] = field(default_factory=Counter)

    def _changes(self, row: Any, *names: str) -> dict[str, Any]:
        values = {
            name: rewrite_json(
                getattr(row, name), self.rewrite, is_message=name == "body"
            )
            for name in names
        }
        return {
            name: value for name, value in values.items() if value != getattr(row, name)
        }

    def _update(self, kind: str, row: Any, changes: dict[str, Any]) -> None:
        if changes:
            self.changed[kind] += 1
            if not self.dry_run:
                type(row).objects.filter(pk=row.pk).update(**changes)

    def _rows(self, kind: str, rows: QuerySet[Any], *names: str) -> None:
        for row in in_order(rows):
            self._update(kind, row, self._changes(row, *names))

    def user(self, user: EndUser) -> None:
        # First, so that a prompt being built from the old text is built again.
        self._invalidate_prompts(user)
        for session in in_order(user.sessions.select_related("project")):
            self.session(session)
        self.memories(user.memories.all())
        self._rows("notes", Fork.objects.filter(session__user=user), "note")
        for scenario in in_order(user.scenarios.all()):
            self._scenario(scenario)
        self._rows(
            "profiles", EndUser.objects.filter(pk=user.pk), "name", "email", "metadata"
        )
        self._invalidate_prompts(user)
        self.contexts(user.contexts.all())

    def _scenario(self, scenario: Scenario) -> None:
        changes = self._changes(scenario, "name")
        for name in ("steps", "memories"):
            if (
                values := rewrite_values(getattr(scenario, name), self.rewrite)
            ) != getattr(scenario, name):
                changes[name] = values
        self._update("scenarios", scenario, changes)
        for run in scenario.runs.all():
            results = rewrite_values(run.results, self.rewrite)
            self._update(
                "scenarios", run, {"results": results} if results != run.results else {}
            )

    def _invalidate_prompts(self, user: EndUser) -> None:
        if not self.dry_run:
            passages.forget_cached(user.pk)

    def project(self, project: Project) -> None:
        for user in in_order(project.users.filter(erasing=False)):
            self.user(user)
        for session in in_order(
            project.sessions.filter(user=None).select_related("project")
        ):
            self.session(session)
        self.memories(project.memories.filter(user=None))
        self.contexts(project.contexts.filter(user=None))

    def session(self, session: Session) -> None:
        # Found without a lock, and changed under one, so that a long session doesn't hold up chat.
        affected = [
            row.pk for row in in_order(session.messages.all()) if self._affects(row)
        ]
        self.changed["messages"] += len(affected)
        self._rows("notes", session.notes.all(), "text")
        self._rows("notes", session.flags.all(), "reason")
        if self.dry_run or not (affected or self._changes(session, "summary")):
            return
        for batch in list(batches(affected, 100)) or [[]]:
            with suppress(NotFound), transaction.atomic():
                messages = sessions.lock(session, even_if_erasing=True).messages.filter(
                    pk__in=batch
                )
                for message in messages:
                    self._message(message)
                passages.reindex(session, messages)
                history.invalidate(session, self.warnings)
                # A summary may paraphrase the text, or hold the half of it that fitted.
                scrub_items(
                    ContextItem.objects.filter(
                        context__session=session, kind=ContextItem.Kind.SUMMARY
                    )
                )
                enqueue(Job.EMBED, session.pk)

    def _affects(self, message: Message) -> bool:
        passed_over = [lesson.get("text", "") for lesson in message.lessons]
        return (
            bool(self._changes(message, "body", "metadata"))
            or rewrite_json(passed_over, self.rewrite) != passed_over
        )

    def _message(self, message: Message) -> None:
        before = message.text
        for name, value in self._changes(message, "body", "metadata").items():
            setattr(message, name, value)
        message.lessons = [
            {key: value for key, value in lesson.items() if key != "text"}
            for lesson in message.lessons
        ]
        message.fingerprints += f" {fingerprint(message)}"
        message.redacted, message.version = True, message.version + 1
        message.save()
        # Sentences, facts and excerpts are pieces of a message, so each may hold just a part of the text.
        for source in message.sourced.select_related("memory"):
            pieces = [
                piece
                for piece in (source.sentence, source.memory.content)
                if piece in before
            ]
            if any(self.rewrite(piece) not in message.text for piece in pieces):
                for memory in sole_source_facts(Source.objects.filter(pk=source.pk)):
                    records.remove(memory, warnings=self.warnings)
                    self.changed["memories"] += 1
                Source.objects.filter(pk=source.pk).delete()
        recalled = ContextItem.objects.filter(ref=message.public_id)
        partial = [
            item.pk
            for item in recalled
            if self.rewrite(item.content) not in message.text
        ]
        scrub_items(recalled.filter(pk__in=partial))

    def memories(self, memories: QuerySet[Memory]) -> None:
        for memory in in_order(memories.defer("vector")):
            self._rows("revisions", memory.revisions.all(), "content", "reason")
            self._rows("sources", memory.sources.all(), "sentence")
            if self._changes(memory, *MEMORY_TEXT):
                self.changed["memories"] += 1
                if not self.dry_run:
                    self._memory(memory)

    @transaction.atomic
    def _memory(self, found: Memory) -> None:
        lock_owner(found.project_id, found.user_id)
        for memory in Memory.objects.filter(pk=found.pk):
            changes = self._changes(memory, *MEMORY_TEXT)
            scope = Scope(memory.project, memory.user, memory.agent)
            twin = records.find_same(
                scope, name=memory.name, content=changes.get("content", memory.content)
            )
            if "name" in changes or twin not in (None, memory):
                records.remove(memory, warnings=self.warnings)
            else:
                records.revise(
                    memory,
                    author="redaction",
                    reason="",
                    warnings=self.warnings,
                    **changes,
                )

    def contexts(self, contexts: QuerySet[Context]) -> None:
        for context in in_order(contexts):
            changes = self._changes(context, "query")
            window = [
                [seq, rewrite_json(message, self.rewrite, is_message=True)]
                for seq, message in context.window
            ]
            self._update(
                "prompts",
                context,
                changes | ({"window": window} if window != context.window else {}),
            )
            for item in context.items.all():
                self._item(item)

    def _item(self, item: ContextItem) -> None:
        changes = self._changes(item, "content")
        rendered = item.rendered.replace(
            quote(item.content), quote(changes.get("content", item.content))
        )
        if changes or self.rewrite(rendered) != item.rendered:
            changes |= {"rendered": self.rewrite(rendered)}
        self._update("prompts", item, changes)

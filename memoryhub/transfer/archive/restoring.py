"""Restores an export.

The file is first read without writing, so that a damaged one restores nothing. Then it
is stored in short transactions, each of which is noted, so that a restore that was cut
off goes on when it is run again.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from operator import attrgetter
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, transaction

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.unrecorded import date_publications
from memoryhub.conversations import images, item_lists, passages, sessions
from memoryhub.conversations.models import ItemList, Message
from memoryhub.conversations.stretches import Glossary
from memoryhub.core import pacing
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.core.inserting import link
from memoryhub.core.querying.prepared import update_rows
from memoryhub.signals import checking
from memoryhub.transfer.archive import policies
from memoryhub.transfer.archive.agents import AgentRestorer
from memoryhub.transfer.archive.reading import NUMEROUS, Json, sections_in_order
from memoryhub.transfer.archive.rows import TAKEN, Entry, Resolver, own_reference
from memoryhub.transfer.archive.sections import AGENT_SECTIONS, Section, sections
from memoryhub.transfer.models import Restore
from memoryhub.transfer.records import Report, Skip
from memoryhub.transfer.sources.files import TextFile

BATCH = 500
# The first pass's share of the time.
READING_PERCENT = 35
COUNTED = ("sessions", "messages", "memories")
DAMAGE = (
    ValidationError,
    IntegrityError,
    DataError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)
CLASH = "It clashes with another record."


def _body_of(item: tuple[int, Json]) -> Any:
    """A message's body. Other records have none."""
    _, record = item
    return record.get("body")


def _parent_models() -> set[Any]:
    """The models whose new rows must be told from those that were here before."""
    return {EndUser} | {
        section.model._meta.get_field(parent).related_model
        for section in sections()
        if (parent := section.declared.restored_with)
    }


class Reading:
    """One pass over the file, which only counts. `Storing` also writes."""

    writes = False

    def __init__(self, restore: Restore, header: Json, report: Report) -> None:
        self.restore, self.header, self.report = restore, header, report
        self.project = restore.project
        self.resolver = Resolver(self.project)
        self.policies = policies.Policies(self.project, restore.held_data, report.notes)
        self.place = "the header"
        self._pretended = count(-1, -1)
        self._glossary = Glossary()
        self.sections_met: list[Section] = []

    def run(
        self, file: TextFile, present: Sequence[Section], pause: Callable[[], None]
    ) -> None:
        settings = policies.checked_settings(self.header.get("settings", {}))
        agent_records: dict[str, list[Json]] = defaultdict(list)
        has_agents = False
        for section, items in sections_in_order(file, present):
            self.sections_met.append(section)
            self.place = section.name
            # The agents' sections come first, and are restored together.
            if not has_agents and section in AGENT_SECTIONS:
                agent_records[section.name] = [record for _, record in items]
                continue
            if not has_agents:
                self._restore_agents(agent_records)
                has_agents = True
            for number, batch in enumerate(
                images.light_batches(items, self.restore.batch_size, _body_of)
            ):
                lines = f"between lines {batch[0][0]} and {batch[-1][0]}"
                self.place = f"{section.name}, {lines}"
                self.take(section, number, [record for _, record in batch])
                pause()
        if not has_agents:
            self._restore_agents(agent_records)
        self.finish(self.policies.merged(settings))

    def _restore_agents(self, records: dict[str, list[Json]]) -> None:
        agents = AgentRestorer(self.policies)
        with transaction.atomic():
            agents.restore(records)
            transaction.set_rollback(not self.writes)
        self.resolver.given.update(agents.found)

    def was_stored(self, section: Section, number: int) -> bool:
        """Says whether an earlier run stored this batch, and takes over its rows."""
        if self.restore.pk is None:
            return False
        noted = self.restore.batches.filter(section=section.name, number=number)
        stored = noted.first()
        if stored:
            self.resolver.made[section.model].update(stored.made)
        return stored is not None

    def take(self, section: Section, number: int, batch: list[Json]) -> None:
        entries = self.resolver.entries(section, batch)
        if self.was_stored(section, number):
            return
        if section.model in _parent_models():
            for entry in entries:
                if not entry.reason:
                    self._pretend(section, entry)
        self.count(section, entries)

    def _pretend(self, section: Section, entry: Entry) -> None:
        pk = next(self._pretended)
        self.resolver.given[section.model][own_reference(section, entry.record)] = pk
        self.resolver.made[section.model].add(pk)

    def count(self, section: Section, entries: list[Entry]) -> None:
        for entry in entries:
            is_fault = entry.reason in (TAKEN, CLASH)
            if entry.reason == CLASH or (entry.reason and section.name in COUNTED):
                self.report.skip(Skip(self.place, entry.reason, is_fault=is_fault))
        if section.name in COUNTED:
            added = sum(not entry.reason for entry in entries)
            so_far = getattr(self.report, section.name)
            setattr(self.report, section.name, so_far + added)

    def finish(self, settings: Json) -> None:
        """Nothing is left to do in a pass that only counts."""


class Storing(Reading):
    writes = True

    def take(self, section: Section, number: int, batch: list[Json]) -> None:
        entries = self.resolver.entries(section, batch)
        wanted = [entry for entry in entries if not entry.reason]
        if section.model is Message:
            passages.analyse_early((entry.row for entry in wanted), self._glossary)
        with pacing.step():
            unfinished = Restore.objects.filter(pk=self.restore.pk)
            if not unfinished.select_for_update().first():
                raise Conflict("Someone else has just finished restoring this export.")
            if self.was_stored(section, number):
                return
            new = self._insert(section, wanted)
            made = []
            if section.model in _parent_models():
                made = [entry.row.pk for entry in new]
            self.restore.batches.create(
                section=section.name,
                number=number,
                made=made,
                links=self._link_within(section, new),
            )
            if section.model is Message:
                _add_to_sessions([entry.row for entry in new])
        self.resolver.made[section.model].update(made)
        self.count(section, entries)

    def _insert(self, section: Section, entries: list[Entry]) -> list[Entry]:
        """Returns those that went in. A clash costs only the rows that cause it."""
        if section.model is ItemList:
            # An earlier batch may have begun the same prompt's list.
            for entry in entries:
                item_lists.add(entry.row.context_id, entry.row.items)
            return entries
        rows = [entry.row for entry in entries]
        try:
            with transaction.atomic():
                if section.model in NUMEROUS:
                    section.model.insert(rows)
                else:
                    section.model.objects.bulk_create(rows)
        except IntegrityError:
            if len(entries) == 1:
                entries[0].reason = CLASH
                return []
            inserted = []
            for entry in entries:
                inserted += self._insert(section, [entry])
            return inserted
        return entries

    def _link_within(self, section: Section, new: list[Entry]) -> list[list[Any]]:
        """Links rows to others of their section. Returns the links that must wait."""
        links = [
            [entry.row.pk, field.name, entry.record[field.name]]
            for field in section.fields
            if field.related_model is section.model
            for entry in new
            if entry.record.get(field.name)
        ]
        if section.model is not EndUser:
            return links
        # An original comes before its copies, and its id must not be kept in a note.
        self._set_links(section, links)
        return []

    def _set_links(self, section: Section, links: list[list[Any]]) -> None:
        targets = self.resolver.look_up(section.model, [link[2] for link in links])
        for (pk, name, _), target in zip(links, targets, strict=True):
            section.model.objects.filter(pk=pk).update(**{name: target})

    def finish(self, settings: Json) -> None:
        for section in sections():
            noted = self.restore.batches.filter(section=section.name)
            waiting = noted.exclude(links=[])
            for links in list(waiting.values_list("links", flat=True)):
                with pacing.step():
                    self._set_links(section, links)
        # Last, so that no limit deletes from a conversation that is still coming in.
        with transaction.atomic():
            Project.objects.filter(pk=self.project.pk).update(**settings)
            if not self.restore.held_data:
                date_publications(self.project.pk)
            self.restore.delete()


def _add_to_sessions(messages: list[Message]) -> None:
    versions = AgentVersion.objects.in_bulk({one.agent_version_id for one in messages})
    by_session = defaultdict(list)
    for message in messages:
        link([message], "agent_version", versions[message.agent_version_id])
        by_session[message.session_id].append(message)
    locked = sessions.lock_all(by_session)
    by_user: dict[LockedUser | None, list[Message]] = defaultdict(list)
    for pk, added in by_session.items():
        session = locked[pk]
        images.keep(session, added)
        by_user[sessions.locked_user(session)] += added
        checking.reopen(session, min(message.seq for message in added))
        # An older export doesn't give the session's version.
        newest = max(added, key=attrgetter("seq"))
        if session.agent_version_id is None or newest.seq == session.last_seq:
            session.agent_version_id = newest.agent_version_id
        session.message_count += len(added)
    passages.index_all(by_user)
    update_rows(list(locked.values()), "message_count", "agent_version")


def restore(
    actor: Actor,
    file: TextFile,
    header: Json,
    report: Report,
    *,
    dry_run: bool,
    watch: Callable[[int], None],
) -> None:
    """`watch` is told the percentage between transactions. It may raise to stop."""
    project = Project.objects.get(pk=actor.project.pk)
    report.name_format("MemoryHub")
    export = keyed_digest("export", repr(sorted(header.items())))
    earlier = project.restores.filter(export=export).first()
    progress = earlier or Restore(
        project=project,
        export=export,
        held_data=policies.holds_data(project),
        batch_size=BATCH,
    )
    # In a real restore it is the second pass that reports.
    first_report = report if dry_run else Report()
    reading = Reading(progress, header, first_report)
    share = 100 if dry_run else READING_PERCENT
    try:
        reading.run(file, sections(), lambda: watch(share * file.percent // 100))
    except DAMAGE as error:
        raise Invalid(
            f"The export is damaged in {reading.place}. Nothing was imported."
        ) from error
    if dry_run:
        return
    progress, _ = project.restores.get_or_create(
        export=export, defaults={"held_data": progress.held_data, "batch_size": BATCH}
    )
    Storing(progress, header, report).run(
        file,
        reading.sections_met,
        lambda: watch(share + (100 - share) * file.percent // 100),
    )

"""Restores a MemoryHub export: all of it, or, if the file is damaged, none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DataError, IntegrityError, models, transaction

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent, AgentVersion, ModelConnection
from memoryhub.audit.log import subject_digest
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import passages, sessions
from memoryhub.conversations.incoming import check_body, fingerprint
from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches
from memoryhub.core.errors import Gone, Invalid
from memoryhub.core.health import warn
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.transfer.files import TextFile
from memoryhub.transfer.json_stream import BrokenJson, JsonStream
from memoryhub.transfer.records import Report, Skip
from memoryhub.transfer.sections import (
    FORMAT,
    LATE,
    NATURAL_KEYS,
    PROJECT_SETTINGS,
    SECTION_OF,
    SECTIONS,
    VERSION,
    Section,
)
from memoryhub.transfer.storing import ERASED, KNOWN

Json = dict[str, Any]
HEADER = ("format", "version", "exported_at", "project", "user_id", "settings")
COUNTED = ("sessions", "messages", "memories")
WITH_PUBLIC_IDS = [
    model for model, key in NATURAL_KEYS.items() if key == ("public_id",)
]


def archive_header(file: TextFile) -> Json | None:
    header: Json = {}
    with file.open() as text:
        stream = JsonStream(text)
        try:
            for key in stream.keys():  # noqa: SIM118 - not a dict
                if key in HEADER:
                    header[key] = stream.value()
                elif len(header) < len(HEADER) and key in {
                    section.name for section in SECTIONS
                }:
                    stream.skip()
                else:
                    break
        except BrokenJson:
            if header.get("format") == FORMAT:
                raise
    if header.get("format") != FORMAT:
        return None
    if header.get("version") != VERSION:
        raise Invalid(
            f"This export is from a newer MemoryHub, or is damaged. This one reads version {VERSION}."
        )
    return header


def _sections_in_order(
    file: TextFile,
) -> Iterator[tuple[Section, Iterator[tuple[int, Any]]]]:
    """One pass, unless a tool has reordered the file's keys."""
    waiting = list(SECTIONS)
    while waiting:
        with file.open() as text:
            stream, seen = JsonStream(text), set()
            for key in stream.keys():  # noqa: SIM118 - not a dict
                seen.add(key)
                if waiting and key == waiting[0].name:
                    yield waiting.pop(0), stream.items()
                else:
                    stream.skip()
        waiting = [section for section in waiting if section.name in seen]


def _value(column: Any, given: Any) -> Any:
    value = column.to_python(given)
    if isinstance(column, models.JSONField):
        fits = isinstance(value, type(column.get_default()))
    else:
        column.run_validators(value)
        fits = (
            column.null
            if value is None
            else not column.choices or value in ("", *dict(column.choices))
        )
    if not fits:
        raise ValidationError("It has no value that this field allows.")
    return value


@dataclass
class Restorer:
    project: Project
    report: Report
    # Rows above these were made by this import.
    newest: dict[Any, int]
    late: list[tuple[Any, int, Any, Any]] = field(default_factory=list)

    def local_ids(self, refs: Iterable[Any]) -> dict[str, str]:
        """Public ids are unique in an installation, so one that another project holds gets a stand-in."""
        wanted, taken = {ref for ref in refs if isinstance(ref, str)}, list[str]()
        for model in WITH_PUBLIC_IDS if wanted else []:
            elsewhere = model._default_manager.exclude(
                **{SECTION_OF[model].project: self.project}
            )
            taken += elsewhere.filter(public_id__in=wanted).values_list(
                "public_id", flat=True
            )
        return {
            ref: ref[:12] + keyed_digest("restored", f"{self.project.pk}:{ref}")[:16]
            for ref in taken
        }

    def look_up(self, model: Any, refs: list[Any]) -> list[int | None]:
        key = NATURAL_KEYS[model]
        renamed = self.local_ids(refs) if model in WITH_PUBLIC_IDS else {}
        wanted = [
            tuple(ref) if isinstance(ref, list) else (renamed.get(ref, ref),)
            for ref in refs
        ]
        rows = (
            SECTION_OF[model]
            .rows(self.project)
            .filter(**{f"{key[0]}__in": {parts[0] for parts in wanted} - {None}})
        )
        found = {
            tuple(
                part.isoformat() if hasattr(part, "isoformat") else part
                for part in parts
            ): pk
            for pk, *parts in rows.values_list("pk", *key)
        }
        return [found.get(parts) for parts in wanted]

    def build(self, section: Section, given: list[Json]) -> list[Any]:
        """Unsaved rows; None for one whose owner is missing, which happens when that was erased."""
        rows: list[Any] = [section.model() for _ in given]
        orphans = set()
        for column in section.fields:
            values = [record.get(section.label(column)) for record in given]
            if not column.is_relation:
                for row, record, value in zip(rows, given, values, strict=True):
                    if section.label(column) in record:
                        setattr(row, column.name, _value(column, value))
            elif column.name not in LATE:
                is_owner = not column.null or column.name in (
                    "user",
                    "session",
                    "agent",
                )
                for position, pk in enumerate(
                    self.look_up(column.related_model, values)
                ):
                    setattr(rows[position], column.attname, pk)
                    if (
                        pk is None
                        and is_owner
                        and (values[position] is not None or not column.null)
                    ):
                        orphans.add(position)
        return [
            None if position in orphans else row for position, row in enumerate(rows)
        ]

    def localize(self, section: Section, pairs: list[tuple[Any, Json]]) -> None:
        """Binds rows to this project, and recomputes what depends on the installation's secret."""
        lessons = [lesson for row, _ in pairs for lesson in getattr(row, "lessons", [])]
        refs = [
            getattr(row, name, None)
            for row, _ in pairs
            for name in ("public_id", "ref")
        ]
        renamed = self.local_ids(
            refs
            + [
                ref
                for one in lessons
                for ref in [one.get("memory"), *one.get("replaces", [])]
            ]
        )
        for lesson in lessons if renamed else []:
            lesson["memory"] = renamed.get(
                lesson.get("memory"), lesson.get("memory", "")
            )
            lesson["replaces"] = [
                renamed.get(ref, ref) for ref in lesson.get("replaces", [])
            ]
        for row, record in pairs:
            row.project_id = row.project_pk = self.project.pk
            if section.model in WITH_PUBLIC_IDS:
                row.public_id = renamed.get(row.public_id, row.public_id)
            if isinstance(row, ContextItem):
                row.ref = renamed.get(row.ref, row.ref)
            elif isinstance(row, Message):
                check_body(row.body, field="body")
                row.fingerprints = " ".join(
                    dict.fromkeys([*row.fingerprints.split(), fingerprint(row)])
                )
            elif isinstance(row, Memory):
                records.derive_from_text(row)
            elif isinstance(row, Retraction) and record.get("sentence"):
                row.sentence_digest = statement_digest(record["sentence"])
            elif isinstance(row, AuditEntry):
                row.subject = (
                    subject_digest(self.project.pk, record["user_id"])
                    if record.get("user_id")
                    else row.subject
                )
                row.also_shown = [
                    subject_digest(self.project.pk, user_id)
                    for user_id in row.also_shown
                ]
                row.details |= {"imported": 1}

    def reason_to_skip(
        self, section: Section, row: Any, known: set[tuple[Any, ...]]
    ) -> str | None:
        if tuple(row.serializable_value(name) for name in section.identity) in known:
            return KNOWN
        parent = (
            section.model._meta.get_field(section.parent) if section.parent else None
        )
        if (
            parent
            and 0
            < (getattr(row, parent.attname) or 0)
            <= self.newest[parent.related_model]
        ):
            return KNOWN
        if isinstance(row, EndUser) and sessions.was_erased(
            self.project.pk, row.external_id
        ):
            return ERASED
        if isinstance(row, Session):
            try:
                sessions.refuse_if_erased(self.project.pk, row.external_id)
            except Gone:
                return ERASED
        if isinstance(row, Memory) and (row.user_id or 0) <= self.newest[EndUser]:
            withdrawn = Retraction.objects.filter(
                user=row.user_id, claim_digest=row.digest, kind="deleted"
            )
            same = records.find_same(
                Scope(self.project, row.user, row.agent),
                name=row.name,
                content=row.content,
            )
            return KNOWN if same or (row.user_id and withdrawn.exists()) else None
        return None

    def add(self, section: Section, given: list[Json]) -> None:
        pairs = [
            (row, record)
            for row, record in zip(self.build(section, given), given, strict=True)
            if row
        ]
        reasons = [ERASED] * (len(given) - len(pairs))
        self.localize(section, pairs)
        known: set[tuple[Any, ...]] = set()
        if section.identity:
            firsts = [row.serializable_value(section.identity[0]) for row, _ in pairs]
            old = section.rows(self.project).filter(pk__lte=self.newest[section.model])
            known = set(
                old.filter(**{f"{section.identity[0]}__in": firsts}).values_list(
                    *section.identity
                )
            )
        verdicts = [self.reason_to_skip(section, row, known) for row, _ in pairs]
        new = [
            pair for pair, reason in zip(pairs, verdicts, strict=True) if reason is None
        ]
        section.model._default_manager.bulk_create([row for row, _ in new])
        if section.model is Agent:
            new = self.adopt_untouched_agents(pairs, new)
        for column in (column for column in section.fields if column.name in LATE):
            self.late += [
                (section.model, row.pk, column, record[column.name])
                for row, record in new
                if record.get(column.name)
            ]
        if section.model is Message:
            self.index([row for row, _ in new])
        if section.model is ModelConnection and new:
            warn(
                self.report.notes,
                "An export holds no model's API key. Enter each again under Settings, Models.",
            )
        if section.name in COUNTED:
            setattr(
                self.report, section.name, getattr(self.report, section.name) + len(new)
            )
            for reason in [*reasons, *filter(None, verdicts)]:
                self.report.skip(Skip("", reason, is_fault=False))

    def adopt_untouched_agents(
        self, pairs: list[tuple[Any, Json]], new: list[tuple[Any, Json]]
    ) -> list[Any]:
        """`assistant` exists from the start. If it is unchanged and unused, the export's takes its place."""
        adopted = []
        for row, record in (pair for pair in pairs if pair[0].pk is None):
            agent = self.project.agents.get(name=row.name)
            if agent.versions.count() == 1 and not (
                self.project.sessions.exists() or self.project.contexts.exists()
            ):
                limits = {
                    "transcript_days": row.transcript_days,
                    "memory_days": row.memory_days,
                }
                Agent.objects.filter(pk=agent.pk).update(
                    created_at=row.created_at, **limits
                )
                agent.versions.all().delete()
                adopted.append((agent, record))
        return new + adopted

    def index(self, messages: list[Message]) -> None:
        versions = AgentVersion.objects.in_bulk(
            {message.agent_version_id for message in messages}
        )
        for message in messages:
            message.agent_version = versions[message.agent_version_id]
        ordered = sorted(messages, key=lambda message: message.session_id)
        for pk, group in groupby(ordered, key=lambda message: message.session_id):
            passages.index(sessions.lock(Session.objects.get(pk=pk)), group)

    def finish(self) -> None:
        if self.project.agents.filter(versions=None).exists():
            raise ValueError("An agent has no version.")
        for model, pk, column, ref in self.late:
            model._default_manager.filter(pk=pk).update(
                **{column.attname: self.look_up(column.related_model, [ref])[0]}
            )
        held = (
            Message.objects.filter(session=models.OuterRef("pk"))
            .values("session")
            .annotate(n=models.Count("pk"))
        )
        counted = models.functions.Coalesce(models.Subquery(held.values("n")), 0)
        self.project.sessions.filter(pk__gt=self.newest[Session]).update(
            message_count=counted
        )


@transaction.atomic
def restore(
    actor: Actor, file: TextFile, header: Json, report: Report, *, dry_run: bool
) -> None:
    project, place = actor.project, "the header"
    warn(report.formats, "MemoryHub")
    newest = {
        s.model: s.model._default_manager.aggregate(pk=models.Max("pk"))["pk"] or 0
        for s in SECTIONS
    }
    restorer = Restorer(project, report, newest)
    try:
        if not project.sessions.exists():
            given = {
                name: value
                for name, value in header.get("settings", {}).items()
                if name in PROJECT_SETTINGS
            }
            checked = {
                name: _value(Project._meta.get_field(name), value)
                for name, value in given.items()
            }
            Project.objects.filter(pk=project.pk).update(**checked)
        for section, items in _sections_in_order(file):
            for batch in batches(items, 100):
                place = (
                    f"{section.name}, between lines {batch[0][0]} and {batch[-1][0]}"
                )
                restorer.add(section, [record for _, record in batch])
        restorer.finish()
    except (
        ValidationError,
        IntegrityError,
        DataError,
        AttributeError,
        TypeError,
        ValueError,
    ) as error:
        raise Invalid(
            f"The export is damaged in {place}. Nothing was imported."
        ) from error
    transaction.set_rollback(dry_run)

"""Turns a batch of an export's records into this project's rows, and picks the new."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memoryhub.accounts.models import EndUser, Project
from memoryhub.audit.log import subject_digest
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.incoming import check_body, fingerprint
from memoryhub.conversations.models import ItemList, Message, Session
from memoryhub.core.bulk import listed
from memoryhub.core.crypto import keyed_digest
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import intake
from memoryhub.text.images import is_flat
from memoryhub.transfer.archive import prompt_items
from memoryhub.transfer.archive.reading import NUMEROUS, Json, unsaved_row
from memoryhub.transfer.archive.sections import Section, section_of, sections
from memoryhub.transfer.imports.probing import erased_sessions, erased_users
from memoryhub.transfer.records import ERASED, KNOWN

TAKEN = "Its id belongs to another user here."
# Links without which a row would become somebody else's, or everybody's.
OWNING_LINKS = ("user", "session", "agent")
Reference = tuple[Any, ...]


@dataclass
class Entry:
    record: Json
    row: Any
    # Why it is passed over. Empty for a row that is to be added.
    reason: str = ""


def _reference(given: Any) -> Reference:
    if isinstance(given, list):
        return tuple(given)
    return (given,)


def _user_ids(entry: Entry) -> list[str]:
    """A user's own id, and that of whom they are a copy."""
    return list(filter(None, [entry.row.external_id, entry.record.get("copy_of")]))


def own_reference(section: Section, record: Json) -> Reference:
    fields = map(section.model._meta.get_field, section.declared.reference)
    return tuple(record.get(section.label(field)) for field in fields)


@dataclass
class Resolver:
    project: Project
    # Rows that aren't to be looked up: the agents', and those that a dry run pretends.
    given: dict[Any, dict[Reference, int]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    # The rows that this restore has made, of the models that others are restored with.
    made: dict[Any, set[int]] = field(default_factory=lambda: defaultdict(set))
    # Users and sessions that must not be linked to, with the reason.
    refused: dict[Any, dict[Reference, str]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def _stand_ins(self, ids: Iterable[Any]) -> dict[str, str]:
        """New ids for those that another project of this installation has taken."""
        wanted = list({public_id for public_id in ids if isinstance(public_id, str)})
        taken: list[str] = []
        for section in sections():
            if wanted and section.declared.reference == ("public_id",):
                rows = section.model.objects.filter(public_id__in=listed(wanted))
                elsewhere = rows.exclude(section.model.in_project(self.project.pk))
                taken += elsewhere.values_list("public_id", flat=True)
        return {
            old: old[:12] + keyed_digest("restored", f"{self.project.pk}:{old}")[:16]
            for old in taken
        }

    def _stored(self, section: Section, values: set[Any]) -> dict[Reference, int]:
        """The project's rows that have these values as their reference."""
        (name,) = section.declared.reference
        renamed = {}
        if name == "public_id":
            renamed = self._stand_ins(values)
        original = {renamed.get(value, value): value for value in values}
        rows = section.rows(self.project).filter(**{f"{name}__in": original})
        found: dict[Reference, int] = {}
        for pk, value in rows.values_list("pk", name):
            if isinstance(value, datetime):
                value = value.isoformat()
            found[(original.get(value),)] = pk
        return found

    def look_up(self, model: Any, references: list[Any]) -> list[int | None]:
        """The primary key here for each reference, or None."""
        section = section_of(model)
        wanted = [_reference(reference) for reference in references]
        found = {
            key: self.given[model][key] for key in wanted if key in self.given[model]
        }
        missing = {key[0] for key in wanted} - {None}
        if section.is_owned and missing:
            found |= self._stored(section, missing)
        return [found.get(key) for key in wanted]

    def entries(self, section: Section, batch: list[Json]) -> list[Entry]:
        if section.model is ItemList:
            lists = prompt_items.by_prompt(batch)
            entries = [Entry(one, prompt_items.unsaved_list(one)) for one in lists]
        else:
            entries = [Entry(record, unsaved_row(section, record)) for record in batch]
        for link in section.fields:
            if link.is_relation and link.related_model is not section.model:
                self._link(section, link, entries)
        self._rename(entries)
        for entry in entries:
            self._localize(section, entry)
        self._judge(section, [entry for entry in entries if not entry.reason])
        return entries

    def _link(self, section: Section, link: Any, entries: list[Entry]) -> None:
        label = section.label(link)
        references = [entry.record.get(label) for entry in entries]
        refused = self.refused[link.related_model]
        pks = self.look_up(link.related_model, references)
        for entry, reference, pk in zip(entries, references, pks, strict=True):
            if refused and (refusal := refused.get(_reference(reference))):
                entry.reason = refusal
            is_needed = not link.null or (link.name in OWNING_LINKS and reference)
            if pk is None and is_needed:
                entry.reason = entry.reason or ERASED
            vars(entry.row)[link.attname] = pk

    def _rename(self, entries: list[Entry]) -> None:
        rows = [entry.row for entry in entries]
        named = [(row, "public_id") for row in rows if hasattr(row, "public_id")]
        lists = [(row, row.items) for row in rows if isinstance(row, ItemList)]
        named += [(item, "ref") for _, items in lists for item in items]
        lessons = [
            one for row in rows if isinstance(row, Message) for one in row.lessons
        ]
        ids = [getattr(row, name) for row, name in named]
        for lesson in lessons:
            ids += [lesson.get("memory"), *lesson.get("replaces", [])]
        renamed = self._stand_ins(ids)
        if not renamed:
            return
        for row, name in named:
            old = getattr(row, name)
            setattr(row, name, renamed.get(old, old))
        for row, items in lists:
            row.items = items
        for lesson in lessons:
            if lesson.get("memory") in renamed:
                lesson["memory"] = renamed[lesson["memory"]]
            lesson["replaces"] = [
                renamed.get(old, old) for old in lesson.get("replaces", [])
            ]

    def _localize(self, section: Section, entry: Entry) -> None:
        """Binds the row to this project, its masking rules and its secret."""
        row, record = entry.row, entry.record
        if section.declared.project == "project":
            row.project = self.project
        if isinstance(row, Message):
            check_body(row.body, field="body")
            row.fingerprints += f" {fingerprint(row)}"
            if not is_flat(row.body):
                row.set_images_aside()
        if section.is_owned:
            self._mask(row)

        if isinstance(row, Message):
            forms = row.fingerprints.split()
            if self.project.masking_rules:
                forms.append(fingerprint(row))
            row.fingerprints = " ".join(dict.fromkeys(forms))
        elif isinstance(row, Session):
            # It rises as the messages are restored.
            row.message_count = 0
        elif isinstance(row, Memory):
            records.derive_from_text(row)
        elif isinstance(row, Retraction) and record.get("sentence"):
            row.sentence_digest = statement_digest(record["sentence"])
        elif isinstance(row, AuditEntry):
            row.project_pk = self.project.pk
            if record.get("user_id"):
                row.subject = subject_digest(self.project.pk, record["user_id"])
            row.also_shown = [
                subject_digest(row.project_pk, one) for one in row.also_shown
            ]
            row.details |= {"imported": 1}

    def _mask(self, row: Any) -> None:
        rules = self.project.masking_rules
        intake.admit(row, rules=rules)
        # In an export, the copies in prompts and revisions may be unmasked too.
        if rules and not isinstance(row, Memory):
            rewrite = intake.rewrite_for(row.ownership, rules)
            for name, value in row.rewritten(rewrite).items():
                setattr(row, name, value)

    def _judge(self, section: Section, entries: list[Entry]) -> None:
        """Gives a reason to each entry that is here already, or must stay out."""
        identity = section.declared.identity
        here = {}

        names = [section.model._meta.get_field(name).attname for name in identity]

        def identity_of(row: Any) -> Reference:
            return tuple([getattr(row, name) for name in names])

        if identity and entries:
            firsts: Any = [getattr(entry.row, names[0]) for entry in entries]
            if section.model in NUMEROUS:
                firsts = listed(firsts)
            alike = section.rows(self.project).filter(**{f"{identity[0]}__in": firsts})
            here = {identity_of(row): row for row in alike}
        erased = self._erased_ids(section, entries)
        for entry in entries:
            twin = here.get(identity_of(entry.row))
            if refusal := self._refusal(entry, twin, erased):
                entry.reason = refusal
                reference = own_reference(section, entry.record)
                self.refused[section.model][reference] = refusal
            elif twin or self._is_known(section, entry.row):
                entry.reason = KNOWN

    def _erased_ids(self, section: Section, entries: list[Entry]) -> set[str]:
        if section.model is EndUser:
            user_ids = [one for entry in entries for one in _user_ids(entry)]
            return erased_users(self.project, user_ids)
        if section.model is Session:
            names = [entry.row.external_id for entry in entries]
            return erased_sessions(self.project, names)
        return set()

    def _refusal(self, entry: Entry, twin: Any, erased: set[str]) -> str:
        """Why a user or a session stays out, with all that is theirs."""
        row = entry.row
        if isinstance(row, EndUser):
            if not erased.isdisjoint(_user_ids(entry)):
                return ERASED
            if twin and twin.is_test != row.is_test:
                return TAKEN
        if isinstance(row, Session):
            if twin and row.user_id not in (None, twin.user_id):
                return TAKEN
            if row.external_id in erased:
                return ERASED
        return ""

    def _is_known(self, section: Section, row: Any) -> bool:
        if parent := section.declared.restored_with:
            link = section.model._meta.get_field(parent)
            parent_pk = getattr(row, link.attname)
            made_parents = self.made[link.related_model]
            return parent_pk is not None and parent_pk not in made_parents
        if not isinstance(row, Memory) or row.user_id in self.made[EndUser]:
            return False
        withdrawn = Retraction.objects.filter(
            user=row.user_id, claim_digest=row.digest, kind=Retraction.Kind.DELETED
        )
        if row.user_id and withdrawn.exists():
            return True
        scope = Scope(self.project, row.user_id, row.agent_id)  # type: ignore[arg-type]
        return records.same_as(scope, name=row.name, content=row.content) is not None

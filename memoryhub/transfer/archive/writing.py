"""Writes a project, or all that is held about one user, as an export."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Field, Max, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.conversations.images import light_batches
from memoryhub.conversations.models import INSTRUCTION_ROLES, Image, ItemList, Message
from memoryhub.core.database import in_order
from memoryhub.learning import builtin
from memoryhub.memories.models import Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.ownership.declaration import Audience
from memoryhub.text import images
from memoryhub.transfer.archive import prompt_items
from memoryhub.transfer.archive.sections import (
    AUDIT,
    FORMAT,
    PROJECT_SETTINGS,
    VERSION,
    Section,
    section_of,
    sections,
)

Json = dict[str, Any]
# Parts of records that are otherwise meant for the user, by section.
FIELDS_FOR: dict[Audience, dict[str, tuple[str, ...]]] = {
    Audience.NOTES: {"revisions": ("reason",)},
    Audience.PROMPTS: {"agent_versions": ("instructions", "variables", "remember")},
}


def _encode(value: Any) -> str:
    return json.dumps(
        value, ensure_ascii=False, default=lambda moment: moment.isoformat()
    )


def _lookups(field: Field) -> list[str]:
    if not field.is_relation:
        return [field.name]
    reference = section_of(field.related_model).declared.reference
    return [f"{field.name}__{key}" for key in reference]


def _joined(parts: list[Any]) -> Any:
    """A reference of several parts is a list. Anything else is its one value."""
    if len(parts) == 1 or parts[0] is None:
        return parts[0]
    return parts


def _records(
    section: Section, rows: QuerySet[Any], left_out: Collection[Audience]
) -> Iterator[Json]:
    hidden = [
        name for kind in left_out for name in FIELDS_FOR[kind].get(section.name, ())
    ]
    lookups = {
        section.label(field): _lookups(field)
        for field in section.fields
        if field.name not in hidden
    }
    columns = [name for names in lookups.values() for name in names]
    for row in in_order(rows.values("pk", *columns), size=100):
        yield {
            label: _joined([row[name] for name in names])
            for label, names in lookups.items()
        }


def _with_images(record: Json) -> Json:
    """Gives a message its images back. Recorded prompts keep their references."""
    digests = images.digests_in(record["body"])
    if not digests:
        return record
    held = Image.objects.filter(
        attachments__message__public_id=record["id"], digest__in=digests
    )
    data_by_digest = dict(held.values_list("digest", "data"))
    return record | {"body": images.with_data(record["body"], data_by_digest)}


def _retracted_sentence(record: Json) -> str | None:
    digest = record["sentence_digest"]
    if not digest:
        return None
    message = Message.objects.filter(public_id=record["message"]).first()
    if message is None:
        return None
    for cited in builtin.citable(message.text):
        if statement_digest(cited) == digest:
            return cited
    return None


def _with_sentence(record: Json) -> Json:
    """Adds a retraction's sentence, since its digest holds in one installation only."""
    return record | {"sentence": _retracted_sentence(record)}


def _with_user_ids(
    actor: Actor, user: EndUser | None, records: Iterator[Json]
) -> Iterator[Json]:
    """Turns audit entries' digests into user ids. An erased user's has none."""
    users = actor.project.users.filter(erasing=False)
    if user:
        users = actor.project.users.filter(pk=user.pk)
    known = {
        audit.subject_digest(actor.project.pk, user_id): user_id
        for user_id in users.values_list("external_id", flat=True)
    }
    for record in records:
        shown = [known[digest] for digest in record["also_shown"] if digest in known]
        yield record | {"user_id": known.get(record["subject"]), "also_shown": shown}


def _header(actor: Actor, user: EndUser | None, left_out: Collection[Audience]) -> Json:
    project = actor.project
    header = {
        "format": FORMAT,
        "version": VERSION,
        "exported_at": timezone.now(),
        "project": project.name,
        "user_id": user.external_id if user else None,
        "settings": {},
    }
    if user is None:
        header["settings"] = {name: getattr(project, name) for name in PROJECT_SETTINGS}
    if left_out:
        header["left_out"] = sorted(left_out)
    return header


def _document(
    actor: Actor, user: EndUser | None, left_out: Collection[Audience]
) -> Iterator[str]:
    # Rows that arrive during the export are left out. The limits are read children
    # first, so that no row within them lacks its parent.
    newest = {
        section: section.model.objects.aggregate(pk=Max("pk"))["pk"] or 0
        for section in reversed(sections())
    }
    yield _encode(_header(actor, user, left_out)).removesuffix("}")
    for section in sections():
        if user:
            rows = section.rows_about(user)
        else:
            rows = section.rows(actor.project)
        if section.declared.audience in left_out:
            rows = rows.none()
        if section.model is Message and Audience.PROMPTS in left_out:
            rows = rows.exclude(role__in=INSTRUCTION_ROLES)
        rows = rows.filter(pk__lte=newest[section])
        if section.model is ItemList:
            records = prompt_items.records_of(rows)
        else:
            records = _records(section, rows, left_out)
        if section.model is Message:
            records = map(_with_images, records)
        if section.model is Retraction:
            records = map(_with_sentence, records)
        if section is AUDIT:
            records = _with_user_ids(actor, user, records)
        yield f',\n"{section.name}": ['
        separator = ""
        for batch in light_batches(records, 50, lambda record: record.get("body")):
            yield separator + ",".join(f"\n  {_encode(record)}" for record in batch)
            separator = ","
        yield "\n]"
    yield "}\n"


def export_archive(
    actor: Actor, user: EndUser | None = None, left_out: Collection[Audience] = ()
) -> Iterator[str]:
    """The export in pieces. `left_out` may name staff's notes and the prompts."""
    details: Json = {}
    if left_out:
        details["left_out"] = sorted(left_out)
    if user:
        actor.require(Permission.EXPORT)
        audit.record(actor, "user.export", f"user:{user.pk}", user=user, **details)
    else:
        actor.require(Permission.ADMINISTER)
        audit.record(actor, "project.export", **details)
    return _document(actor, user, left_out)

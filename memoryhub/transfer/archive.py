"""Writes a project, or all that is held about one user, in the format that `restoring` reads."""

import json
from collections.abc import Iterator
from typing import Any

from django.db.models import Max, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message
from memoryhub.core.database import batches, in_order
from memoryhub.learning import builtin
from memoryhub.memories.models import Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.transfer.sections import (
    FORMAT,
    NATURAL_KEYS,
    PROJECT_SETTINGS,
    SECTIONS,
    VERSION,
    Section,
)

Json = dict[str, Any]


def _encode(value: Any) -> str:
    return json.dumps(
        value, ensure_ascii=False, default=lambda moment: moment.isoformat()
    )


def _records(section: Section, rows: QuerySet[Any]) -> Iterator[Json]:
    lookups = {
        section.label(field): [
            f"{field.name}__{key}"
            for key in NATURAL_KEYS[field.related_model]  # type: ignore[index]
        ]
        if field.is_relation
        else [field.name]
        for field in section.fields
    }
    for row in in_order(
        rows.values("pk", *(name for names in lookups.values() for name in names)),
        size=100,
    ):
        values = {
            label: [row[name] for name in names] for label, names in lookups.items()
        }
        yield {
            label: parts if len(parts) > 1 and parts[0] is not None else parts[0]
            for label, parts in values.items()
        }


def _with_sentence(record: Json) -> Json:
    """Digests depend on the installation's secret, so the sentence that one stands for goes along."""
    message = (
        record["sentence_digest"]
        and Message.objects.filter(public_id=record["message"]).first()
    )
    said = (
        (candidate.sentence for candidate in builtin.extract(message.text))
        if message
        else ()
    )
    return record | {
        "sentence": next(
            (
                text
                for text in said
                if statement_digest(text) == record["sentence_digest"]
            ),
            None,
        )
    }


def _with_user_ids(
    actor: Actor, user: EndUser | None, records: Iterator[Json]
) -> Iterator[Json]:
    """The same for the audit log. An erased user's digest has no id to become."""
    ids = (
        [user.external_id]
        if user
        else actor.project.users.filter(erasing=False).values_list(
            "external_id", flat=True
        )
    )
    known = {
        audit.subject_digest(actor.project.pk, user_id): user_id for user_id in ids
    }
    for record in records:
        shown = [
            known[digest] for digest in record.pop("also_shown") if digest in known
        ]
        yield record | {"user_id": known.get(record["subject"]), "also_shown": shown}


def _document(actor: Actor, user: EndUser | None) -> Iterator[str]:
    project = actor.project
    header = {
        "format": FORMAT,
        "version": VERSION,
        "exported_at": timezone.now(),
        "project": project.name,
    }
    header["user_id"] = user.external_id if user else None
    header["settings"] = (
        {} if user else {name: getattr(project, name) for name in PROJECT_SETTINGS}
    )
    # Children first, so that however the data grows meanwhile, no row is exported without its parent.
    newest = {
        s.name: s.model._default_manager.aggregate(pk=Max("pk"))["pk"] or 0
        for s in reversed(SECTIONS)
    }
    yield _encode(header)[:-1]
    for section in SECTIONS:
        records = _records(
            section, section.rows(project, user).filter(pk__lte=newest[section.name])
        )
        if section.model is Retraction:
            records = map(_with_sentence, records)
        elif section.model is AuditEntry:
            records = _with_user_ids(actor, user, records)
        yield f',\n"{section.name}": ['
        for number, batch in enumerate(batches(records, 50)):
            yield "," * bool(number) + ",".join(
                f"\n  {_encode(record)}" for record in batch
            )
        yield "\n]"
    yield "}\n"


def export_archive(actor: Actor, user: EndUser | None = None) -> Iterator[str]:
    actor.require(Permission.EXPORT if user else Permission.ADMINISTER)
    audit.record(
        actor,
        "user.export" if user else "project.export",
        f"user:{user.pk}" if user else "",
        user=user,
    )
    return _document(actor, user)

"""Names the records that audit entries refer to, for as long as those exist.

An entry holds only an id, such as `session:17` or `mem_…`, so that a name goes when
its record does.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model

from memoryhub.accounts.models import ApiKey, EndUser
from memoryhub.agents.models import Agent, ModelConnection
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Context, Flag, Message, Note, Session
from memoryhub.dashboard.shared.lookups import follow
from memoryhub.dashboard.shared.screen import PageRequest, link
from memoryhub.memories.models import Memory, Revision
from memoryhub.privacy.models import Erasure
from memoryhub.quality.models import Price
from memoryhub.webhooks.addresses import parse
from memoryhub.webhooks.models import Webhook
from memoryhub.workbench.models import Scenario

NUMBERED = re.compile(r"([a-z]+):([0-9]{1,15})")
PUBLIC_ID = re.compile(r"([a-z]+)_[0-9a-z]+")


@dataclass(frozen=True)
class Target:
    label: str
    owner: str = ""
    address: str = ""


@dataclass(frozen=True)
class Kind:
    """How to load, name and link one kind of record."""

    noun: str
    model: type[Model]
    # Lookups from a record to its project and to its user, where it has them.
    project: str = "project"
    user: str = ""
    label: Callable[[Any], str] | None = None
    screen: str = ""


def _name_of(user: EndUser) -> str:
    # A test user may have a real user's name.
    if user.is_test:
        return f"{user.label} (test)"
    return user.label


def _in_session(noun: str, model: type[Model], screen: str = "") -> Kind:
    return Kind(
        noun,
        model,
        project="session__project",
        user="session__user",
        label=lambda row: f"{noun} in {row.session.external_id}",
        screen=screen,
    )


NUMBERED_KINDS = {
    "session": Kind(
        "Conversation",
        Session,
        user="user",
        label=lambda session: session.external_id,
        screen="conversation",
    ),
    "user": Kind("User", EndUser, label=_name_of, screen="user"),
    "staff": Kind("Staff member", User, project="", label=lambda user: user.username),
    "key": Kind("Key", ApiKey, label=lambda key: key.name),
    "agent": Kind("Agent", Agent, label=lambda agent: agent.name, screen="agent"),
    "model": Kind("Model", ModelConnection, label=lambda model: model.name),
    "price": Kind("Price", Price, label=lambda price: price.model),
    "scenario": Kind(
        "Scenario", Scenario, label=lambda scenario: scenario.name, screen="scenario"
    ),
    "note": _in_session("Note", Note),
    "flag": _in_session("Flag", Flag),
    "revision": Kind("Revision", Revision, "memory__project", user="memory__user"),
}
PUBLIC_KINDS = {
    "mem": Kind("Memory", Memory, user="user", screen="memory"),
    "msg": _in_session("Message", Message, screen="message"),
    "ctx": Kind("Prompt", Context, user="user"),
    "whk": Kind("Webhook", Webhook, label=lambda webhook: parse(webhook.url).host),
    "era": Kind("Erasure", Erasure, screen="erasure"),
}


@dataclass(frozen=True)
class Reference:
    kind: Kind
    field: str
    key: int | str


def _reference(entry: AuditEntry) -> Reference | None:
    numbered = NUMBERED.fullmatch(entry.target)
    # A restored entry's numbers are another database's, and mean other records here.
    if numbered and numbered[1] in NUMBERED_KINDS and "imported" not in entry.details:
        return Reference(NUMBERED_KINDS[numbered[1]], "id", int(numbered[2]))
    public = PUBLIC_ID.fullmatch(entry.target)
    if public and public[1] in PUBLIC_KINDS:
        return Reference(PUBLIC_KINDS[public[1]], "public_id", entry.target)
    return None


def _load(request: PageRequest, references: list[Reference]) -> dict[Reference, Model]:
    """The records that still exist, in one query for each kind."""
    keys = defaultdict(list)
    for reference in references:
        keys[reference.kind, reference.field].append(reference.key)
    records = {}
    for (kind, field), wanted in keys.items():
        rows = kind.model._default_manager.all()
        if kind.project:
            rows = rows.filter(**{kind.project: request.actor.project})
        if kind.user:
            rows = rows.select_related(kind.user)
        for key, row in rows.in_bulk(wanted, field_name=field).items():
            records[Reference(kind, field, key)] = row
    return records


def _target(request: PageRequest, reference: Reference, record: Model) -> Target:
    kind = reference.kind
    label = kind.noun
    if kind.label:
        label = kind.label(record) or kind.noun
    owner_name = ""
    if kind.user and (owner := follow(record, kind.user)):
        owner_name = _name_of(owner)
    address = ""
    if kind.screen:
        address = link(request, kind.screen, reference.key)
    return Target(label, owner_name, address)


def name_targets(
    request: PageRequest, entries: Sequence[AuditEntry]
) -> dict[int, Target]:
    """Each entry's target, by the entry's pk. An id of no known kind stays as it is."""
    references = {entry.pk: _reference(entry) for entry in entries}
    records = _load(request, [known for known in references.values() if known])
    targets = {}
    for entry in entries:
        reference = references[entry.pk]
        if reference and reference in records:
            target = _target(request, reference, records[reference])
        elif reference and "imported" not in entry.details:
            target = Target(f"{reference.kind.noun} {reference.key} (deleted)")
        else:
            target = Target(entry.target)
        targets[entry.pk] = target
    return targets

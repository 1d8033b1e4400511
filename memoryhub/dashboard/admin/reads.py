"""Records in the audit log whose data the Django admin has shown."""

from collections.abc import Iterable

from django.db.models import Model

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.dashboard.admin.rules import RULES


def _kind(model: type[Model]) -> str:
    """What the audit log calls a model."""
    if model is EndUser:
        return "user"
    return str(model._meta.model_name)


def record_list(actor: Actor, model: type[Model], rows: Iterable[Model]) -> None:
    """Records the listed rows that are in this actor's project, if there are any."""
    rules = RULES[model]
    if rules.user is None:
        return
    theirs = [row for row in rows if rules.project_pk_of(row) == actor.project.pk]
    if theirs:
        owners = [rules.owner_of(row) for row in theirs]
        audit.record(actor, f"{_kind(model)}.list", shown=owners, admin=1)


def record_view(actor: Actor, row: Model) -> None:
    rules = RULES[type(row)]
    if rules.user is None:
        return
    kind = _kind(type(row))
    target = getattr(row, "public_id", f"{kind}:{row.pk}")
    owner = rules.owner_of(row)
    audit.record(actor, f"{kind}.view", target, user=owner, shown=[owner], admin=1)

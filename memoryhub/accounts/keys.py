"""API keys. Only a digest is stored, so a key is shown once."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import ApiKey
from memoryhub.audit import log as audit
from memoryhub.core.crypto import token_digest
from memoryhub.core.errors import Invalid
from memoryhub.core.querying.prepared import Prepared

# Coarse on purpose: a write for every request would slow reads.
LAST_USE_PRECISION = timedelta(minutes=1)


def _check_name(name: str) -> str:
    if not name.strip() or len(name) > 100 or not name.isprintable():
        raise Invalid("A key's name is 1 to 100 printable characters.", field="name")
    return name.strip()


def _check_rate(rate_limit: int | None) -> int | None:
    if rate_limit is not None and not 1 <= rate_limit <= 10**9:
        raise Invalid(
            "The rate limit is 1 to 1,000,000,000 requests a minute.",
            field="rate_limit",
        )
    return rate_limit


@transaction.atomic
def create_key(
    actor: Actor, *, name: str, scope: str = "write", rate_limit: int | None = None
) -> str:
    """Creates a key and returns its secret, which can't be read again."""
    actor.require(Permission.ADMINISTER)
    if scope not in ApiKey.Scope.values:
        raise Invalid(
            f"scope must be one of: {', '.join(ApiKey.Scope.values)}.", field="scope"
        )
    token = f"mh_{secrets.token_hex(24)}"
    key = ApiKey.objects.create(
        project=actor.project,
        name=_check_name(name),
        scope=scope,
        rate_limit=_check_rate(rate_limit),
        digest=token_digest(token),
        hint=token[:7],
    )
    audit.record(actor, "key.create", f"key:{key.pk}", scope=[scope])
    return token


@transaction.atomic
def update_key(actor: Actor, key: ApiKey, *, name: str, rate_limit: int | None) -> None:
    actor.require(Permission.ADMINISTER)
    actor.project.keys.filter(pk=key.pk).update(
        name=_check_name(name), rate_limit=_check_rate(rate_limit)
    )
    audit.record(actor, "key.edit", f"key:{key.pk}")


@transaction.atomic
def revoke_key(actor: Actor, key: ApiKey) -> None:
    actor.require(Permission.ADMINISTER)
    audit.record(actor, "key.revoke", f"key:{key.pk}")
    actor.project.keys.filter(pk=key.pk).delete()


_key_with = Prepared(
    lambda digest: ApiKey.objects.select_related("project").filter(digest=digest)
)


def find_key(token: str) -> ApiKey | None:
    """The key with this secret, if there is one. Notes that it was used."""
    key = _key_with.first(token_digest(token))
    if key is None:
        return None
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > LAST_USE_PRECISION:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return key

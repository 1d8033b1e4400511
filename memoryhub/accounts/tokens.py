"""Short-lived tokens, which a server hands to a browser in place of its key."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import BrowserToken
from memoryhub.accounts.users import ensure_user
from memoryhub.core.crypto import token_digest

PREFIX = "mh_browser_"


@transaction.atomic
def issue_token(
    actor: Actor, *, user_id: str, agent_name: str, seconds: int
) -> tuple[str, BrowserToken]:
    """The actor is a key. Revoking that key ends its tokens too."""
    actor.require(Permission.WRITE)
    assert actor.kind == "key"
    assert actor.pk is not None
    token = PREFIX + secrets.token_hex(24)
    return token, BrowserToken.objects.create(
        digest=token_digest(token),
        user=lock_user(ensure_user(actor, user_id).pk),
        key_id=actor.pk,
        agent_name=agent_name,
        expires_at=timezone.now() + timedelta(seconds=seconds),
    )


def find_token(token: str) -> BrowserToken | None:
    live = BrowserToken.objects.filter(
        expires_at__gt=timezone.now(), user__erasing=False
    )
    return (
        live.select_related("user", "key__project")
        .filter(digest=token_digest(token))
        .first()
    )


def token_actor(token: BrowserToken) -> Actor:
    permissions = frozenset({Permission.READ, Permission.WRITE})
    return Actor(
        token.key.project,
        "token",
        token.pk,
        token.key.name,
        permissions,
        only_user=token.user,
    )


def drop_expired_tokens() -> None:
    BrowserToken.objects.filter(expires_at__lte=timezone.now()).delete()

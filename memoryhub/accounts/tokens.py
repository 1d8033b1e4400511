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
    """Creates a token for one user and agent, and returns its secret and its row.

    The actor must be a key. Revoking that key ends its tokens too.
    """
    actor.require(Permission.WRITE)
    assert actor.kind == "key"
    assert actor.pk is not None
    token = PREFIX + secrets.token_hex(24)
    user = lock_user(ensure_user(actor, user_id).pk)
    row = BrowserToken.objects.create(
        digest=token_digest(token),
        user=user,
        key_id=actor.pk,
        agent_name=agent_name,
        expires_at=timezone.now() + timedelta(seconds=seconds),
    )
    return token, row


def find_token(token: str) -> BrowserToken | None:
    """The token with this secret, unless it has expired or its user is being erased."""
    live = BrowserToken.objects.filter(
        digest=token_digest(token), expires_at__gt=timezone.now(), user__erasing=False
    )
    return live.select_related("user", "key__project").first()


def token_actor(token: BrowserToken) -> Actor:
    return Actor(
        project=token.key.project,
        kind="token",
        pk=token.pk,
        name=token.key.name,
        permissions=frozenset({Permission.READ, Permission.WRITE}),
        only_user=token.user,
    )


def drop_expired_tokens() -> None:
    BrowserToken.objects.filter(expires_at__lte=timezone.now()).delete()

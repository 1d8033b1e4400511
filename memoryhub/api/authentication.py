"""Bearer keys and browser tokens, and the rate limit on each."""

import time
from dataclasses import dataclass

from django.conf import settings
from django.core.cache import caches
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from memoryhub.accounts import tokens
from memoryhub.accounts.actors import Actor, key_actor
from memoryhub.accounts.keys import find_key
from memoryhub.core.errors import TooFrequent, Unauthenticated
from memoryhub.core.health import tolerate

HOW_TO = (
    "Create one under Settings in the dashboard, or with `manage.py create_key NAME`."
)
TOKEN_RATE_LIMIT = 120
COUNTER_SECONDS = 120


@dataclass(frozen=True)
class Credential:
    actor: Actor
    # The agent that a browser token is bound to.
    agent_name: str | None = None


def _increment(counter: str) -> int:
    cache = caches["limits"]
    try:
        return cache.incr(counter)
    except ValueError:
        # The minute's first request, unless another one has just added the counter.
        if cache.add(counter, 1, COUNTER_SECONDS):
            return 1
        return cache.incr(counter)


def _count_request(actor: Actor, limit: int) -> None:
    minute, second = divmod(int(time.time()), 60)
    count = 0
    with tolerate("rate limiter", "Requests are not being limited."):
        count = _increment(f"memoryhub:rate:{actor.kind}:{actor.pk}:{minute}")
    if count > limit:
        refusal = TooFrequent(
            f"This {actor.kind} is over its limit of {limit:,} requests a minute."
        )
        refusal.headers["Retry-After"] = str(60 - second)
        raise refusal


def identify(authorization: str) -> Credential:
    scheme, _, secret = authorization.strip().partition(" ")
    secret = secret.strip()
    if scheme.lower() != "bearer" or not secret:
        raise Unauthenticated(
            f"Send an API key as `Authorization: Bearer KEY`. {HOW_TO}"
        )
    if secret.startswith(tokens.PREFIX):
        token = tokens.find_token(secret)
        if token is None:
            raise Unauthenticated(
                "This token is unknown or has expired. "
                "Get another from POST /api/v1/tokens."
            )
        credential = Credential(tokens.token_actor(token), token.agent_name)
        limit = TOKEN_RATE_LIMIT
    else:
        key = find_key(secret)
        if key is None:
            raise Unauthenticated(f"This API key is unknown or was revoked. {HOW_TO}")
        credential = Credential(key_actor(key))
        limit = key.rate_limit or settings.MEMORYHUB_RATE_LIMIT
    _count_request(credential.actor, limit)
    return credential


class KeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Credential]:
        return None, identify(request.META.get("HTTP_AUTHORIZATION", ""))

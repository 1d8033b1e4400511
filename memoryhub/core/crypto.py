"""Digests and encryption under the installation's secret."""

import base64
import hashlib
import hmac
from collections.abc import Iterable
from functools import cache

from cryptography.fernet import Fernet
from django.conf import settings
from django.utils.crypto import salted_hmac


@cache
def _keyed_for(purpose: str, secret: str) -> hmac.HMAC:
    """Deriving the key takes longer than a digest, and an erasure makes thousands."""
    return salted_hmac(f"memoryhub.{purpose}", "", secret, algorithm="sha256")


def keyed_digest(purpose: str, text: str) -> str:
    """A digest that recognises text, but can't test guesses without the secret."""
    digest = _keyed_for(purpose, settings.SECRET_KEY).copy()
    digest.update(text.encode())
    return digest.hexdigest()[:32]


def quick_digests(purpose: str, texts: Iterable[str]) -> list[bytes]:
    """As `keyed_digest`, for thousands: BLAKE2 takes a quarter of an HMAC's time."""
    key = _keyed_for(f"quick.{purpose}", settings.SECRET_KEY).digest()
    keyed = hashlib.blake2b(key=key, digest_size=16)
    digests = []
    for text in texts:
        digest = keyed.copy()
        digest.update(text.encode())
        digests.append(digest.digest())
    return digests


def token_digest(token: str) -> str:
    """A digest for long random tokens, which need no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _cipher() -> Fernet:
    key = salted_hmac("memoryhub.cipher", "", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))


def encrypt(text: str) -> str:
    if not text:
        return ""
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    if not token:
        return ""
    return _cipher().decrypt(token.encode()).decode()

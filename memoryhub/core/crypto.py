"""Digests and encryption under the installation's secret."""

import base64
import hashlib

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def keyed_digest(purpose: str, text: str) -> str:
    """A digest that recognises text, but can't test guesses without the secret."""
    digest = salted_hmac(f"memoryhub.{purpose}", text, algorithm="sha256")
    return digest.hexdigest()[:32]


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

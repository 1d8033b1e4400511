"""Digests and encryption under the installation's secret."""

import base64
import hashlib

from cryptography.fernet import Fernet
from django.utils.crypto import salted_hmac


def keyed_digest(purpose: str, text: str) -> str:
    """Recognises text seen before. Without the secret it can't be tested against guesses."""
    return salted_hmac(f"memoryhub.{purpose}", text, algorithm="sha256").hexdigest()[
        :32
    ]


def token_digest(token: str) -> str:
    """For long random tokens, which need no slow hash."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _cipher() -> Fernet:
    return Fernet(
        base64.urlsafe_b64encode(
            salted_hmac("memoryhub.cipher", "", algorithm="sha256").digest()
        )
    )


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode() if text else ""


def decrypt(token: str) -> str:
    return _cipher().decrypt(token.encode()).decode() if token else ""

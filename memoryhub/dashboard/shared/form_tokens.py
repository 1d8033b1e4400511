"""The token in every form: it names one showing of the form, to one person."""

import secrets

from django.core import signing
from django.http import QueryDict

FIELD = "submission"
CSRF_FIELD = "csrfmiddlewaretoken"
SALT = "memoryhub.form"


def new_token(staff_pk: int) -> str:
    """Only the person is signed, so that a page's script can renew the random part."""
    person = signing.Signer(salt=SALT).sign(str(staff_pk))
    return f"{person}.{secrets.token_hex(16)}"


def shown_to(values: QueryDict) -> int | None:
    """Who was shown the form that sent these values. None without a token of ours."""
    person, _, _ = values.get(FIELD, "").rpartition(".")
    try:
        return int(signing.Signer(salt=SALT).unsign(person))
    except signing.BadSignature:
        return None

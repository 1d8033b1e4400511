"""The ids of test users, which are kept apart from those that real clients send."""

import hashlib
import re
import secrets

from django.utils.text import slugify

RESERVED = re.compile(r"mh_test_[a-z0-9_-]*_[0-9a-f]{12}")
# Of the copy of a whole user on which relearning is rehearsed. No name leads to it,
# since a slug never begins with an underscore.
STAND_IN_PREFIX = "mh_test__stand_in_"


def new_stand_in_id() -> str:
    return STAND_IN_PREFIX + secrets.token_hex(6)


def is_reserved(user_id: str) -> bool:
    return RESERVED.fullmatch(user_id) is not None


def reserved_id(name: str) -> str:
    """The id of the test user with this name. A reserved id is returned as it is.

    It doesn't depend on the secret, so it holds wherever an export is restored.
    """
    if is_reserved(name):
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()
    slug = slugify(name)[:40]
    return f"mh_test_{slug}_{digest[:12]}"

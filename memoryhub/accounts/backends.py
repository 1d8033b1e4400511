"""What Django's sign-in and its lock-out are configured with."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.http import HttpRequest

from memoryhub.core.crypto import keyed_digest


class WithoutPassword(ModelBackend):
    """Holds the sessions that began with a link or at the provider.

    So turning passwords off ends only the sessions that began with one.
    """

    def authenticate(self, *args: Any, **credentials: Any) -> None:
        return None


def name_to_lock(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """The name that wrong attempts are counted under.

    One that isn't on the staff is stored as a digest, since it may be a password.
    """
    name = (credentials or request.POST).get("username") or ""
    if User.objects.filter(username=name).exists():
        return name
    return keyed_digest("sign-in", name)

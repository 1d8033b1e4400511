"""Finds the client's address behind proxies, for the lock-out after wrong passwords."""

from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest


def _without_port(address: str) -> str:
    if address.startswith("["):
        return address[1:].partition("]")[0]
    if address.count(":") == 1:
        return address.partition(":")[0]
    return address


def client_address(request: HttpRequest) -> str | None:
    """The address that the outermost trusted proxy saw, or else the connection's.

    Each proxy appends to X-Forwarded-For. What comes before is the client's own claim.
    """
    trusted = settings.MEMORYHUB_TRUSTED_PROXIES
    direct = request.META.get("REMOTE_ADDR")
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    if not 0 < trusted <= len(forwarded):
        return direct
    try:
        return str(ip_address(_without_port(forwarded[-trusted].strip())))
    except ValueError:
        return direct

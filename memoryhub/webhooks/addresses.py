"""Decides which addresses a webhook may call."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import quote, urlsplit

from django.conf import settings

from memoryhub.core.database import release_connection
from memoryhub.core.errors import Invalid
from memoryhub.core.hosts import NAME, Address, HostRule, is_public, literal_address
from memoryhub.core.warnings import warn

LONGEST_URL = 2000
DEFAULT_PORTS = {"http": 80, "https": 443}
NOT_A_URL = "url must be an http or https address, such as https://example.com/hook."
PRIVATE = (
    "That host is private or loopback. Whoever runs the server can allow it in "
    "MEMORYHUB_WEBHOOK_HOSTS."
)
NOT_FOUND = "The host's name can't be found."


@dataclass(frozen=True)
class Receiver:
    """A webhook's URL, in the parts that a request needs."""

    url: str
    is_secure: bool
    host: str
    port: int
    # With the query.
    path: str


def _refusal(message: str) -> Invalid:
    return Invalid(message, field="url")


def parse(url: str) -> Receiver:
    if len(url) > LONGEST_URL:
        raise _refusal(f"url is over the limit of {LONGEST_URL} characters.")
    if " " in url or not url.isprintable():
        raise _refusal("url has a space or a control character in it.")
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna").decode()
        port = parts.port
    except ValueError as error:
        raise _refusal(NOT_A_URL) from error
    is_host = NAME.fullmatch(host.removesuffix(".")) or literal_address(host)
    if parts.scheme not in DEFAULT_PORTS or not is_host or port == 0:
        raise _refusal(NOT_A_URL)
    if "@" in parts.netloc:
        raise _refusal(
            "url can't hold a name or a password. The signature shows who is calling."
        )
    path = parts.path or "/"
    if parts.query:
        path += f"?{parts.query}"
    return Receiver(
        url,
        is_secure=parts.scheme == "https",
        host=host,
        port=port or DEFAULT_PORTS[parts.scheme],
        path=quote(path, safe="%/?:@!$&'()*+,;="),
    )


def look_up(name: str) -> list[Address]:
    """The addresses that a name has now. None if it can't be found."""
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return list(dict.fromkeys(ip_address(place[0]) for *_, place in found))


def _addresses_of(host: str) -> list[Address]:
    literal = literal_address(host)
    if literal is not None:
        return [literal]
    if host.removesuffix(".").rpartition(".")[2] == "localhost":
        return [IPv4Address("127.0.0.1"), IPv6Address("::1")]
    return look_up(host)


def may_call(receiver: Receiver, address: Address) -> bool:
    if is_public(address):
        return True
    rules = map(HostRule.parse, settings.MEMORYHUB_WEBHOOK_HOSTS)
    return any(rule.allows(receiver.host, address, receiver.port) for rule in rules)


def callable_addresses(receiver: Receiver) -> list[Address]:
    """Those of the host's addresses that may be called. Refuses if it has only others.

    Connect to one of these, not to the name, whose owner can change it at any moment.
    """
    found = _addresses_of(receiver.host)
    allowed = [address for address in found if may_call(receiver, address)]
    if found and not allowed:
        raise _refusal(PRIVATE)
    return allowed


def check_receiver(url: str) -> Receiver:
    """Checks a new webhook's URL. A look-up can be slow, so hold no lock meanwhile."""
    receiver = parse(url.strip())
    release_connection()
    if not callable_addresses(receiver):
        warn(f"{NOT_FOUND} Deliveries fail until it can.")
    return receiver

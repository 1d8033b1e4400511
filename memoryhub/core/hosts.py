"""Tells public addresses from private ones, and reads lists of allowed hosts.

Nothing here looks a name up or makes a connection.
"""

import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import (
    IPv4Address,
    IPv4Network,
    IPv6Address,
    IPv6Network,
    ip_address,
    ip_network,
)

Address = IPv4Address | IPv6Address

NAME = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")
WITH_PORT = re.compile(r"(\[.+\]|[^:]+):([0-9]{1,5})")
NAT64 = IPv6Network("64:ff9b::/96")
# Python takes these for public: the first only in older versions, and the second,
# which is Azure's own services, in all.
ALSO_PRIVATE = (IPv4Network("192.0.0.0/24"), IPv4Network("168.63.129.16/32"))


def literal_address(host: str) -> Address | None:
    """The address that a host spells out, also in old forms such as `0x7f.1`."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


def _unwrapped(address: Address) -> Address:
    """The IPv4 address that an IPv6 one leads to, if it is of such a kind."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: Address) -> bool:
    address = _unwrapped(address)
    if isinstance(address, IPv6Address) and address.is_site_local:
        return False
    if address.is_multicast or address.is_reserved:
        return False
    return address.is_global and not any(address in each for each in ALSO_PRIVATE)


@dataclass(frozen=True)
class HostRule:
    """A name, an address or a network, on one port or on all."""

    name: str = ""
    network: IPv4Network | IPv6Network | None = None
    port: int | None = None

    @classmethod
    def parse(cls, entry: str) -> "HostRule":
        """Raises `ValueError` for anything else, such as a URL or a wildcard."""
        host = entry.lower()
        port = None
        if with_port := WITH_PORT.fullmatch(host):
            host, port = with_port[1], int(with_port[2])
        with suppress(ValueError):
            return cls(network=ip_network(host.strip("[]"), strict=False), port=port)
        name = host.removesuffix(".")
        if not NAME.fullmatch(name):
            raise ValueError(entry)
        return cls(name=name, port=port)

    def allows(self, host: str, address: Address, port: int) -> bool:
        if self.port not in (None, port):
            return False
        if self.network is not None:
            return address in self.network
        return host.removesuffix(".") == self.name

"""Network addresses as users type them."""

import ipaddress
from urllib.parse import urlsplit

from uatr.errors import UatrError


def split_address(text: str, *, default_port: int | None = None) -> tuple[str, int]:
    """`HOST:PORT`, with an IPv6 host in brackets."""
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname, default_port if parts.port is None else parts.port
    except ValueError:
        host = port = None
    if not host or port is None:
        raise UatrError(f"{text} is not an address.", "Write HOST:PORT.")
    return host, port


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

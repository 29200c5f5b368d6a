"""Network addresses as users type them."""

import ipaddress
from typing import NamedTuple
from urllib.parse import urlsplit

from uatr.base.errors import UatrError
from uatr.base.text import printable

_MAX_PREFIX_LETTERS = 1000


class BrokerAddress(NamedTuple):
    host: str
    port: int
    prefix: str
    """What every topic starts with."""
    is_secure: bool


def split_address(text: str, *, default_port: int | None = None) -> tuple[str, int]:
    """`HOST:PORT`, with an IPv6 host in brackets."""
    try:
        parts = urlsplit(f"//{text}")
        host, port = parts.hostname, default_port if parts.port is None else parts.port
        (host or "").encode("idna")  # as a socket will, which fails on an empty or overlong part
    except ValueError:
        host = port = None
    if not host or port is None or " " in host or not text.isprintable():
        raise UatrError(f"{text} is not an address.", "Write HOST:PORT.")
    return host, port


def broker_address(text: str) -> BrokerAddress:
    """`mqtt[s]://HOST[:PORT][/PREFIX]`."""
    if "@" in text:
        raise UatrError(
            "The MQTT address holds credentials, which every user of this machine could read.",
            "Put them in UATR_MQTT_USERNAME and UATR_MQTT_PASSWORD, or in the --config file.",
        )
    refusal = UatrError(
        f"{printable(text)} is not an MQTT address.",
        "Write mqtts://HOST[:PORT][/PREFIX], with an IPv6 host in brackets, and no +, # or ? in the prefix.",
    )
    try:
        url = urlsplit(text)
        is_secure = url.scheme == "mqtts"
        host, port = split_address(url.netloc, default_port=8883 if is_secure else 1883)
    except (ValueError, UatrError):
        raise refusal from None
    prefix = url.path.strip("/") or "uatr"
    is_topic = text.isprintable() and not set("+#?") & set(text) and len(prefix) <= _MAX_PREFIX_LETTERS
    if url.scheme not in ("mqtt", "mqtts") or port == 0 or not is_topic:
        raise refusal
    return BrokerAddress(host, port, prefix, is_secure)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"

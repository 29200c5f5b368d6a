"""The three ways in which a receiver's sentences arrive: UDP, TCP and a serial port."""

import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from uatr.base.errors import UatrError
from uatr.base.text import printable
from uatr.live.addresses import split_address

Read = Callable[[], bytes]
"""Gives what has arrived, or nothing after a short wait. Raises `OSError` when the feed is lost."""
OpenPort = Callable[[], AbstractContextManager[Read]]

_WAIT_S = 0.25
_CONNECT_S = 5.0
_READ_BYTES = 1 << 16


def port_opener(source: str, baud: int) -> OpenPort:
    """Checks `source` at once. Nothing is opened until the result is called."""
    if source.startswith("/"):
        return partial(_serial, source, baud)
    scheme, _, address = source.partition("://")
    if scheme not in ("udp", "tcp") or "@" in address:
        shown = printable(source.rpartition("@")[2])
        raise UatrError(
            f"{shown} is no source of live AIS.", "Write udp://PORT, tcp://HOST:PORT, or a serial device's full path."
        )
    port_alone = address.removeprefix(":")
    host, port = split_address(f"127.0.0.1:{port_alone}" if port_alone.isdigit() else address)
    return partial(_udp if scheme == "udp" else _tcp, host, port)


@contextmanager
def _udp(host: str, port: int) -> Iterator[Read]:
    def read() -> bytes:
        try:
            # A datagram holds whole sentences, and some senders leave out the last line's end.
            return listener.recv(_READ_BYTES) + b"\n"
        except TimeoutError:
            return b""

    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind((host, port))
        listener.settimeout(_WAIT_S)
        yield read


@contextmanager
def _tcp(host: str, port: int) -> Iterator[Read]:
    def read() -> bytes:
        try:
            data = connection.recv(_READ_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionError("the server closed the connection")
        return data

    with socket.create_connection((host, port), timeout=_CONNECT_S) as connection:
        connection.settimeout(_WAIT_S)
        yield read


@contextmanager
def _serial(device: str, baud: int) -> Iterator[Read]:
    import serial

    with serial.Serial(device, baud, timeout=_WAIT_S) as port:
        yield lambda: port.read(port.in_waiting or 1)

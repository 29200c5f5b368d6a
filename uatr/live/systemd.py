"""Readiness and watchdog notices to systemd, as sd_notify(3) describes them."""

import os
import socket
from contextlib import suppress


def notify(state: str) -> None:
    """Does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.setblocking(False)
            link.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)

"""What OSS and ALSA both give."""

from collections.abc import Callable
from typing import NamedTuple

from uatr.base.errors import UatrError

READ_S = 0.1


class Unavailable(Exception):
    """The device is not there just now. Unlike a `UatrError`, this is worth retrying."""


class Card(NamedTuple):
    name: str
    interface: str
    rate_hz: int
    channels: int
    dtype: str
    read: Callable[[], tuple[bytes, bool]]
    """Waits for whole frames, and says whether audio was lost before them."""


def check_channel(name: str, channel: int, channels: int) -> None:
    if channel > channels:
        raise UatrError(f"{name} has no channel {channel}.", f"Choose a --channel from 1 to {channels}.")

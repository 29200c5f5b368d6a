"""Capture through OSS."""

import errno
import fcntl
import os
import re
import struct
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.live.cards.card import READ_S, Card, Unavailable, check_channel

_SET_FORMAT, _SET_CHANNELS, _SET_RATE = 0xC0045005, 0xC0045006, 0xC0045002
_SIGNED_16_LITTLE = 0x10
_USUAL_RATE_HZ = 48_000


def open_oss(path: str, rate_hz: int | None, channel: int, *, channels: int | None = None) -> Card:
    if Path(path).is_fifo():  # opening it would wait for a writer
        raise OSError(errno.ENOTTY, path)
    descriptor = os.open(path, os.O_RDONLY)

    def request(code: int, value: int) -> int:
        return int(struct.unpack("i", fcntl.ioctl(descriptor, code, struct.pack("i", value)))[0])

    # /dev/audio opens as 8 kHz mu-law. The order matters, and the card may grant something else.
    if request(_SET_FORMAT, _SIGNED_16_LITTLE) != _SIGNED_16_LITTLE:
        raise UatrError(f"{path} cannot capture 16-bit audio.", "Use its ALSA name: see --list-devices.")
    granted_channels = request(_SET_CHANNELS, channels or channel)
    granted_hz = request(_SET_RATE, rate_hz or _USUAL_RATE_HZ)
    # The kernel grants any rate, and makes up the difference with a resampler that aliases.
    own = hardware_format(Path(f"/proc/asound/card{os.minor(os.fstat(descriptor).st_rdev) >> 4}"))
    if own and own != (granted_hz, granted_channels) and channels is None:
        os.close(descriptor)
        return open_oss(path, own[0], channel, channels=own[1])
    check_channel(path, channel, granted_channels)
    size = round(READ_S * granted_hz) * granted_channels * 2

    def read() -> tuple[bytes, bool]:
        data = b""
        while len(data) < size:
            if not (more := os.read(descriptor, size - len(data))):
                raise Unavailable(f"{path} has ended")
            data += more
        return data, False

    return Card(path, "OSS", granted_hz, granted_channels, "<i2", read)


def hardware_format(card: Path) -> tuple[int, int] | None:
    """The rate and channels that the kernel has set a card's hardware to, if it is open."""
    for path in card.glob("pcm0c/sub0/hw_params"):
        values = dict(re.findall(r"^(rate|channels): (\d+)", path.read_text(), re.MULTILINE))
        if len(values) == 2:
            return int(values["rate"]), int(values["channels"])
    return None

"""Choosing a sound card. Nothing here imports NumPy, so the capture process stays small."""

import errno
import shlex
from contextlib import suppress
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.live.cards.alsa import alsa_devices, named, open_alsa, the_only_one
from uatr.live.cards.card import Card, Unavailable
from uatr.live.cards.oss import open_oss

_OSS_DEFAULTS = ("/dev/audio", "/dev/dsp")


def open_card(device: str, rate_hz: int | None, channel: int) -> Card:
    """A path is an OSS device, and anything else is the name of an ALSA one."""
    if "/" not in device[:2]:
        return open_alsa(named(device), rate_hz, channel)
    try:
        return open_oss(device, rate_hz, channel)
    except OSError as error:
        if error.errno == errno.ENOTTY:
            raise UatrError(
                f"{device} is not a sound device.", "For raw audio use: --input - --rate HZ < FILE"
            ) from None
        if error.errno == errno.ENOENT and device in _OSS_DEFAULTS:
            with suppress(OSError):  # the same card under its other name
                return open_oss(_OSS_DEFAULTS[-1], rate_hz, channel)
            return open_alsa(the_only_one(device), rate_hz, channel)
        hint = " (add this user to the audio group)" if error.errno == errno.EACCES else ""
        raise Unavailable(f"{device}: {error.strerror}{hint}") from None


def device_list() -> str:
    """Each capture device as the option that chooses it."""
    lines = [
        f"--device {path}  (OSS)" for pattern in _OSS_DEFAULTS for path in sorted(Path("/dev").glob(f"{pattern[5:]}*"))
    ]
    lines += [
        f"--device {shlex.quote(one.name)}  (ALSA, {one.rate_hz} Hz, {one.channels} channels)" for one in alsa_devices()
    ]
    return "\n".join(lines) or "There is no capture device."

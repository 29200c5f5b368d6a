"""Sound cards through OSS and ALSA. Nothing here imports NumPy, so the capture process stays small."""

import errno
import fcntl
import os
import re
import shlex
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from uatr.errors import UatrError

READ_S = 0.1
_OSS_DEFAULTS = ("/dev/audio", "/dev/dsp")
_SET_FORMAT, _SET_CHANNELS, _SET_RATE = 0xC0045005, 0xC0045006, 0xC0045002
_SIGNED_16_LITTLE = 0x10
_USUAL_RATE_HZ = 48_000
_HARDWARE = re.compile(r" \(hw:\d+,(\d+)\)$")
_ALIASES = {"default", "sysdefault", "pulse", "pipewire", "jack", "dsnoop", "samplerate", "speex", "speexrate"}
_ALIASES |= {"lavrate", "upmix", "vdownmix", "oss"}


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


class AlsaDevice(NamedTuple):
    name: str
    """Without the card number, which changes from boot to boot."""
    number: int
    rate_hz: int
    channels: int
    is_hardware: bool


def open_card(device: str, rate_hz: int | None, channel: int) -> Card:
    """A path is an OSS device, and anything else is the name of an ALSA one."""
    if "/" not in device[:2]:
        return _open_alsa(_named(device), rate_hz, channel)
    try:
        return _open_oss(device, rate_hz, channel)
    except OSError as error:
        if error.errno == errno.ENOTTY:
            raise UatrError(
                f"{device} is not a sound device.", "For raw audio use: --input - --rate HZ < FILE"
            ) from None
        if error.errno == errno.ENOENT and device in _OSS_DEFAULTS:
            with suppress(OSError):  # the same card under its other name
                return _open_oss(_OSS_DEFAULTS[-1], rate_hz, channel)
            return _open_alsa(_the_only_one(device), rate_hz, channel)
        hint = " (add this user to the audio group)" if error.errno == errno.EACCES else ""
        raise Unavailable(f"{device}: {error.strerror}{hint}") from None


def _open_oss(path: str, rate_hz: int | None, channel: int, *, channels: int | None = None) -> Card:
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
        return _open_oss(path, own[0], channel, channels=own[1])
    _check_channel(path, channel, granted_channels)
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


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise UatrError(f"ALSA capture is not installed: {error}.", "Run: sudo apt install libportaudio2") from None
    return sounddevice


def alsa_devices() -> list[AlsaDevice]:
    devices: list[AlsaDevice] = []
    for number, found in enumerate(_portaudio().query_devices()):
        if found["max_input_channels"] and not found["name"].startswith("/dev/"):  # PortAudio lists OSS too
            name, is_hardware = _HARDWARE.subn(lambda match: f" #{match[1]}" * (match[1] != "0"), found["name"])
            if twins := sum(re.sub(r" \[\d+\]$", "", device.name) == name for device in devices):
                name += f" [{twins + 1}]"
            rate_hz = round(found["default_samplerate"])
            devices.append(AlsaDevice(name, number, rate_hz, found["max_input_channels"], bool(is_hardware)))
    return devices


def device_list() -> str:
    """Each capture device as the option that chooses it."""
    lines = [
        f"--device {path}  (OSS)" for pattern in _OSS_DEFAULTS for path in sorted(Path("/dev").glob(f"{pattern[5:]}*"))
    ]
    lines += [
        f"--device {shlex.quote(one.name)}  (ALSA, {one.rate_hz} Hz, {one.channels} channels)" for one in alsa_devices()
    ]
    return "\n".join(lines) or "There is no capture device."


def _named(name: str) -> AlsaDevice:
    if re.match(r"(plug)?hw:", name):
        raise UatrError(f"{name} is not a stable name.", "Use a name, or part of one, from --list-devices.")
    devices = alsa_devices()
    exact = [device for device in devices if device.name == name]
    return _one(exact or [device for device in devices if name.lower() in device.name.lower()], f"named {name!r}")


def _the_only_one(missing: str) -> AlsaDevice:
    devices = alsa_devices()
    return _one(
        [device for device in devices if device.is_hardware]
        or [device for device in devices if device.name not in _ALIASES]
        or [device for device in devices if device.name == "default"],
        f"to use instead of {missing}, which does not exist",
    )


def _one(devices: list[AlsaDevice], wanted: str) -> AlsaDevice:
    if not devices:
        raise Unavailable(f"there is no ALSA capture device {wanted}")
    if len(devices) > 1:
        choices = "".join(f"\n  --device {shlex.quote(device.name)}" for device in devices)
        raise UatrError(f"There are {len(devices)} ALSA capture devices {wanted}.", f"Choose one:{choices}")
    return devices[0]


def _open_alsa(device: AlsaDevice, rate_hz: int | None, channel: int) -> Card:
    _check_channel(device.name, channel, device.channels)
    portaudio, rate_hz = _portaudio(), rate_hz or device.rate_hz
    try:
        stream = portaudio.RawInputStream(rate_hz, 0, device.number, channel, "int32", latency=4 * READ_S)
        stream.start()
    except portaudio.PortAudioError as error:
        if "Invalid sample rate" in str(error):
            raise UatrError(f"{device.name} cannot capture at {rate_hz} Hz.", "Leave out --rate.") from None
        raise Unavailable(f"{device.name}: {error.args[0]}") from None

    def read() -> tuple[bytes, bool]:
        try:
            data, overflowed = stream.read(round(READ_S * rate_hz))
        except portaudio.PortAudioError as error:
            raise Unavailable(f"{device.name}: {error.args[0]}") from None
        return bytes(data), overflowed

    return Card(device.name, "ALSA", round(stream.samplerate), channel, "i4", read)


def _check_channel(name: str, channel: int, channels: int) -> None:
    if channel > channels:
        raise UatrError(f"{name} has no channel {channel}.", f"Choose a --channel from 1 to {channels}.")

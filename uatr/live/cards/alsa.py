"""Capture through ALSA, by way of PortAudio."""

import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from uatr.base.errors import UatrError
from uatr.live.cards.card import READ_S, Card, Unavailable, check_channel

_KERNEL_DEVICES = Path("/proc/asound/pcm")
_HARDWARE = re.compile(r" \(hw:\d+,(\d+)\)$")
_ALIASES = {"default", "sysdefault", "pulse", "pipewire", "jack", "dsnoop", "samplerate", "speex", "speexrate"}
_ALIASES |= {"lavrate", "upmix", "vdownmix", "oss"}


class AlsaDevice(NamedTuple):
    name: str
    """Without the card number, which changes from boot to boot."""
    number: int
    rate_hz: int
    channels: int
    is_hardware: bool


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
            name, is_hardware = _HARDWARE.subn(lambda match: "" if match[1] == "0" else f" #{match[1]}", found["name"])
            if twins := sum(re.sub(r" \[\d+\]$", "", device.name) == name for device in devices):
                name += f" [{twins + 1}]"
            rate_hz = round(found["default_samplerate"])
            devices.append(AlsaDevice(name, number, rate_hz, found["max_input_channels"], bool(is_hardware)))
    return devices


def named(name: str) -> AlsaDevice:
    if re.match(r"(plug)?hw:", name):
        raise UatrError(f"{name} is not a stable name.", "Use a name, or part of one, from --list-devices.")
    devices = alsa_devices()
    exact = [device for device in devices if device.name == name]
    return _one(exact or [device for device in devices if name.lower() in device.name.lower()], f"named {name!r}")


def the_only_one(missing: str) -> AlsaDevice:
    """The device to use for `missing`. The runner keeps it for good, so it is never a stand-in such as `default`."""
    devices = alsa_devices()
    hardware = [device for device in devices if device.is_hardware]
    # PortAudio leaves out a card that it cannot open, so the one that remains need not be the hydrophone.
    if len(hardware) <= 1 and len(hardware) < _kernel_capture_devices():
        raise Unavailable(
            f"{missing} does not exist, and a sound card is busy or this user is not in the audio group "
            "(to use another device, name it with --device)"
        )
    configured = [device for device in devices if device.name not in _ALIASES]
    return _one(hardware or configured, f"to use instead of {missing}, which does not exist")


def _kernel_capture_devices() -> int:
    """Busy or not, each has a line such as `01-00: USB Audio : USB Audio : playback 1 : capture 1`."""
    try:
        listing = _KERNEL_DEVICES.read_bytes()
    except OSError:
        return 0
    return len(re.findall(rb" : capture \d+$", listing, re.MULTILINE))


def _one(devices: list[AlsaDevice], wanted: str) -> AlsaDevice:
    if not devices:
        raise Unavailable(f"there is no ALSA capture device {wanted}")
    if len(devices) > 1:
        choices = "".join(f"\n  --device {shlex.quote(device.name)}" for device in devices)
        raise UatrError(f"There are {len(devices)} ALSA capture devices {wanted}.", f"Choose one:{choices}")
    return devices[0]


def open_alsa(device: AlsaDevice, rate_hz: int | None, channel: int) -> Card:
    check_channel(device.name, channel, device.channels)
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
            return read_unbroken(stream, round(READ_S * rate_hz))
        except portaudio.PortAudioError as error:
            raise Unavailable(f"{device.name}: {error.args[0]}") from None

    return Card(device.name, "ALSA", round(stream.samplerate), channel, "i4", read)


def read_unbroken(stream: Any, frames: int) -> tuple[bytes, bool]:
    """Frames with no loss among them, and whether audio was lost before them.

    PortAudio reports an overflow on the read after the one that it broke. The last frame is therefore read on its
    own, which tells at once whether the others are whole. If they are not, they join the loss.
    """
    lost = False
    while True:
        body, lost_before = stream.read(frames - 1)
        last_frame, lost_within = stream.read(1)
        lost = lost or lost_before or lost_within
        if not lost_within:
            return bytes(body) + bytes(last_frame), lost

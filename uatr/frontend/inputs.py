"""From one window's streams to what the network is given. None of it depends on the recorder's gain.

Any axes before those that a function names are a batch of windows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.frontend.fft import scaled_rfft
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, Streams
from uatr.frontend.settings import FrontEnd

_TINY = np.float32(1e-30)
_LOG10_E = np.float32(1 / np.log(10))
MODULATION_BANDS = 8
_MODULATION_BINS = 128
_FLOOR_BINS = 32
_TEXTURE_GAIN = 6
_TEXTURE_LIMIT = 4

Tensors = dict[str, Floats]
Augmentation = Literal["speed", "background", "colour", "slow recorder"]


@dataclass(frozen=True)
class NetworkInput:
    name: str
    stream: str
    version: int
    """Raise it with any change to what `compute` gives."""
    is_used: Callable[[FrontEnd], bool]
    compute: Callable[[Floats, FrontEnd], Tensors]
    """From the stream's rows in a window to one or more tensors, each of which gets a branch of the network."""
    augmentations: tuple[Augmentation, ...]
    """What training must do to the stream for this input's sake."""


def compress(envelope: Floats, alpha: float) -> Floats:
    """`log10(1 + α·E / mean(E))` of [frame, channel]. Digital silence gives zeros."""
    frames, channels = envelope.shape[-2:]
    mean = np.add.reduce(envelope @ _averaging(channels), -1, np.float64) / max(1, frames)
    scaled = envelope * (alpha / (mean + 1e-29)).astype(np.float32)[..., None, None]
    scaled += 1
    np.log(scaled, out=scaled)  # which NumPy vectorises on more processors than log10
    scaled *= _LOG10_E
    return scaled


def texture_and_profile(image: Floats) -> Tensors:
    """A cochleagram less each channel's mean, and [channel, 2] of those means and the deviations about them.

    Range, depth and the recorder colour the mean but leave the rest alone. Apart, each also fills int8's range.
    `image` is overwritten.
    """
    over_time = _averaging(image.shape[-2])
    mean = over_time @ image
    image -= mean[..., None, :]
    image *= _TEXTURE_GAIN
    profile = np.empty((*mean.shape, 2), np.float32)
    profile[..., 0] = mean - 2.5  # about zero
    profile[..., 1] = np.minimum(np.sqrt(over_time @ np.square(image)), 3)
    image.clip(-_TEXTURE_LIMIT, _TEXTURE_LIMIT, out=image)
    return {"cochleagram": image[..., None], "profile": profile}


def modulation_spectrum(envelope: Floats) -> Floats:
    """The rhythm of blades and shafts: [frame, channel] → [modulation frequency, band], in bels."""
    frames, channels = envelope.shape[-2:]
    mean = _averaging(frames) @ envelope
    depth = np.zeros((*mean.shape[:-1], max(frames + 2, 2 * _MODULATION_BINS), MODULATION_BANDS), np.float32)
    depth[..., :frames, :] = (envelope @ (_band_means(channels) / (mean[..., None] + _TINY)) - 1) * _hann(frames)
    spectrum = scaled_rfft(depth, axis=-2)[..., 1 : _MODULATION_BINS + 1, :]
    return np.log(np.abs(spectrum) * np.float32(depth.shape[-2]) + np.float32(0.1)) * _LOG10_E


def line_prominence(power: Floats) -> Floats:
    """How far each narrow bin stands above its neighbourhood: [block, bin] → [bin, 1], in bels."""
    level = _log_mean(power)
    totals = level.take(_with_margins(level.shape[-1]), -1).cumsum(-1, np.float64)
    floor = (totals[..., _FLOOR_BINS + 1 :] - totals[..., : -_FLOOR_BINS - 1]).astype(np.float32) / (_FLOOR_BINS + 1)
    return ((level - floor) * _LOG10_E).clip(-1, 2.5)[..., None]


def coloured_spectrum(power: Floats) -> Floats:
    """Each narrow bin's level over the mean of them all: [block, bin] → [bin, 1], in bels."""
    level = _log_mean(power)
    return ((level - level.mean(axis=-1, keepdims=True)) * _LOG10_E).clip(-4, 4)[..., None]


def _log_mean(power: Floats) -> Floats:
    mean = _averaging(power.shape[-2]) @ power
    return np.log(mean + (np.maximum.reduce(mean, -1, keepdims=True) * np.float32(1e-10) + _TINY))


def _cochleagram(envelope: Floats, settings: FrontEnd) -> Tensors:
    image = compress(envelope, settings.alpha)
    if settings.kind == "mfcc":  # all the coefficients are kept, so nothing is lost
        from scipy.fft import dct

        image = dct(image, norm="ortho")
    return texture_and_profile(image) if settings.texture else {"cochleagram": image[..., None]}


INPUTS = [
    NetworkInput(
        name="cochleagram",
        stream=ENVELOPE,
        version=1,
        is_used=lambda settings: True,
        compute=_cochleagram,
        augmentations=("speed", "background", "colour", "slow recorder"),
    ),
    NetworkInput(
        name="modulation",
        stream=ENVELOPE,
        version=1,
        is_used=lambda settings: settings.modulation,
        compute=lambda envelope, _: {"modulation": modulation_spectrum(envelope)},
        # Each channel's gain is divided out, so colour does not reach it.
        augmentations=("speed", "background", "slow recorder"),
    ),
    NetworkInput(
        name="lines",
        stream=SPECTRUM,
        version=1,
        is_used=lambda settings: settings.lines_hz > 0,
        compute=lambda power, _: {"lines": line_prominence(power)},
        # Lines are measured against their neighbours, so a smooth gain leaves them as they are.
        augmentations=("speed", "background"),
    ),
    NetworkInput(
        name="signature",
        stream=SPECTRUM,
        version=1,
        is_used=lambda settings: settings.spectrum,
        compute=lambda power, _: {"signature": coloured_spectrum(power)},
        augmentations=("speed", "background"),
    ),
]
"""An input that is added here is trained, exported, self-tested and run on the board."""


def used_inputs(settings: FrontEnd) -> list[NetworkInput]:
    return [one for one in INPUTS if one.is_used(settings)]


def input_versions(settings: FrontEnd) -> dict[str, int]:
    """A network that was trained under other versions is out of date."""
    return {one.name: one.version for one in used_inputs(settings)}


def network_inputs(window: Streams, settings: FrontEnd) -> Tensors:
    """The network's tensors by name. `cochleagram` is [frame, channel, 1]."""
    tensors = Tensors()
    for one in used_inputs(settings):
        tensors |= one.compute(window[one.stream], settings)
    return tensors


@lru_cache
def _averaging(count: int) -> Floats:
    """A product with this is a mean, at several times the speed of `np.mean`."""
    return np.full(count, 1 / count, np.float32)


@lru_cache
def _with_margins(bins: int) -> NDArray[np.intp]:
    return np.arange(-1 - _FLOOR_BINS // 2, bins + _FLOOR_BINS // 2).clip(0, bins - 1)


@lru_cache
def _band_means(channels: int) -> Floats:
    members = np.arange(channels)[:, None] * MODULATION_BANDS // channels == np.arange(MODULATION_BANDS)
    return (members / members.sum(axis=0)).astype(np.float32)


@lru_cache
def _hann(frames: int) -> Floats:
    return np.repeat(np.hanning(frames).astype(np.float32)[:, None], MODULATION_BANDS, axis=1)

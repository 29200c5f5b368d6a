"""The front end for audio that is already in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from uatr.audio.samples import as_samples, one_channel
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.frontend.filterbank import ENVELOPE, Streams
from uatr.frontend.inputs import compress
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import Bank, FeatureStream, stream_names
from uatr.frontend.windows import WindowCutter

_PAPER = FrontEnd()


def in_pieces(samples: ArrayLike, sample_rate_hz: float) -> Iterator[Floats]:
    """Checked samples, a few seconds at a time, so that working copies stay small."""
    channel, size = one_channel(samples), max(1, round(16 * sample_rate_hz))
    for start in range(0, len(channel), size):
        yield as_samples(channel[start : start + size])


def gammatone_envelope(samples: ArrayLike, sample_rate_hz: float, *, settings: FrontEnd = _PAPER) -> Floats:
    """Each gammatone channel's Hilbert envelope, averaged over 25 ms every 10 ms.

    The result is float32 [channel, frame], lowest channel first, in the samples' own linear unit.

    >>> gammatone_envelope(np.zeros(64_000), 16_000).shape
    (64, 398)
    """
    if settings.kind != "gammatone":
        raise UatrError(f"This is the gammatone front end, not {settings.kind}.", "Leave `kind` at its default.")
    parts = FeatureStream(settings, sample_rate_hz).over(in_pieces(samples, sample_rate_hz))
    frames = [part[ENVELOPE] for part in parts] or [np.empty((0, settings.channels), np.float32)]
    return (frames[0] if len(frames) == 1 else np.concatenate(frames)).T


def cochleagram(samples: ArrayLike, sample_rate_hz: float, *, settings: FrontEnd = _PAPER) -> Floats:
    """`gammatone_envelope`, log-compressed relative to its own mean so that gain changes nothing."""
    return compress(gammatone_envelope(samples, sample_rate_hz, settings=settings).T, settings.alpha).T


def first_window(samples: Floats, rate_hz: float, settings: FrontEnd, bank: Bank | None = None) -> Streams:
    """The streams of audio that is at least a window long, give or take a resampler's rounding."""
    parts = FeatureStream(settings, rate_hz, bank).over([np.pad(samples, (0, 4))])
    return next(WindowCutter(settings, settings.window_frames, stream_names(settings)).cut(parts))[1]

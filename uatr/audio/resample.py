"""Offset removal and resampling of a stream, the same however the stream is cut."""

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.errors import UatrError

try:
    from soxr import ResampleStream
except ModuleNotFoundError:
    from uatr.audio.libsoxr import ResampleStream

MIN_RATE_HZ = 200
MAX_RATE_HZ = 1_600_000
OFFSET_STRETCH_S = 0.25


def check_rate(rate_hz: float, source: str = "The audio") -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise UatrError(
            f"{source} is sampled at {rate_hz:g} Hz, outside the limits of {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz.",
            "Check that the rate is right and in Hz, or resample the audio.",
        )


class Resampler:
    """Subtracts the mean of the first quarter second, then changes the rate.

    With the offset gone first, the resampler and the high-pass after it behave as if it had always been
    there. Otherwise it would be a step at the first sample, heard as a click in every channel.
    """

    def __init__(self, from_hz: float, to_hz: int) -> None:
        check_rate(from_hz)
        self._stretch = round(OFFSET_STRETCH_S * from_hz)
        self._held = np.empty(0, np.float32)
        self._offset: np.float32 | None = None
        self._soxr = None if from_hz == to_hz else ResampleStream(from_hz, to_hz, 1)

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        if self._offset is None:
            samples = np.concatenate([self._held, samples]) if len(self._held) else samples
            if len(samples) < (1 if last else self._stretch):
                self._held = samples.copy()
                return samples[:0]
            self._offset = np.float32(samples[: self._stretch].astype(np.float64).mean())
            self._held = np.empty(0, np.float32)
        centred = samples - self._offset
        return centred if self._soxr is None else self._soxr.resample_chunk(centred, last=last)

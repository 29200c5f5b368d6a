"""A passage as a sonar operator sees it: cochleagram, narrow-band lines (LOFAR) and modulation spectrum (DEMON).

Each column is made from one short excerpt, so a passage of hours costs no more than one of minutes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import median_filter

from uatr.audio.files import AudioFile
from uatr.audio.resample import Resampler
from uatr.audio.spans import Span
from uatr.base.arrays import Floats
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.filterbank import ENVELOPE
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream

MAX_COLUMNS = 200
EXCERPT_S = 4.0
LINES_HZ = np.arange(5.0, 601.0)
MODULATION_HZ = np.arange(1.0, 50.5, 0.5)
_FRONT_END = FrontEnd()
_RATE_HZ = _FRONT_END.sample_rate_hz
CHANNELS_HZ = centre_frequencies_hz(_FRONT_END)
_SHORTEST_COLUMN_S = 0.5
_SHORTEST_EXCERPT_S = 2.0
_CONTINUUM_HZ = 41
_ENVELOPE_RATE_HZ = 200
_USABLE_SHARE = 0.45  # of a sample rate; above it, the resampler's filter sets in
_FLOOR = 1e-20


@dataclass(frozen=True)
class Displays:
    """Each image is [column, frequency], and is NaN where there is no audio or above the recorder's band."""

    start_s: float
    end_s: float
    cochleagram_dbfs: Floats
    lines_db: Floats
    """Above the continuum, which is the median of the spectrum round each line."""
    modulation_percent: Floats
    """The depth to which the noise in `carrier_hz` is modulated."""
    carrier_hz: tuple[float, float]


class _Excerpt(NamedTuple):
    column: int
    span: Span
    start_s: float
    end_s: float
    """These two are times in the span's file."""


def displays(spans: Sequence[Span], starts_s: Sequence[float]) -> Displays:
    """`starts_s` places each span on the time axis."""
    starts = np.array(starts_s, float)
    ends = starts + [span.length_s() for span in spans]
    count = int(np.clip((ends.max() - starts.min()) / _SHORTEST_COLUMN_S, 1, MAX_COLUMNS))
    edges = np.linspace(starts.min(), ends.max(), count + 1)
    cochleagram = np.full((count, len(CHANNELS_HZ)), np.nan, np.float32)
    lines = np.full((count, len(LINES_HZ)), np.nan, np.float32)
    modulation = np.full((count, len(MODULATION_HZ)), np.nan, np.float32)
    carrier_hz = _carrier_hz(_RATE_HZ)
    for span, excerpts in groupby(_excerpts(spans, starts, ends, edges), key=lambda excerpt: excerpt.span):
        with AudioFile(Path(span.path), channel=span.channel) as audio:
            top_hz, carrier_hz = audio.rate_hz / 2, _carrier_hz(audio.rate_hz)
            for excerpt in excerpts:
                blocks = list(audio.blocks(excerpt.start_s, excerpt.end_s))
                if sum(map(len, blocks)) < _SHORTEST_EXCERPT_S * audio.rate_hz:
                    continue
                samples = Resampler(audio.rate_hz, _RATE_HZ).push(np.concatenate(blocks), last=True)
                cochleagram[excerpt.column] = np.where(top_hz >= CHANNELS_HZ, _channel_levels_dbfs(samples), np.nan)
                lines[excerpt.column] = np.where(top_hz >= LINES_HZ, _lines_db(samples), np.nan)
                modulation[excerpt.column] = _modulation_percent(samples, carrier_hz)
    return Displays(edges[0], edges[-1], cochleagram, lines, modulation, carrier_hz)


def _excerpts(spans: Sequence[Span], starts: np.ndarray, ends: np.ndarray, edges: np.ndarray) -> Iterator[_Excerpt]:
    """For each column that has audio, the excerpt nearest its middle from the span that fills most of it."""
    for column in range(len(edges) - 1):
        overlaps_s = np.minimum(ends, edges[column + 1]) - np.maximum(starts, edges[column])
        best = int(overlaps_s.argmax())
        if overlaps_s[best] <= 0:
            continue
        span, length_s = spans[best], ends[best] - starts[best]
        excerpt_s = min(EXCERPT_S, length_s)
        middle_s = (edges[column] + edges[column + 1]) / 2 - starts[best]
        start_s = span.start_s + float(np.clip(middle_s - excerpt_s / 2, 0, length_s - excerpt_s))
        yield _Excerpt(column, span, start_s, start_s + excerpt_s)


def _carrier_hz(rate_hz: float) -> tuple[float, float]:
    """The top three octaves that were recorded, where a propeller's cavitation is heard."""
    top_hz = min(7_000, _USABLE_SHARE * rate_hz)
    return top_hz / 7, top_hz


def _channel_levels_dbfs(samples: Floats) -> Floats:
    envelope = np.concatenate([part[ENVELOPE] for part in FeatureStream(_FRONT_END, _RATE_HZ).finish(samples)])
    mean_square = np.mean(np.square(envelope), axis=0) / 2  # a sine's envelope is its amplitude
    return 10 * np.log10(mean_square + _FLOOR)


def welch_power(samples: Floats, segment: int, size: int) -> Floats:
    """`scipy.signal.welch` with "spectrum" scaling, which is several times as slow, and takes half a second to import.

    Each segment is padded to `size`, which is even.
    """
    segments = sliding_window_view(samples, segment)[:: segment - segment // 2]
    spectra = fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * _hann(segment), size)
    power: Floats = np.square(np.abs(spectra)).mean(axis=0)
    power[1:-1] *= 2
    return power


@lru_cache(maxsize=4)
def _hann(length: int) -> Floats:
    window = np.hanning(length + 1)[:-1]
    return (window / window.sum()).astype(np.float32)


def _lines_db(samples: Floats) -> Floats:
    power = welch_power(samples, _RATE_HZ, _RATE_HZ)  # a bin to each hertz
    level_db = 10 * np.log10(power[: int(LINES_HZ[-1]) + _CONTINUUM_HZ] + _FLOOR)
    return (level_db - median_filter(level_db, _CONTINUUM_HZ))[LINES_HZ.astype(int)]


def _modulation_percent(samples: Floats, carrier_hz: tuple[float, float]) -> Floats:
    low_hz, high_hz = carrier_hz
    step = _RATE_HZ // _ENVELOPE_RATE_HZ
    samples = samples[: len(samples) // step * step]
    hz = fft.rfftfreq(len(samples), 1 / _RATE_HZ)
    analytic = fft.ifft(fft.rfft(samples) * ((low_hz <= hz) & (hz <= high_hz)), len(samples))
    envelope = np.abs(analytic).reshape(-1, step).mean(axis=1)
    segment = min(len(envelope), 2 * _ENVELOPE_RATE_HZ)
    relative = envelope / (envelope.mean() + _FLOOR)
    power = welch_power(relative, segment, 2 * _ENVELOPE_RATE_HZ)
    # Averaging the envelope down to its rate weakens the faster modulations by this much.
    droop = np.sinc(MODULATION_HZ / _ENVELOPE_RATE_HZ)
    return 100 * np.sqrt(2 * power[(2 * MODULATION_HZ).astype(int)]) / droop

"""An item's sound as a WAV file that any browser plays, loud enough to hear."""

import io
from collections.abc import Iterator

import numpy as np
import soundfile
from scipy.signal import butter, sosfilt

from uatr.audio.resample import Resampler
from uatr.audio.spans import Span, read_spans
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.survey.review.items import Audio

LONGEST_S = 60.0
_RATE_HZ = 32_000
# Swell and flow noise lie below this. They cannot be heard, but would set the gain.
_LOWEST_HZ = 40
_RMS = 0.1
_FRAME_S = 0.1


def wav_of(audio: Audio) -> bytes:
    """At most a minute, round the peak."""
    pieces = [_resampled(span) for span in _round_peak(audio)]
    if not sum(map(len, pieces)):
        raise UatrError("The file has no audio at this time.", "Run `uatr analyze` again.")
    samples = sosfilt(butter(4, _LOWEST_HZ, "highpass", fs=_RATE_HZ, output="sos"), np.concatenate(pieces))
    frames = np.array_split(samples, max(1, round(len(samples) / _RATE_HZ / _FRAME_S)))
    # The level of the louder frames, not of the loudest, so that one knock does not make the rest too quiet.
    rms = np.percentile([np.sqrt(np.mean(np.square(frame))) for frame in frames], 90)
    file = io.BytesIO()
    soundfile.write(file, np.tanh(samples * _RMS / max(rms, 1e-9)), _RATE_HZ, "PCM_16", format="WAV")
    return file.getvalue()


def _resampled(span: Span) -> Floats:
    rate_hz, blocks = read_spans((span,))
    resampler = Resampler(rate_hz, _RATE_HZ)
    return np.concatenate([*map(resampler.push, blocks), resampler.push(np.empty(0, np.float32), last=True)])


def _round_peak(audio: Audio) -> Iterator[Span]:
    """Any pauses between files are left out."""
    lengths_s = [span.length_s() for span in audio.spans]
    peak_s = audio.starts_s[0] if audio.peak_s is None else audio.peak_s
    before_peak_s = float(np.clip(peak_s - np.array(audio.starts_s), 0, lengths_s).sum())
    skip_s = max(0.0, min(before_peak_s - LONGEST_S / 2, sum(lengths_s) - LONGEST_S))
    for span, length_s in zip(audio.spans, lengths_s, strict=True):
        start_s, end_s = max(0.0, skip_s), min(length_s, skip_s + LONGEST_S)
        if end_s > start_s:
            yield span._replace(start_s=span.start_s + start_s, end_s=span.start_s + end_s)
        skip_s -= length_s

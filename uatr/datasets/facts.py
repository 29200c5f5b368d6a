"""What is learnt about a recording by reading its audio."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uatr.audio.spans import Span, read_spans
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError
from uatr.frontend.settings import FrontEnd

_FULL_SCALE = 0.99


class AudioFacts(NamedTuple):
    rate_hz: int
    seconds: float
    digest: str
    """Of the decoded samples, so that the same audio is known under another name or format."""
    silent: bool
    clipped_share: float


class AudioScan:
    """Gathers `AudioFacts` from the blocks that pass through it."""

    def __init__(self, spans: tuple[Span, ...]) -> None:
        self.rate_hz, self._blocks = read_spans(spans)
        self._hash = hashlib.sha1(usedforsecurity=False)
        self._samples = self._clipped = 0
        self._low, self._high = np.inf, -np.inf

    def __iter__(self) -> Iterator[Floats]:
        for block in self._blocks:
            samples = np.ascontiguousarray(block)
            self._hash.update(samples.data)
            self._samples += len(samples)
            low, high = samples.min(), samples.max()
            self._low, self._high = min(self._low, low), max(self._high, high)
            for extreme in (low, high):
                if abs(extreme) >= _FULL_SCALE:
                    self._clipped += int(np.count_nonzero(samples == extreme))
            yield samples

    def facts(self) -> AudioFacts:
        return AudioFacts(
            self.rate_hz,
            self._samples / self.rate_hz,
            self._hash.hexdigest()[:20],
            bool(self._low >= self._high),
            self._clipped / max(1, self._samples),
        )


def unusable(facts: AudioFacts, settings: FrontEnd) -> str:
    """Why audio that can be read still cannot be learnt from, or nothing."""
    if settings.frames_in(round(facts.seconds * settings.sample_rate_hz)) < settings.window_frames:
        return settings.less_than_a_window(facts.seconds)
    return "is silent: every sample is the same" if facts.silent else ""


def scan_all(recordings: list[tuple[Span, ...]]) -> list[AudioFacts | str]:
    """For each recording's spans, the facts, or why it cannot be read."""
    results: list[AudioFacts | str] = []
    for spans in recordings:
        try:
            scan = AudioScan(spans)
            for _ in scan:
                pass
            results.append(scan.facts())
        except UatrError as error:
            results.append(error.cause)
    return results

"""Samples in, one result per window out. Live audio, files and arrays all take this path."""

import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from uatr.arrays import NO_SAMPLES, Floats, pushed
from uatr.errors import UatrError
from uatr.frontend.filterbank import Streams
from uatr.frontend.inputs import network_inputs
from uatr.frontend.stream import FeatureStream, stream_names
from uatr.frontend.whole import in_pieces
from uatr.frontend.windows import WindowCutter
from uatr.labels import NO_SIGNAL, UNKNOWN
from uatr.runtime.health import HEALTH, HealthMonitor
from uatr.runtime.model_file import ModelFile
from uatr.runtime.network import Network

MAX_HOP_S = 3600


@dataclass(frozen=True)
class WindowResult:
    start_s: float
    end_s: float
    label: str
    """A class, `unknown` or `no_signal`."""
    confidence: float
    """The probability of the most likely class, or 0 for `no_signal`."""
    scores: dict[str, float]
    """Each class's probability. Empty for `no_signal`."""
    level_db: float
    """RMS relative to full scale, without the offset."""


class Classifier:
    """An exported model, ready to run. Use one per thread.

    >>> for window in Classifier("model.tflite").classify(samples, 48_000):
    ...     print(window.start_s, window.label, window.confidence)
    """

    def __init__(self, model: str | os.PathLike[str] | ModelFile, *, edge_tpu: bool = False) -> None:
        self.file = model if isinstance(model, ModelFile) else ModelFile.read(Path(model))
        self.card = self.file.card
        compiled = self.file.edge_tpu_network if edge_tpu else None
        self.network = Network(compiled or self.file.network, edge_tpu=edge_tpu)

    def classify(self, samples: ArrayLike, sample_rate_hz: float, *, hop_s: float | None = None) -> list[WindowResult]:
        """One result per whole window of one channel of audio. By default the windows do not overlap."""
        return list(self.stream(sample_rate_hz, hop_s=hop_s).over(in_pieces(samples, sample_rate_hz)))

    def stream(
        self, sample_rate_hz: float, *, hop_s: float | None = None, start_s: float = 0.0, source: str = "The audio"
    ) -> "ClassifierStream":
        """For audio that arrives in pieces. `start_s` is the time of its first sample."""
        if sample_rate_hz < self.card.min_sample_rate_hz:
            raise UatrError(
                f"{source} is sampled at {sample_rate_hz / 1000:g} kHz, but this model needs at least "
                f"{self.card.min_sample_rate_hz / 1000:g} kHz.",
                f"Train one for this recorder: set sample_rate_hz = {sample_rate_hz:.0f} in a recipe's [front_end].",
            )
        return ClassifierStream(self, sample_rate_hz, self.hop_frames(hop_s), start_s)

    def hop_frames(self, hop_s: float | None) -> int:
        settings = self.card.front_end
        if hop_s is not None and not settings.hop_s <= hop_s <= MAX_HOP_S:
            raise UatrError(f"A hop of {hop_s:g} s is not possible.", f"Use {settings.hop_s:g} to {MAX_HOP_S} s.")
        return settings.step_frames(settings.window_s if hop_s is None else hop_s)

    def decide(self, window: Streams, start_s: float) -> WindowResult:
        """The result for one window's streams."""
        card = self.card
        times = round(start_s, 6), round(start_s + card.front_end.window_s, 6)
        powers, dead = zip(*window[HEALTH].tolist(), strict=True)
        level_db = 10 * math.log10(max(sum(powers) / len(powers), 1e-20))
        if any(dead):
            return WindowResult(*times, NO_SIGNAL, 0.0, {}, level_db)
        logits = self.network(network_inputs(window, card.front_end))
        scores = dict(zip(card.labels, card.calibration.probabilities(logits, len(card.labels)).tolist(), strict=True))
        best = max(scores, key=scores.__getitem__)
        return WindowResult(
            *times, UNKNOWN if card.calibration.is_unknown(logits) else best, scores[best], scores, level_db
        )


class ClassifierStream:
    """Unbroken audio at one rate. The results do not depend on how it is cut into pushes."""

    def __init__(self, classifier: Classifier, rate_hz: float, hop_frames: int, start_s: float) -> None:
        settings = classifier.card.front_end
        self._classifier = classifier
        self._start_s = start_s
        self.features = FeatureStream(settings, rate_hz)
        self._health = HealthMonitor(settings, rate_hz)
        self._cutter = WindowCutter(settings, hop_frames, (*stream_names(settings), HEALTH))
        self.latest_parts: list[Streams] = []
        """What the last push added to the cochleagram, for those that draw it."""

    def push(self, samples: Floats) -> list[WindowResult]:
        """The windows that these float32 samples complete."""
        return self._results(self._health.push(samples), self.features.push(samples))

    def finish(self, samples: Floats = NO_SAMPLES) -> list[WindowResult]:
        return self._results(self._health.push(samples, last=True), self.features.finish(samples))

    def over(self, blocks: Iterable[Floats]) -> Iterator[WindowResult]:
        return pushed(blocks, self.push, self.finish)

    def _results(self, health: list[Streams], features: list[Streams]) -> list[WindowResult]:
        self.latest_parts = features
        frame_rate_hz = self._classifier.card.front_end.frame_rate_hz
        return [
            self._classifier.decide(window, self._start_s + frame / frame_rate_hz)
            for frame, window in self._cutter.cut(health + features)
        ]

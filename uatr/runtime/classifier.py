"""Samples in, one result per window out. Live audio, files and arrays all take this path."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile

import numpy as np
from numpy.typing import ArrayLike

from uatr.audio.samples import as_samples
from uatr.base.arrays import NO_SAMPLES, Floats, pushed
from uatr.base.errors import UatrError
from uatr.base.labels import NO_SIGNAL
from uatr.frontend.erb import centre_frequencies_hz
from uatr.frontend.filterbank import ENVELOPE, Streams
from uatr.frontend.inputs import network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream, stream_names
from uatr.frontend.whole import in_pieces
from uatr.frontend.windows import WindowCutter
from uatr.runtime.decision import Decider
from uatr.runtime.dropouts import Dropout, DropoutPatcher
from uatr.runtime.events import EventTracker
from uatr.runtime.health import HEALTH, HealthMonitor
from uatr.runtime.levels import BlockLevels, OnLevels
from uatr.runtime.model_file import BUILT_IN, ModelFile
from uatr.runtime.network import PRESENCE, TYPE, Network
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.passage_track import Passage
from uatr.runtime.window_result import WindowResult

MAX_HOP_S = 3600
MAX_LOST_SHARE = 0.25
_HARMLESS_S = 0.005


class Classifier:
    """An exported model, by default the built-in one, ready to run. Use one per thread.

    >>> for window in Classifier().classify(samples, 48_000):
    ...     print(window.start_s, window.label, window.presence)
    """

    def __init__(self, model: str | os.PathLike[str] | ModelFile = BUILT_IN, *, edge_tpu: bool = False) -> None:
        self.file = model if isinstance(model, ModelFile) else ModelFile.read(model)
        self.card = self.file.card
        compiled = self.file.edge_tpu_network if edge_tpu else None
        self.network = Network(compiled or self.file.network, self.card.outputs, edge_tpu=edge_tpu)
        self.decider = Decider(self.card.labels, self.card.no_vessel, self.card.calibration)
        settings = self.card.front_end
        self._over_time = np.full(settings.window_frames, 1 / settings.window_frames, np.float32)
        self._over_band = _vessel_band(settings)
        self._deciding_outputs = [name for name in (PRESENCE, TYPE) if name in self.card.outputs]

    def classify(self, samples: ArrayLike, sample_rate_hz: float, *, hop_s: float | None = None) -> list[WindowResult]:
        """One result per whole window of one channel of audio. By default the windows do not overlap."""
        return list(self.stream(sample_rate_hz, hop_s=hop_s).over(in_pieces(samples, sample_rate_hz)))

    def passages(
        self,
        samples: ArrayLike,
        sample_rate_hz: float,
        *,
        hop_s: float | None = None,
        settings: PassageSettings | None = None,
    ) -> list[Passage]:
        """Each vessel's passage through one channel of audio, in order."""
        tracker = EventTracker(self.card, self.hop_frames(hop_s) / self.card.front_end.frame_rate_hz, settings)
        windows = self.stream(sample_rate_hz, hop_s=hop_s).over(in_pieces(samples, sample_rate_hz))
        events = [event for window in windows for event in tracker.push(window)] + tracker.finish()
        return [event.passage for event in events if event.state == "close"]

    def stream(
        self, sample_rate_hz: float, *, hop_s: float | None = None, start_s: float = 0.0, source: str = "The audio"
    ) -> "ClassifierStream":
        """For audio that arrives in pieces. `start_s` is the time of its first sample."""
        if sample_rate_hz < self.card.min_sample_rate_hz:
            raise UatrError(
                f"{source} is sampled at {sample_rate_hz / 1000:g} kHz, but this model needs at least "
                f"{self.card.min_sample_rate_hz / 1000:g} kHz.",
                _remedy_for_slow(sample_rate_hz),
            )
        return ClassifierStream(self, sample_rate_hz, self.hop_frames(hop_s), start_s)

    def hop_frames(self, hop_s: float | None) -> int:
        settings = self.card.front_end
        if hop_s is not None and not settings.hop_s <= hop_s <= MAX_HOP_S:
            raise UatrError(f"A hop of {hop_s:g} s is not possible.", f"Use {settings.hop_s:g} to {MAX_HOP_S} s.")
        return settings.step_frames(settings.window_s if hop_s is None else hop_s)

    def decide(self, window: Streams, start_s: float, lost_s: float = 0.0, *, is_patched: bool = True) -> WindowResult:
        """The result for one window's streams. `is_patched` is whether all of its `lost_s` has been made good."""
        card = self.card
        times = round(start_s, 6), round(start_s + card.front_end.window_s, 6)
        powers, dead = zip(*window[HEALTH].tolist(), strict=True)
        level_db = 10 * math.log10(max(sum(powers) / len(powers), 1e-20))
        if any(dead) or not is_patched or lost_s > MAX_LOST_SHARE * card.front_end.window_s:
            return WindowResult(*times, NO_SIGNAL, 0.0, {}, level_db, presence=0.0, lost_s=lost_s)
        outputs = self.network(network_inputs(window, card.front_end), self._deciding_outputs)
        decided = self.decider({name: values[None] for name, values in outputs.items()})
        return WindowResult(
            *times,
            label=self.decider.names[decided.label[0]],
            confidence=float(decided.confidence[0]),
            scores=dict(zip(card.labels, decided.scores[0].tolist(), strict=True)),
            level_db=level_db,
            presence=float(decided.presence[0]),
            lost_s=lost_s,
            band_db=self._band_db(window[ENVELOPE]),
        )

    def _band_db(self, envelope: Floats) -> float:
        """A mean of decibels, so that neither the rumble of flow nor one loud call decides it."""
        return 20 * float(np.log10(self._over_time @ envelope + np.float32(1e-12)) @ self._over_band)


def _vessel_band(settings: FrontEnd) -> Floats:
    """Weights that average over the channels from about 100 Hz to 4 kHz, or over all if none lies there."""
    centres_hz = centre_frequencies_hz(settings)
    inside = (centres_hz > 90) & (centres_hz < 4_000)
    weights = inside if inside.any() else np.ones(len(centres_hz))
    return (weights / weights.sum()).astype(np.float32)


def _remedy_for_slow(rate_hz: float) -> str:
    if rate_hz >= ModelFile.read(BUILT_IN).card.min_sample_rate_hz:
        return f"Use --model {BUILT_IN}, or train with min_sample_rate_hz = {rate_hz:.0f} in a recipe's [training]."
    return f"Train one for this recorder: set sample_rate_hz = {rate_hz:.0f} in a recipe's [front_end]."


class ClassifierStream:
    """Unbroken audio at one rate. The results do not depend on how it is cut into pushes."""

    def __init__(self, classifier: Classifier, rate_hz: float, hop_frames: int, start_s: float) -> None:
        settings = classifier.card.front_end
        self._classifier = classifier
        self._start_s = start_s
        self._rate_hz = rate_hz
        self._features = FeatureStream(settings, rate_hz)
        self._patcher = DropoutPatcher(rate_hz)
        self._dropouts: deque[Dropout] = deque()
        self._health = HealthMonitor(settings, rate_hz)
        self._cutter = WindowCutter(settings, hop_frames, (*stream_names(settings), HEALTH))
        self._waiting: list[Floats] = []
        self._pushed = self._idle_until = 0
        self.listener: Callable[[Floats, list[Streams]], None] | None = None
        """For those that keep or draw the sound: given each stretch at the front end's rate, and its features."""
        self.on_loss: Callable[[float, float], None] | None = None
        """Given the start and end, in seconds, of each stretch of lost audio."""
        self.on_levels: OnLevels | None = None
        """Given the band powers of each run of blocks. Set it before the first samples."""
        self._levels: BlockLevels | None = None

    def push(self, samples: ArrayLike) -> list[WindowResult]:
        """The windows that these samples complete."""
        # Copied, since the caller may fill its buffer again. Small pieces wait until they can complete something.
        self._waiting.append(as_samples(samples).copy())
        self._pushed += len(self._waiting[-1])
        return self._advance(self._taken()) if self._pushed >= self._idle_until else []

    def finish(self) -> list[WindowResult]:
        """The windows that the end of the audio completes."""
        return self._advance(self._taken(), last=True)

    def over(self, blocks: Iterable[Floats]) -> Iterator[WindowResult]:
        """In place of `push` and `finish`, for large blocks of checked samples."""
        return pushed(blocks, self._advance, partial(self._advance, last=True))

    @property
    def has_lost_signal(self) -> bool:
        """Whether the last two seconds or so have no signal. With a long hop, this is known well before a window."""
        return self._health.dead_blocks >= 2

    def _taken(self) -> Floats:
        waiting, self._waiting = self._waiting, []
        return waiting[0] if len(waiting) == 1 else np.concatenate([NO_SAMPLES, *waiting])

    def _advance(self, samples: Floats, *, last: bool = False) -> list[WindowResult]:
        samples, dropouts = self._patcher.push(samples, last=last)
        self._dropouts += dropouts
        if self.on_loss:
            for start, end, _ in dropouts:
                self.on_loss(self._start_s + start / self._rate_hz, self._start_s + end / self._rate_hz)
        health = self._health.push(samples, last=last)
        if self.on_levels and not self._levels:
            self._levels = BlockLevels(self._classifier.card.front_end, self._rate_hz, self._start_s, self.on_levels)
            self._features.on_spectra = self._levels.measure
        if self._levels:
            self._levels.note(health, dropouts)
        features = self._features.finish(samples) if last else self._features.push(samples)
        self._idle_until = self._features.idle_until
        if self.listener:
            self.listener(self._features.latest_audio, features)
        frame_rate_hz = self._classifier.card.front_end.frame_rate_hz
        return [self._decide(window, frame / frame_rate_hz) for frame, window in self._cutter.cut(health + features)]

    def _decide(self, window: Streams, offset_s: float) -> WindowResult:
        start = round(offset_s * self._rate_hz)
        end = start + round(self._classifier.card.front_end.window_s * self._rate_hz)
        while self._dropouts and self._dropouts[0].end <= start:
            self._dropouts.popleft()
        inside = list(takewhile(lambda dropout: dropout.start < end, self._dropouts))
        lost = sum(min(dropout.end, end) - max(dropout.start, start) for dropout in inside)
        # An outage that only grazes the window, as by a sample that happens to have its value, does no harm.
        is_patched = lost < _HARMLESS_S * self._rate_hz or all(dropout.is_patched for dropout in inside)
        lost_s = round(lost / self._rate_hz, 3)
        return self._classifier.decide(window, self._start_s + offset_s, lost_s, is_patched=is_patched)

"""What the sea and the recorder would do to windows, done to their stored streams."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from uatr.audio.resample import Resampler
from uatr.base.arrays import Floats, joined
from uatr.features.front_ends import bank_for, centres_hz
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, Streams
from uatr.frontend.inputs import used_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream
from uatr.training.settings import Recipe

Random = np.random.Generator
_SLOW_RECORDER_SHARE = 0.25
_SLOW_RATES = 5
_PASSBAND = 0.95  # of half the rate, for a recorder's anti-alias filter and for ours
_SIGNAL_TO_BACKGROUND_DB = (3, 25)


class Augmenter:
    """Does what the network's inputs ask for in `uatr.frontend.inputs.INPUTS`."""

    def __init__(self, recipe: Recipe) -> None:
        front_end = recipe.front_end
        self._settings = recipe.augment
        self._wanted = {name for one in used_inputs(front_end) for name in one.augmentations}
        self._centres_hz = centres_hz(front_end)
        self._places = np.linspace(-1, 1, front_end.channels)
        self._recorders = []
        if "slow recorder" in self._wanted and recipe.min_sample_rate_hz < 2 * front_end.top_hz:
            rates_hz = np.geomspace(recipe.min_sample_rate_hz, 2 * front_end.top_hz, _SLOW_RATES, endpoint=False)
            # The slowest is the hardest, and the one that the model promises, so it gets half of the draws.
            rates_hz = np.pad(rates_hz, (_SLOW_RATES - 2, 0), "edge")
            self._recorders = [slow_recorder(front_end, round(rate_hz)) for rate_hz in rates_hz]

    def __call__(self, windows: Sequence[Streams], backgrounds: Sequence[Streams | None], random: Random) -> Streams:
        """New streams, with the windows as their first axis."""
        count = len(windows)
        most_faster = 1 + self._settings.speed if "speed" in self._wanted else 1
        batch = self.sped_up(windows, most_faster ** random.uniform(-1, 1, count))
        for row, ratio_db in enumerate(random.uniform(*_SIGNAL_TO_BACKGROUND_DB, count).tolist()):
            if "background" in self._wanted and (background := backgrounds[row]):
                add_background({name: rows[row] for name, rows in batch.items()}, background, ratio_db)
        if "colour" in self._wanted:
            batch[ENVELOPE] *= self._colours(count, random).astype(np.float32)[:, None]
        if self._recorders:
            for row in np.flatnonzero(random.random(count) < _SLOW_RECORDER_SHARE).tolist():
                self._recorders[random.integers(len(self._recorders))].limit(batch[ENVELOPE][row])
        return batch

    def sped_up(self, windows: Sequence[Streams], speeds: NDArray[np.float64]) -> Streams:
        """Each frequency and rhythm times a speed. Cells are picked, not blended, which would smooth the texture."""
        batch = {name: np.empty((len(windows), *rows.shape), np.float32) for name, rows in windows[0].items()}
        speeds, last = speeds[:, None], batch[ENVELOPE].shape[1] - 1
        frames = last - np.abs(last - _nearest(np.arange(last + 1) * speeds))  # turning at the end
        channels = _nearest(np.interp(self._centres_hz / speeds, self._centres_hz, np.arange(len(self._centres_hz))))
        for window, own_frames, own_channels, out in zip(windows, frames, channels, batch[ENVELOPE], strict=True):
            window[ENVELOPE].take(own_frames, 0).take(own_channels, 1, out, "clip")
        if SPECTRUM in batch:
            bins = _nearest(np.arange(1, batch[SPECTRUM].shape[2] + 1) / speeds - 1)
            for window, own_bins, out in zip(windows, bins, batch[SPECTRUM], strict=True):
                window[SPECTRUM].take(own_bins, 1, out, "clip")
        return batch

    def _colours(self, count: int, random: Random) -> np.ndarray:
        """A tilt, from absorption and the hydrophone, and a ripple, from echoes off the surface and the bottom."""
        turns, phase = random.uniform(1, 6, (count, 1)), random.uniform(0, 2, (count, 1))
        tilt, ripple = random.standard_normal((2, count, 1))
        shape = tilt * self._places + 0.5 * ripple * np.sin(np.pi * (turns * self._places + phase))
        return 10 ** (self._settings.colour_db / 20 * shape)


class SlowRecorder:
    """Above its band, every channel hears only the band's edge, faintly. So they all move as the edge does.

    A gain cannot imitate that, because the modulation spectrum divides gains out.
    """

    def __init__(self, settings: FrontEnd, rate_hz: int) -> None:
        noise = np.random.default_rng(0).standard_normal(5 * settings.sample_rate_hz, np.float32)

        def levels(at_hz: int) -> Floats:
            samples = Resampler(settings.sample_rate_hz, at_hz).push(noise, last=True)
            parts = FeatureStream(settings, at_hz, bank_for(settings)).over([samples])
            return np.median(joined(list(parts))[ENVELOPE], axis=0)

        self._edge = max(0, int(np.searchsorted(centres_hz(settings), _PASSBAND * rate_hz / 2)) - 1)
        self._leakage = levels(rate_hz)[self._edge :] / levels(settings.sample_rate_hz)[self._edge]

    def limit(self, envelope: Floats) -> None:
        """In place, on one window's [frame, channel]."""
        envelope[:, self._edge :] = envelope[:, self._edge, None] * self._leakage


slow_recorder = lru_cache(maxsize=16)(SlowRecorder)


def _nearest(places: np.ndarray) -> NDArray[np.intp]:
    return np.rint(places).astype(np.intp)


def add_background(window: Streams, background: Streams, ratio_db: float) -> None:
    """In power and in place, with `background` at `ratio_db` below `window`."""
    own, other = window[ENVELOPE], background[ENVELOPE]
    scale = np.float32(10 ** (-ratio_db / 10) * float(np.vdot(own, own)) / max(float(np.vdot(other, other)), 1e-30))
    added: Floats = np.square(other)
    added *= scale
    own *= own
    own += added
    np.sqrt(own, out=own)
    if SPECTRUM in window:
        window[SPECTRUM] += scale * background[SPECTRUM]

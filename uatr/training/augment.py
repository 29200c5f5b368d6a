"""What the sea and the recorder would do to windows, done to their stored streams."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.features.front_ends import centres_hz
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, Streams
from uatr.training.settings import Recipe

Random = np.random.Generator
_NARROW_SHARE = 0.25
_SIGNAL_TO_BACKGROUND_DB = (3, 25)


class Augmenter:
    def __init__(self, recipe: Recipe) -> None:
        front_end = recipe.front_end
        self._settings = recipe.augment
        self._centres_hz = centres_hz(front_end)
        self._places = np.linspace(-1, 1, front_end.channels)
        self._lowest_top_hz, self._top_hz = recipe.min_sample_rate_hz / 2, front_end.top_hz

    def __call__(self, windows: Sequence[Streams], backgrounds: Sequence[Streams | None], random: Random) -> Streams:
        """New streams, with the windows as their first axis."""
        count = len(windows)
        batch = self.sped_up(windows, (1 + self._settings.speed) ** random.uniform(-1, 1, count))
        for row, ratio_db in enumerate(random.uniform(*_SIGNAL_TO_BACKGROUND_DB, count).tolist()):
            if background := backgrounds[row]:
                add_background({name: rows[row] for name, rows in batch.items()}, background, ratio_db)
        # Tonal lines are measured against their neighbours, so a smooth gain leaves them as they are.
        batch[ENVELOPE] *= (self._colours(count, random) * self._recorders(count, random)).astype(np.float32)[:, None]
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

    def _recorders(self, count: int, random: Random) -> np.ndarray:
        """For some windows, the band of a slower recorder."""
        lowest_hz, top_hz = self._lowest_top_hz, self._top_hz
        edges_hz = np.maximum(lowest_hz, top_hz - 2 * (top_hz - lowest_hz) * random.random((count, 1)))
        is_narrow = random.random((count, 1)) < _NARROW_SHARE * (lowest_hz < top_hz)
        return 1 / (1 + is_narrow * (self._centres_hz / (0.96 * edges_hz)) ** 50)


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

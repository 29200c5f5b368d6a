"""What the sea and the recorder would do to a window, done to its stored streams."""

import numpy as np

from uatr.arrays import Floats
from uatr.evaluation.front_ends import centres_hz
from uatr.frontend.filterbank import ENVELOPE, SPECTRUM, Streams, gammatone_bank
from uatr.recipe import Recipe

Random = np.random.Generator
_NARROW_SHARE = 0.25
_SIGNAL_TO_BACKGROUND_DB = (3, 25)


class Augmenter:
    def __init__(self, recipe: Recipe) -> None:
        front_end = recipe.front_end
        self._settings = recipe.augment
        self._centres_hz = centres_hz(front_end)
        self._lowest_top_hz, self._top_hz = recipe.min_sample_rate_hz / 2, front_end.top_hz
        self._bins_hz = np.empty(0)
        if front_end.lines_hz:
            bank = gammatone_bank(front_end)
            self._bins_hz = np.arange(1, bank.line_bins + 1) * bank.bin_hz

    def __call__(self, window: Streams, background: Streams | None, random: Random) -> Streams:
        if most := self._settings.speed:
            window = self.sped_up(window, (1 + most) ** random.uniform(-1, 1))
        if background is not None:
            window = mixed(window, background, random.uniform(*_SIGNAL_TO_BACKGROUND_DB))
        gains = self._colour(random)
        # Tonal lines are measured against their neighbours, so a smooth gain leaves them as they are.
        if self._lowest_top_hz < self._top_hz and random.random() < _NARROW_SHARE:
            edge_hz = max(self._lowest_top_hz, random.uniform(2 * self._lowest_top_hz - self._top_hz, self._top_hz))
            gains /= 1 + (self._centres_hz / (0.96 * edge_hz)) ** 50
        return {**window, ENVELOPE: window[ENVELOPE] * gains.astype(np.float32)}

    def sped_up(self, window: Streams, speed: float) -> Streams:
        """Every frequency and rhythm times `speed`. Cells are picked, not blended, which would smooth the texture."""
        envelope, last = window[ENVELOPE], len(window[ENVELOPE]) - 1
        frames = last - np.abs(last - np.rint(np.arange(last + 1) * speed).astype(np.intp))  # turning at the end
        changed = {ENVELOPE: envelope[frames].take(_nearest(self._centres_hz, speed), axis=1)}
        if SPECTRUM in window:
            changed[SPECTRUM] = window[SPECTRUM].take(_nearest(self._bins_hz, speed), axis=1)
        return changed

    def _colour(self, random: Random) -> np.ndarray:
        """A tilt, from absorption and the hydrophone, and a ripple, from echoes off the surface and the bottom."""
        place = np.linspace(-1, 1, len(self._centres_hz))
        ripple = np.sin(np.pi * (random.uniform(1, 6) * place + random.uniform(0, 2)))
        return 10 ** (self._settings.colour_db * (random.normal() * place + 0.5 * random.normal() * ripple) / 20)


def _nearest(axis_hz: np.ndarray, speed: float) -> np.ndarray:
    return np.rint(np.interp(axis_hz / speed, axis_hz, np.arange(len(axis_hz)))).astype(np.intp)


def mixed(window: Streams, background: Streams, ratio_db: float) -> Streams:
    """Added in power, with `background` at `ratio_db` below `window`."""
    power, added = np.square(window[ENVELOPE]), np.square(background[ENVELOPE])
    scale = np.float32(10 ** (-ratio_db / 10) * float(power.sum()) / max(float(added.sum()), 1e-30))
    added *= scale
    power += added
    result: dict[str, Floats] = {ENVELOPE: np.sqrt(power, out=power)}
    if SPECTRUM in window:
        result[SPECTRUM] = window[SPECTRUM] + scale * background[SPECTRUM]
    return result

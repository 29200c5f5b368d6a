"""Which ten seconds are worth keeping: the opening and the peak of each passage, and now and then the background."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.labels import NO_SIGNAL
from uatr.runtime.passage_track import Passage
from uatr.runtime.window_result import WindowResult

CLIP_S = 10.0
# A window is decided a little after its sound has come.
_LAG_S = 5.0
# Where a passage peaks is known only once it has closed, so its few loudest swells are held until then.
_SWELLS = 6
_SWELLS_APART_S = 20.0
_BACKGROUND_EVERY_S = 3600.0
# No passage may be open for this long before a background clip, nor for this long after it.
_CLEAR_S = 120.0


class Clip(NamedTuple):
    start_s: float
    end_s: float
    samples: Floats


class _Held(NamedTuple):
    """The sound's pieces are joined only if they are kept."""

    end_s: float
    band_db: float
    pieces: tuple[Floats, ...]
    later_samples: int
    """How far the pieces run past `end_s`. A file is read many seconds at a time."""


class ClipChoice:
    """Give it the sound, then the windows that the sound completes, and each passage as it closes."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz, self._clip_samples = rate_hz, round(CLIP_S * rate_hz)
        self._swells: list[_Held] = []
        self._background: _Held | None = None
        self._background_due_s = 0.0
        self.restart(0.0)

    def restart(self, start_s: float) -> None:
        """The sound that follows does not join the sound before."""
        self._pieces: deque[Floats] = deque()
        self._windows: deque[WindowResult] = deque()
        self._held_samples = 0
        self._sound_end_s = self._end_s = self._clear_since_s = start_s

    def add_sound(self, samples: Floats) -> None:
        while self._pieces and self._held_samples - len(self._pieces[0]) >= (CLIP_S + _LAG_S) * self._rate_hz:
            self._held_samples -= len(self._pieces.popleft())
        self._pieces.append(samples)
        self._held_samples += len(samples)
        self._sound_end_s += len(samples) / self._rate_hz

    def add_window(self, window: WindowResult) -> None:
        self._end_s = min(window.end_s, self._sound_end_s)
        self._windows.append(window)
        while len(self._windows) > 1 and self._windows[0].start_s < window.end_s - CLIP_S:
            self._windows.popleft()

    def latest(self) -> Floats | None:
        """Up to the end of the last window."""
        return self._joined(self._hold()).samples if self._held_samples else None

    def choose(self, *, in_passage: bool) -> Clip | None:
        """Call it after each window. It returns a clip of background when one is due."""
        if not self._held_samples:
            return None
        if in_passage:
            self._hold_swell()
        if in_passage or self._windows[-1].label == NO_SIGNAL:
            self._clear_since_s, self._background = self._end_s, None
        elif self._background is None:
            if self._end_s >= max(self._background_due_s, self._clear_since_s + _CLEAR_S):
                self._background = self._hold()
        elif self._end_s >= self._background.end_s + _CLEAR_S:
            held, self._background = self._background, None
            self._background_due_s = held.end_s + _BACKGROUND_EVERY_S
            return self._joined(held)
        return None

    def take_peak(self, passage: Passage) -> Clip | None:
        """Swells after its end are left for the ship that follows it."""
        own = [swell for swell in self._swells if swell.end_s - CLIP_S < passage.end_s]
        self._swells = self._swells[len(own) :]
        own = [swell for swell in own if swell.end_s > passage.start_s]
        nearest = min(own, key=lambda swell: abs(swell.end_s - CLIP_S / 2 - passage.peak_s), default=None)
        return self._joined(nearest) if nearest else None

    def _hold_swell(self) -> None:
        now = self._hold()
        if self._swells and now.end_s - self._swells[-1].end_s < _SWELLS_APART_S:
            if now.band_db > self._swells[-1].band_db:
                self._swells[-1] = now
            return
        if len(self._swells) == _SWELLS:
            del self._swells[int(np.argmin([swell.band_db for swell in self._swells]))]
        self._swells.append(now)

    def _hold(self) -> _Held:
        levels_db = [window.band_db for window in self._windows if window.label != NO_SIGNAL]
        later_samples = round((self._sound_end_s - self._end_s) * self._rate_hz)
        mean_db = math.fsum(levels_db) / len(levels_db) if levels_db else -math.inf
        return _Held(self._end_s, mean_db, tuple(self._pieces), later_samples)

    def _joined(self, held: _Held) -> Clip:
        sound = np.concatenate(held.pieces)
        end = max(1, len(sound) - held.later_samples)
        samples = sound[max(0, end - self._clip_samples) : end].copy()
        return Clip(held.end_s - len(samples) / self._rate_hz, held.end_s, samples)

"""Decidecade band levels: the seconds that can be trusted, pooled into a line a minute."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from uatr.audio.stamps import iso_time
from uatr.frontend.decidecades import BandMeter, band_names
from uatr.frontend.fft import Spectra
from uatr.frontend.filterbank import Streams, gammatone_bank
from uatr.frontend.settings import FrontEnd
from uatr.runtime.dropouts import Dropout
from uatr.runtime.health import HEALTH
from uatr.runtime.lines import LevelsLine, ToUnixTime, calibrated, unit_of

__all__ = ["BlockLevels", "MinuteLevels", "OnLevels", "band_names"]

OnLevels = Callable[[np.ndarray, np.ndarray, np.ndarray], None]
"""Given a run of blocks: the start of each in the stream's seconds, the seconds measured in each, and
[block, 1 + band] of mean squares. The first column is the sum of the bands. What was not measured is NaN."""

_MINUTE_S = 60


class BlockLevels:
    """One stream's band powers, without the blocks that a dead sensor or an outage reaches."""

    def __init__(self, settings: FrontEnd, rate_hz: float, start_s: float, on_levels: OnLevels) -> None:
        self._meter = BandMeter(settings, rate_hz, gammatone_bank(settings))
        self._rate_hz, self._start_s, self._on_levels = rate_hz, start_s, on_levels
        self._block_s = settings.block_frames / settings.frame_rate_hz
        self._columns = 1 + len(band_names(settings))
        self._rounding_samples = settings.hop_samples
        self._step_samples = settings.block_frames * settings.hop_samples
        self._is_dead: deque[float] = deque()
        self._follows_dead = False
        self._dropouts: deque[Dropout] = deque()

    def note(self, health: list[Streams], dropouts: list[Dropout]) -> None:
        """What is wrong with the audio, which is known before its spectra are."""
        for part in health:
            self._is_dead.extend(is_dead for _, is_dead in part[HEALTH].tolist())
        self._dropouts += dropouts

    def measure(self, spectra: Spectra, stream_samples: int) -> None:
        first = self._meter.blocks
        # The fraction of a block that ends a stream is too short for the narrow bands.
        whole = spectra[: (stream_samples + self._rounding_samples) // self._step_samples - first]
        if not len(whole):
            return
        bands = self._meter.measure(whole, stream_samples)
        offsets_s = [(first + row) * self._block_s for row in range(len(bands))]
        seconds = [self._measured_s(offset_s) for offset_s in offsets_s]
        powers = np.full((len(bands), self._columns), np.nan)
        powers[:, 0] = bands.sum(axis=1)
        powers[:, 1 : 1 + bands.shape[1]] = bands
        if not all(seconds):
            powers[np.equal(seconds, 0)] = np.nan
        self._on_levels(np.add(offsets_s, self._start_s), np.array(seconds), powers)

    def _measured_s(self, offset_s: float) -> float:
        """For each block in turn. Its narrow bands reach back over the block before, so that must be sound too."""
        follows_dead, self._follows_dead = self._follows_dead, bool(self._is_dead.popleft())
        if follows_dead or self._follows_dead:
            return 0.0
        start, length = offset_s * self._rate_hz, self._block_s * self._rate_hz
        while self._dropouts and self._dropouts[0].end <= start - length:
            self._dropouts.popleft()
        lost = 0.0
        for dropout in self._dropouts:
            if dropout.start >= start + length:
                break
            if not dropout.is_patched:
                return 0.0
            # A patch is a copy of the sound beside it, so it leaves the level as it was, but is no measurement.
            lost += max(0, min(dropout.end, start + length) - max(dropout.start, start))
        return max(0.0, self._block_s - lost / self._rate_hz)


class MinuteLevels:
    """Pools blocks by UTC minute, or by the stream's own minutes where the time is not known."""

    def __init__(self, settings: FrontEnd, unix_time: ToUnixTime, full_scale_db: float | None = None) -> None:
        self._names = band_names(settings)
        self._block_s = settings.block_frames / settings.frame_rate_hz
        self._unix_time, self._full_scale_db = unix_time, full_scale_db
        self._minute: tuple[bool, int] = (False, 0)
        self._start_s = self._end_s = 0.0
        self._seconds: list[float] = []
        self._powers: list[np.ndarray] = []

    def add(self, starts_s: np.ndarray, seconds: np.ndarray, powers: np.ndarray) -> list[LevelsLine]:
        """Takes what `OnLevels` is given, and returns the minutes that it ends."""
        lines = []
        for start_s, measured_s, row in zip(starts_s.tolist(), seconds.tolist(), powers, strict=True):
            minute = self._minute_at(start_s + self._block_s / 2)
            if minute != self._minute:
                lines += self.flush()
            if not self._seconds:
                self._minute, self._start_s = minute, start_s
            self._end_s = start_s + self._block_s
            self._seconds.append(measured_s)
            self._powers.append(row)
        return lines

    def due(self, now_s: float) -> list[LevelsLine]:
        """The unfinished minute, if it is over at `now_s`. For when the audio has stopped coming."""
        return self.flush() if self._minute_at(now_s) != self._minute else []

    def flush(self) -> list[LevelsLine]:
        """The unfinished minute, if there is one."""
        if not self._seconds:
            return []
        seconds, powers = np.array(self._seconds), np.array(self._powers)
        self._seconds, self._powers = [], []
        energies, durations_s = seconds @ np.nan_to_num(powers), seconds @ np.isfinite(powers)
        broadband_db, *bands_db = map(self._level_db, energies.tolist(), durations_s.tolist())
        is_utc, number = self._minute
        line = LevelsLine(
            start_s=round(self._start_s, 3),
            end_s=round(self._end_s, 3),
            time=iso_time(number * _MINUTE_S if is_utc else None),
            seconds=round(float(seconds.sum()), 3),
            broadband_db=broadband_db,
            bands=dict(zip(self._names, bands_db, strict=True)),
            unit=unit_of(self._full_scale_db),
        )
        return [line]

    def _minute_at(self, at_s: float) -> tuple[bool, int]:
        """Whether the minute is one of UTC, and its number."""
        unix_s = self._unix_time(at_s)
        return unix_s is not None, int((at_s if unix_s is None else unix_s) // _MINUTE_S)

    def _level_db(self, energy: float, duration_s: float) -> float | None:
        if not duration_s:
            return None
        return calibrated(10 * math.log10(max(energy / duration_s, 1e-20)), self._full_scale_db, digits=2)

"""A station's levels, summed into arrays whose size does not depend on the survey's length."""

import math
from collections.abc import Sequence

import numpy as np

BROADBAND = 0
"""The place of the broadband level. The bands follow it."""
_MAX_COLUMNS = 720
_LOWEST_DB, _HIGHEST_DB, _STEP_DB = -200, 250, 0.1
_STEPS = round((_HIGHEST_DB - _LOWEST_DB) / _STEP_DB) + 1


class LevelTotals:
    def __init__(self, bands_hz: list[float], start_s: float, end_s: float) -> None:
        self.bands_hz, self.start_s, self.seconds = bands_hz, start_s, 0.0
        self.column_s = 60 * math.ceil((end_s - start_s) / 60 / _MAX_COLUMNS)
        shape = math.ceil((end_s - start_s) / self.column_s), 1 + len(bands_hz)
        self._energy, self._column_seconds = np.zeros(shape), np.zeros(shape)
        self._seconds_at_level = np.zeros((2, 1 + len(bands_hz), _STEPS), np.float32)

    def add(self, starts_s: np.ndarray, seconds: np.ndarray, levels_db: np.ndarray, with_vessel: np.ndarray) -> None:
        """`levels_db` is [minute, place], and NaN for a band that was not recorded."""
        self.seconds += seconds.sum()
        minutes, places = np.nonzero(np.isfinite(levels_db))
        level_db, weight_s = levels_db[minutes, places].clip(_LOWEST_DB, _HIGHEST_DB), seconds[minutes]
        columns = ((starts_s - self.start_s) // self.column_s).astype(int).clip(0, len(self._energy) - 1)
        np.add.at(self._energy, (columns[minutes], places), weight_s * 10 ** (level_db / 10))
        np.add.at(self._column_seconds, (columns[minutes], places), weight_s)
        steps = np.round((level_db - _LOWEST_DB) / _STEP_DB).astype(int)
        np.add.at(self._seconds_at_level, (with_vessel[minutes].astype(int), places, steps), weight_s)

    def spectrum_db(self) -> np.ndarray:
        """The level of the mean square as [column, band], and NaN where there is none."""
        with np.errstate(invalid="ignore"):
            return 10 * np.log10(self._energy / self._column_seconds)[:, 1:]

    def percentiles_db(self, ranks: Sequence[float], *, with_vessel: bool) -> np.ndarray:
        """[rank, place]: the level that so many percent of the time is at or under. NaN where there is none."""
        below_s = self._seconds_at_level[int(with_vessel)].cumsum(axis=1, dtype=float)
        totals_s = below_s[:, -1:]
        steps = np.array([(below_s < totals_s * rank / 100).sum(axis=1) for rank in ranks])
        return np.where(totals_s.T > 0, _LOWEST_DB + _STEP_DB * steps, np.nan)

    def median_db(self, *, with_vessel: bool) -> float:
        return float(self.percentiles_db([50], with_vessel=with_vessel)[0, BROADBAND])

"""A station's levels, summed into arrays whose size does not depend on the survey's length."""

import math
from collections.abc import Sequence

import numpy as np

BROADBAND = 0
"""The place of the broadband level. The bands follow it."""
_MAX_COLUMNS = 720
_LOWEST_DB, _HIGHEST_DB, _STEP_DB = -200, 250, 0.1
_STEPS = round((_HIGHEST_DB - _LOWEST_DB) / _STEP_DB) + 1


def _add_at(totals: np.ndarray, flat_places: np.ndarray, values: np.ndarray) -> None:
    """NumPy is many times as fast at this with one axis and one type."""
    np.add.at(totals.reshape(-1), flat_places.ravel(), values.ravel().astype(totals.dtype, copy=False))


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
        is_known = np.isfinite(levels_db)
        level_db = np.where(is_known, levels_db, _LOWEST_DB).clip(_LOWEST_DB, _HIGHEST_DB)
        weights_s = is_known * seconds[:, None]
        columns = ((starts_s - self.start_s) // self.column_s).astype(int).clip(0, len(self._energy) - 1)
        count = levels_db.shape[1]
        cells = count * columns[:, None] + np.arange(count)
        _add_at(self._energy, cells, weights_s * np.exp(level_db * (math.log(10) / 10)))
        _add_at(self._column_seconds, cells, weights_s)
        histograms = np.where(with_vessel, count, 0)[:, None] + np.arange(count)
        steps = np.rint((level_db - _LOWEST_DB) / _STEP_DB).astype(int)
        _add_at(self._seconds_at_level, _STEPS * histograms + steps, weights_s)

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

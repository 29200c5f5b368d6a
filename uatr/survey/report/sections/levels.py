"""Percentiles of the minutes' levels, with and without vessels."""

from typing import NamedTuple

import numpy as np

from uatr.survey.report import wording
from uatr.survey.report.level_totals import BROADBAND
from uatr.survey.report.plot import BLUE, ORANGE, Plot, band_axis, number_axis
from uatr.survey.report.station import Station

_RANKS = (5, 50, 95)
_MARKED_HZ = (20, 63, 125, 400, 1_000, 4_000, 16_000)
_CALLED_OUT_HZ = (63, 125)
_WITH, _WITHOUT = "With vessels", "Without"


class LevelRow(NamedTuple):
    name: str
    with_vessels_db: np.ndarray
    without_db: np.ndarray


class Levels(NamedTuple):
    plot: Plot
    rows: list[LevelRow]
    other_units: dict[str, float]
    """The seconds that are left out because they are in another unit."""


def facts(station: Station) -> Levels | None:
    if not (levels := station.levels):
        return None
    with_db, without_db = (levels.percentiles_db(_RANKS, with_vessel=case) for case in (True, False))
    bands_db = {_WITHOUT: without_db[:, 1:], _WITH: with_db[:, 1:]}
    if not np.isfinite(every_db := np.array(list(bands_db.values()))).any():
        return None
    level_axis = number_axis(np.nanmin(every_db), np.nanmax(every_db), f"Band level ({wording.unit(station.unit)})")
    plot = Plot("Band levels with and without vessels", band_axis(levels.bands_hz, _MARKED_HZ), level_axis)
    bands = np.arange(len(levels.bands_hz))
    for name, colour in {_WITHOUT: BLUE, _WITH: ORANGE}.items():
        quiet_db, median_db, loud_db = bands_db[name]
        if np.isfinite(median_db).any():
            plot.curve(np.r_[bands, bands[::-1]], np.r_[quiet_db, loud_db[::-1]], colour, "pale")
            plot.curve(bands, median_db, colour, "line")
            plot.legend[name] = colour

    places = {f"{hz} Hz": 1 + levels.bands_hz.index(hz) for hz in _CALLED_OUT_HZ if hz in levels.bands_hz}
    rows = [
        LevelRow(name, with_db[:, at], without_db[:, at]) for name, at in (places | {"Broadband": BROADBAND}).items()
    ]
    others = {unit: own.seconds for unit, own in station.levels_by_unit.items() if own is not levels}
    return Levels(plot, rows, others)

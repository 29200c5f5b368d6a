"""What the report knows of one station."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uatr.survey.report.level_totals import LevelTotals

HOUR_S = 3_600
DAY_S = 24 * HOUR_S
HOUR = np.dtype([(name, float) for name in ("start_s", "listened_s", "dead_s", "vessel_s")])
PASSAGE = np.dtype([(name, float) for name in ("start_s", "end_s", "type", "peak_db", "unit")])


class ShipPass(NamedTuple):
    """A row of ais_ships.csv."""

    mmsi: str
    name: str
    type: str
    cpa_m: int
    cpa_s: float
    heard: str


@dataclass
class Station:
    """Times are Unix seconds if it is `dated`, and otherwise seconds listened."""

    name: str
    dated: bool
    zone: tzinfo
    hours: np.ndarray = field(default_factory=lambda: np.empty(0, HOUR))
    """Those that have audio, in order. An undated recording is one entry, whatever its length."""
    passages: np.ndarray = field(default_factory=lambda: np.empty(0, PASSAGE))
    types: dict[str, int] = field(default_factory=dict)
    peak_units: dict[str, int] = field(default_factory=dict)
    """These two give the numbers that stand for names in `passages`."""
    levels_by_unit: dict[str, LevelTotals] = field(default_factory=dict)
    simulated: bool = False
    checks: Counter[str] = field(default_factory=Counter)
    """Its passages that a person confirmed, retyped or added."""
    ais_states: Counter[str] = field(default_factory=Counter)
    ais_types: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Its matched passages, by the ship's type and the model's."""
    ships: list[ShipPass] = field(default_factory=list)

    @property
    def listened_s(self) -> float:
        return float(self.hours["listened_s"].sum())

    @property
    def dead_s(self) -> float:
        return float(self.hours["dead_s"].sum())

    @property
    def vessel_s(self) -> float:
        return float(self.hours["vessel_s"].sum())

    @property
    def vessel_share(self) -> float | None:
        return self.vessel_s / self.listened_s if self.listened_s else None

    @property
    def ais_covered(self) -> int:
        """The passages of which the AIS log can tell."""
        return self.ais_states.total() - self.ais_states["no_coverage"]

    @property
    def days_listened(self) -> float:
        """An hour counts whole if any of it was heard, since a duty cycle hears passages that outlast its pauses."""
        return np.count_nonzero(self.hours["listened_s"]) / 24 if self.dated else 0

    @cached_property
    def start_s(self) -> float:
        return float(min([*self.hours["start_s"][:1], *self.passages["start_s"][:1]], default=0))

    @cached_property
    def end_s(self) -> float:
        if not self.dated:
            return max(1, self.listened_s)
        last_s = float(max([*self.hours["start_s"][-1:], *self.passages["start_s"][-1:]], default=0))
        return (last_s // HOUR_S + 1) * HOUR_S

    @property
    def unit(self) -> str:
        """That of most of its levels. A log changes unit when its runner is given a calibration."""
        by_length = sorted(self.levels_by_unit, key=lambda unit: -self.levels_by_unit[unit].seconds)
        return next(iter([*by_length, *self.peak_units]), "dBFS")

    @property
    def levels(self) -> LevelTotals | None:
        return self.levels_by_unit.get(self.unit)

    def clock(self, unix_s: float) -> datetime:
        return datetime.fromtimestamp(unix_s, self.zone)

    def clock_s(self, times_s: np.ndarray) -> np.ndarray:
        """Seconds from 1970 by the station's own clock, so that whole days of them end at its midnights."""
        offsets = (self.clock(time_s).utcoffset() for time_s in times_s)
        return times_s + [offset.total_seconds() if offset else 0 for offset in offsets]

    def overlaps_a_passage(self, starts_s: np.ndarray, ends_s: np.ndarray) -> np.ndarray:
        begun = np.searchsorted(self._passage_starts_s, ends_s, "left")
        over = np.searchsorted(self._passage_ends_s, starts_s, "right")
        return begun > over

    @cached_property
    def _passage_starts_s(self) -> np.ndarray:
        return np.sort(self.passages["start_s"])

    @cached_property
    def _passage_ends_s(self) -> np.ndarray:
        return np.sort(self.passages["end_s"])

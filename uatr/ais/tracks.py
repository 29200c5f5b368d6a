"""Ships' tracks as one station sees them: ranges at given times, and closest approaches."""

from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uatr.ais.geo import east_north_m
from uatr.ais.traffic import Traffic

Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]

LONGEST_LEG_S = 600
"""A ship's position is interpolated between reports that are no further apart than this."""
UNDER_WAY_KN = 1.0
_LONGEST_SILENCE_S = 2 * 3600
_DESPITE_STATUS_KN = 3.0  # crews forget to change "moored" when they leave
_KNOT_M_S = 1852 / 3600
_FASTEST_M_S = 60 * _KNOT_M_S
_TIME_ERROR_S = 10


class Approach(NamedTuple):
    """Where one ship came closest to the station."""

    mmsi: int
    time_s: float
    range_m: float


class Nearest(NamedTuple):
    """At each of some times. With no such ship, the MMSI is 0 and the range is infinite."""

    mmsi: Integers
    range_m: Doubles
    next_range_m: Doubles
    """Of the second nearest ship."""


@dataclass(frozen=True)
class Legs:
    """Straight runs from one report to the next. Places are metres from the station, as east + 1j * north."""

    mmsi: Integers
    start_s: Doubles
    end_s: Doubles
    start_m: NDArray[np.complex128]
    end_m: NDArray[np.complex128]

    def take(self, which: NDArray[np.bool_] | NDArray[np.intp]) -> "Legs":
        return Legs(*(getattr(self, column.name)[which] for column in fields(self)))

    def velocity_m_s(self) -> NDArray[np.complex128]:
        return (self.end_m - self.start_m) / np.maximum(self.end_s - self.start_s, 1e-6)

    def range_m(self, time_s: Doubles) -> Doubles:
        return np.abs(self.start_m + self.velocity_m_s() * (time_s - self.start_s))

    def closest_s(self) -> Doubles:
        velocity = self.velocity_m_s()
        ahead_s = -(self.start_m * velocity.conj()).real / np.maximum(np.abs(velocity) ** 2, 1e-12)
        return np.clip(self.start_s + ahead_s, self.start_s, self.end_s)

    def closest_of_each(self, group: Integers, time_s: Doubles) -> list[Approach]:
        """Each group's least range, given a time for each leg. The nearest comes first."""
        range_m = self.range_m(time_s)
        order = np.argsort(range_m, kind="stable")
        _, firsts = np.unique(group[order], return_index=True)
        best = order[np.sort(firsts)]
        return list(map(Approach, self.mmsi[best].tolist(), time_s[best].tolist(), range_m[best].tolist()))


class _LegsByTime:
    """A question about some minutes costs the same however long the log is."""

    def __init__(self, legs: Legs) -> None:
        self.legs = legs.take(np.argsort(legs.start_s, kind="stable"))
        self._longest_s = float((legs.end_s - legs.start_s).max(initial=0))

    def between(self, start_s: float, end_s: float) -> Legs:
        first = np.searchsorted(self.legs.start_s, start_s - self._longest_s)
        last = np.searchsorted(self.legs.start_s, end_s, "right")
        return self.legs.take(first + np.flatnonzero(self.legs.end_s[first:last] >= start_s))

    def closest(self, start_s: float, end_s: float) -> list[Approach]:
        legs = self.between(start_s, end_s)
        return legs.closest_of_each(legs.mmsi, np.clip(legs.closest_s(), start_s, end_s))


class Tracks:
    """Of the ships that are under way. `position` is the station's latitude and longitude, and times are Unix times."""

    def __init__(self, traffic: Traffic, position: tuple[float, float]) -> None:
        self.ship = traffic.ship
        order = np.lexsort((traffic.time_s, traffic.mmsi))
        mmsi, time_s = traffic.mmsi[order].astype(np.int64), traffic.time_s[order]
        east_m, north_m = east_north_m(position, traffic.latitude[order], traffic.longitude[order])
        place_m = east_m + 1j * north_m
        self.least_range_m = float(np.abs(place_m).min(initial=traffic.nearest_left_out_m))
        """Of any report, from a moored ship too."""

        to_next = Legs(mmsi, time_s, np.roll(time_s, -1), place_m, np.roll(place_m, -1))
        gap_s, run_m = to_next.end_s - time_s, np.abs(to_next.end_m - place_m)
        # A leg that no ship could sail comes from a wrong position, or from two ships with one MMSI.
        continues = (mmsi == np.roll(mmsi, -1)) & (run_m <= _FASTEST_M_S * (gap_s + _TIME_ERROR_S))
        continues[-1:] = False
        joined = continues & (gap_s <= LONGEST_LEG_S)

        made_good_kn = np.where(joined, run_m / np.maximum(gap_s, _TIME_ERROR_S) / _KNOT_M_S, 0)
        speed_kn = np.where(np.isnan(traffic.speed_kn[order]), made_good_kn, traffic.speed_kn[order])
        moving = speed_kn >= np.where(traffic.moored[order], _DESPITE_STATUS_KN, UNDER_WAY_KN)
        either_moving = moving | np.roll(moving, -1)

        end_s, end_m = np.where(joined, to_next.end_s, time_s), np.where(joined, to_next.end_m, place_m)
        legs = Legs(mmsi, time_s, end_s, place_m, end_m)
        self._under_way = _LegsByTime(legs.take(np.where(joined, either_moving, moving)))
        self._silent = _LegsByTime(to_next.take(continues & ~joined & either_moving & (gap_s <= _LONGEST_SILENCE_S)))

    def closest(self, start_s: float, end_s: float) -> list[Approach]:
        """Each ship's least range between two times, the nearest first."""
        return self._under_way.closest(start_s, end_s)

    def closest_while_silent(self, start_s: float, end_s: float) -> list[Approach]:
        """The same for ships between two reports that are too far apart, had they sailed straight. It is a guess."""
        return self._silent.closest(start_s, end_s)

    def nearest(self, times_s: Doubles) -> Nearest:
        """The two nearest ships at each of `times_s`, which must rise. Ask for a day or so at once."""
        found = Nearest(np.zeros(len(times_s), np.int64), np.full(len(times_s), np.inf), np.full(len(times_s), np.inf))
        if not len(times_s):
            return found
        legs = self._under_way.between(times_s[0], times_s[-1])
        first = np.searchsorted(times_s, legs.start_s)
        counts = np.searchsorted(times_s, legs.end_s, "right") - first
        leg = np.repeat(np.arange(len(counts)), counts)
        step = first[leg] + np.arange(len(leg)) - (counts.cumsum() - counts)[leg]
        mmsi, range_m = legs.mmsi[leg], legs.take(leg).range_m(times_s[step])
        np.minimum.at(found.range_m, step, range_m)
        is_nearest = range_m == found.range_m[step]
        found.mmsi[step[is_nearest]] = mmsi[is_nearest]
        is_other = mmsi != found.mmsi[step]
        np.minimum.at(found.next_range_m, step[is_other], range_m[is_other])
        return found

    def approaches(self, within_m: float) -> list[Approach]:
        """One for each time that a ship comes within a range, in order of time."""
        legs = self._under_way.legs
        legs = legs.take(legs.range_m(legs.closest_s()) <= within_m)
        legs = legs.take(np.argsort(legs.mmsi, kind="stable"))
        is_new = (legs.mmsi != np.roll(legs.mmsi, 1)) | (legs.start_s - np.roll(legs.end_s, 1) > LONGEST_LEG_S)
        return sorted(legs.closest_of_each(is_new.cumsum(), legs.closest_s()), key=lambda one: one.time_s)

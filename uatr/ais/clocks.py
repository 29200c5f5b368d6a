"""Whether recordings and an AIS log can be of the same place and time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uatr.ais.matching import FARTHEST_M, SLACK_S
from uatr.ais.tracks import Doubles, Tracks
from uatr.audio.stamps import iso_time
from uatr.base.arrays import evenly

_NEAR_M = 3000
_AGREES_S = 90
_STEP_S = 30
_ZONE_STEP_S = 900
_LONGEST_SHIFT_S = 26 * 3600
_SHIFTS_S = np.arange(-_LONGEST_SHIFT_S, _LONGEST_SHIFT_S + 1, _STEP_S)
_UNSHIFTED = len(_SHIFTS_S) // 2
_MOST_PEAKS = 2000
_PEAKS_IN_A_PART = 30
_FEWEST_AGREEING = 3
_FALSE_ALARM_RATE = 0.0005


class Listening(NamedTuple):
    """What one station heard, and the ships around it."""

    station: str
    peaks_s: Sequence[float]
    """The Unix times of its passages' peaks."""
    tracks: Tracks
    zone: tzinfo = UTC
    """In which its files' names were read."""


@dataclass(frozen=True)
class Mismatch:
    """Why a station's sounds cannot be paired with the log. `UatrError(cause, remedy)` says it."""

    cause: str
    remedy: str
    shift_s: float | None = None
    """How far the recorder's clock is ahead of the log's, where that is the cause."""

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


def check_stations(stations: Sequence[Listening]) -> dict[str, Mismatch]:
    """The stations that disagree with the log. Those with too few passages to tell alone are judged together."""
    found: dict[str, Mismatch] = {}
    undecided: list[tuple[Listening, list[Doubles]]] = []
    for one in stations:
        if one.tracks.least_range_m > FARTHEST_M:
            found[one.station] = _no_ship_near(one.tracks.least_range_m)
            continue
        peaks_s = evenly(one.peaks_s, _MOST_PEAKS)
        approaches_s = np.array([approach.time_s for approach in one.tracks.approaches(_NEAR_M)])
        leads_s = _leads_s(peaks_s, approaches_s)
        shift_s = _shift_s(leads_s)
        if shift_s:
            found[one.station] = _shifted(shift_s, leads_s, one)
        elif partway := _shifted_partway(peaks_s, approaches_s):
            found[one.station] = partway
        elif shift_s is None:
            undecided.append((one, leads_s))
    pooled_s = [leads for _, leads_s in undecided for leads in leads_s]
    if len(undecided) > 1 and (shift_s := _shift_s(pooled_s)):
        for one, leads_s in undecided:
            if _agreeing(leads_s, shift_s) >= _agreeing(leads_s, 0):
                found[one.station] = _shifted(shift_s, pooled_s, one)
    return found


def _shifted_partway(peaks_s: Sequence[float], approaches_s: Doubles) -> Mismatch | None:
    """Summer time and drift shift only a part of the record. Many parts are tried, so two in a row must agree."""
    parts = [peaks_s[first : first + _PEAKS_IN_A_PART] for first in range(0, len(peaks_s), _PEAKS_IN_A_PART)]
    shifts_s = (_shift_s(_leads_s(part, approaches_s)) for part in parts)
    for part, (shift_s, next_shift_s) in zip(parts, pairwise(shifts_s), strict=False):
        if shift_s and next_shift_s and abs(shift_s - next_shift_s) <= _AGREES_S:
            return Mismatch(
                f"The recordings' clock is {_amount(shift_s)} the AIS log's for a part of the record, "
                f"from about {iso_time(part[0])}.",
                "For summer time, give --zone a name such as Europe/Madrid. Otherwise correct that part's file names, "
                "or take it alone.",
                shift_s,
            )
    return None


def _leads_s(peaks_s: Sequence[float], approaches_s: Doubles) -> list[Doubles]:
    """For each peak, by how long it follows each closest approach of about the same day."""
    leads_s = []
    for peak_s in peaks_s:
        first, last = np.searchsorted(approaches_s, [peak_s - _LONGEST_SHIFT_S, peak_s + _LONGEST_SHIFT_S])
        if last > first:
            leads_s.append(peak_s - approaches_s[first:last][::-1])
    return leads_s


def _agreeing(leads_s: list[Doubles], shift_s: float) -> int:
    return sum(bool(np.abs(leads - shift_s).min() <= _AGREES_S) for leads in leads_s)


def _shift_s(leads_s: list[Doubles]) -> float | None:
    """0 if the clocks agree, and None if no shift does better than chance."""
    counts = np.zeros(len(_SHIFTS_S), np.int64)
    for leads in leads_s:
        counts += np.searchsorted(leads, _SHIFTS_S + _AGREES_S, "right") > np.searchsorted(leads, _SHIFTS_S - _AGREES_S)
    # Of shifts that do equally well, a time zone's is the likeliest, and then the smallest.
    best = np.lexsort((np.abs(_SHIFTS_S), _SHIFTS_S % _ZONE_STEP_S != 0, -counts))[0]
    nearest_s = np.array([leads[np.abs(leads - _SHIFTS_S[best]).argmin()] for leads in leads_s])
    most, unshifted = int(counts[best]), int(counts[_UNSHIFTED])
    if most < _FEWEST_AGREEING:
        return None
    shift_s = float(np.median(nearest_s[np.abs(nearest_s - _SHIFTS_S[best]) <= _AGREES_S]))

    by_chance = float(counts[np.abs(_SHIFTS_S - shift_s) <= 2 * 3600].mean())
    tried = 2 * _LONGEST_SHIFT_S / (_ZONE_STEP_S if _zone_shift_s(shift_s) else _AGREES_S)
    if tried * _chance_of(most, len(leads_s), by_chance / len(leads_s)) > _FALSE_ALARM_RATE:
        return None
    # Ferries keep timetables, so a wrong clock may still agree with many of them.
    is_better = unshifted - by_chance < (most - by_chance) / 2 or most - unshifted > 4 * math.sqrt(most + unshifted)
    return shift_s if is_better and abs(shift_s) > SLACK_S else 0


def _chance_of(hits: int, trials: int, rate: float) -> float:
    """Of at least so many hits, from the binomial distribution."""
    if rate >= 1:
        return 1
    each = np.arange(1, trials + 1)
    log_ways = np.log((trials - each + 1) / each).cumsum()
    return float(np.exp(log_ways + each * math.log(rate) + (trials - each) * math.log1p(-rate))[hits - 1 :].sum())


def _zone_shift_s(shift_s: float) -> int:
    """The difference between two time zones that a shift is close to, or 0."""
    whole_s = round(shift_s / _ZONE_STEP_S) * _ZONE_STEP_S
    return whole_s if abs(shift_s - whole_s) <= _AGREES_S else 0


def _minutes(shift_s: float) -> int:
    return round((_zone_shift_s(shift_s) or shift_s) / 60)


def _amount(shift_s: float) -> str:
    hours, minutes = divmod(abs(_minutes(shift_s)), 60)
    amount = " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)
    return f"{amount} ahead of" if shift_s > 0 else f"{amount} behind"


def _shifted(shift_s: float, leads_s: list[Doubles], station: Listening) -> Mismatch:
    cause = (
        f"The recordings' clock is {_amount(shift_s)} the AIS log's: with that shift "
        f"{_agreeing(leads_s, shift_s)} of {len(leads_s)} passages peak as a ship comes closest, "
        f"and without it {_agreeing(leads_s, 0)}."
    )
    remedy = "Correct the times in the files' names, or in the log."
    when = datetime.fromtimestamp(station.peaks_s[0] if len(station.peaks_s) else 0, station.zone)
    offset = (when.utcoffset() or timedelta()) + timedelta(minutes=_minutes(shift_s))
    if abs(offset) < timedelta(days=1):
        remedy = (
            f"If the recorder's clock is the cause, give --zone {timezone(offset)}, or that zone in the stations "
            "table. Otherwise correct the log's times to UTC."
        )
    return Mismatch(cause, remedy, shift_s)


def _no_ship_near(least_range_m: float) -> Mismatch:
    nearest = f": the nearest is {least_range_m / 1000:.0f} km away" if math.isfinite(least_range_m) else ""
    return Mismatch(
        f"No ship in the AIS log ever comes within {FARTHEST_M // 1000} km of the position{nearest}.",
        "Check that latitude comes first, that south and west are negative, and that the log is of this place.",
    )

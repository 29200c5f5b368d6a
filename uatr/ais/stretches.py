"""The times when one vessel is alone near a station, and the times when none is near."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uatr.ais.coverage import Coverage
from uatr.ais.periods import Period, merged, within
from uatr.ais.tracks import Doubles, Integers, Tracks
from uatr.base.errors import UatrError

_FARTHEST_M = 50_000
_STEP_S = 1.0
_BLOCK_S = 3600
_SILENT_STEPS = 60
_LINGERS_S = 600
# A receiver that has just come up has not yet heard every ship that is under way.
_FIRST_REPORTS_S = 60
_NO_VESSEL, _NEITHER = -1, -2


@dataclass(frozen=True)
class Ranges:
    """Only vessels that are under way count."""

    within_m: float
    """A vessel's stretch has it this near."""
    alone_within_m: float
    """It has no other vessel this near."""
    empty_within_m: float
    """Background has no vessel this near."""

    def __post_init__(self) -> None:
        given = {
            "--within": self.within_m,
            "--alone-within": self.alone_within_m,
            "--empty-within": self.empty_within_m,
        }
        for option, range_m in given.items():
            if not 50 <= range_m <= _FARTHEST_M:
                raise UatrError(f"{option} is {range_m:g} m.", f"Write metres, from 50 to {_FARTHEST_M}.")
            if range_m < self.within_m:
                raise UatrError(
                    f"{option} is {range_m:g} m, which is less than --within ({self.within_m:g} m).",
                    f"Raise {option}, or lower --within.",
                )


class Stretch(NamedTuple):
    period: Period
    mmsi: int | None
    """None where no vessel is near."""


def covered_periods(coverage: Coverage) -> list[Period]:
    """When every ship that is under way would be known."""
    periods = map(Period, (coverage.starts_s + _FIRST_REPORTS_S).tolist(), coverage.ends_s.tolist())
    return merged(period for period in periods if period.seconds > 0)


def find_stretches(recorded: list[Period], covered: list[Period], tracks: Tracks, ranges: Ranges) -> list[Stretch]:
    """The stretches of the `recorded` time, in order. Time that is not `covered` has none."""
    stretches: list[Stretch] = []
    for period in (part for whole in merged(recorded) for part in within(whole, covered)):
        for edges_s in _blocks(period):
            states = _states(edges_s, tracks, ranges)
            for first, end in pairwise([0, *np.flatnonzero(np.diff(states)) + 1, len(states)]):
                if states[first] != _NEITHER:
                    mmsi = None if states[first] == _NO_VESSEL else int(states[first])
                    _add(stretches, Stretch(Period(float(edges_s[first]), float(edges_s[end])), mmsi))
    return stretches


def _blocks(period: Period) -> Iterator[Doubles]:
    """The edges of the period's steps, an hour at a time."""
    for number in range(math.ceil(period.seconds / _BLOCK_S)):
        start_s = period.start_s + number * _BLOCK_S
        end_s = min(period.start_s + (number + 1) * _BLOCK_S, period.end_s)
        yield np.linspace(start_s, end_s, max(1, math.ceil((end_s - start_s) / _STEP_S)) + 1)


def _states(edges_s: Doubles, tracks: Tracks, ranges: Ranges) -> Integers:
    """For each step, the lone vessel's MMSI, `_NO_VESSEL` or `_NEITHER`."""
    nearest = tracks.nearest((edges_s[:-1] + edges_s[1:]) / 2)
    silent_m = _silent_ranges_m(edges_s, tracks)
    is_near = nearest.range_m <= ranges.within_m
    is_alone = np.minimum(nearest.next_range_m, silent_m) > ranges.alone_within_m
    is_empty = np.minimum(nearest.range_m, silent_m) > ranges.empty_within_m
    return np.select([is_near & is_alone, is_empty], [nearest.mmsi, _NO_VESSEL], _NEITHER)


def _silent_ranges_m(edges_s: Doubles, tracks: Tracks) -> Doubles:
    """For each step, how near a ship may be that is not reporting."""
    ranges_m = np.full(len(edges_s) - 1, np.inf)
    for first in range(0, len(ranges_m), _SILENT_STEPS):
        end = min(first + _SILENT_STEPS, len(ranges_m))
        ranges_m[first:end] = _silent_range_m(edges_s[first], edges_s[end], tracks)
    return ranges_m


def _silent_range_m(start_s: float, end_s: float, tracks: Tracks) -> float:
    """A ship does not vanish with its last report, or arrive with its first."""
    lately = tracks.closest(start_s - _LINGERS_S, end_s + _LINGERS_S)
    at_start, at_end = ({ship.mmsi for ship in tracks.closest(time_s, time_s)} for time_s in (start_s, end_s))
    untracked = [ship for ship in lately if ship.mmsi not in at_start & at_end]
    return min((ship.range_m for ship in [*untracked, *tracks.closest_while_silent(start_s, end_s)]), default=math.inf)


def _add(stretches: list[Stretch], new: Stretch) -> None:
    if stretches and stretches[-1].mmsi == new.mmsi and stretches[-1].period.end_s == new.period.start_s:
        new = new._replace(period=Period(stretches.pop().period.start_s, new.period.end_s))
    stretches.append(new)

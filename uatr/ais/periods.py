"""Periods of time, and the set operations on lists of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Edges that differ by less than this differ only by rounding.
_TOUCHING_S = 1e-3


class Period(NamedTuple):
    """In Unix time."""

    start_s: float
    end_s: float

    @property
    def seconds(self) -> float:
        return self.end_s - self.start_s

    def widened(self, margin_s: float) -> "Period":
        return Period(self.start_s - margin_s, self.end_s + margin_s)


def merged(periods: Iterable[Period]) -> list[Period]:
    """The same times, as periods that are in order and apart."""
    union: list[Period] = []
    for period in sorted(periods):
        if union and period.start_s <= union[-1].end_s + _TOUCHING_S:
            union[-1] = Period(union[-1].start_s, max(union[-1].end_s, period.end_s))
        else:
            union.append(period)
    return union


def within(period: Period, others: Sequence[Period]) -> list[Period]:
    """The parts of `period` that `others` cover. They must be in order and apart."""
    first = bisect_right(others, period.start_s, key=lambda other: other.end_s)
    end = bisect_left(others, period.end_s, key=lambda other: other.start_s)
    return [Period(max(period.start_s, other.start_s), min(period.end_s, other.end_s)) for other in others[first:end]]


def without(period: Period, others: Sequence[Period]) -> list[Period]:
    """The parts of `period` that `others` do not cover. They must be in order and apart."""
    covered = within(period, others)
    starts_s = [period.start_s, *(part.end_s for part in covered)]
    ends_s = [*(part.start_s for part in covered), period.end_s]
    return [Period(start_s, end_s) for start_s, end_s in zip(starts_s, ends_s, strict=True) if start_s < end_s]

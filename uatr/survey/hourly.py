"""One station's effort and presence in each hour of UTC."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from uatr.audio.stamps import iso_time

COLUMNS = ("station", "hour", "seconds_listened", "seconds_dead", "seconds_with_vessel", "mean_presence", "passages")
_HOUR_S = 3600
# Times are written to the millisecond.
_ROUNDING_S = 0.002
# More than any one passage holds: ten weeks of a recorder that wakes each minute.
_MAX_RECENT = 100_000


@dataclass(slots=True)
class _Hour:
    listened_s: float = 0.0
    dead_s: float = 0.0
    with_vessel_s: float = 0.0
    presence_sum: float = 0.0
    with_presence_s: float = 0.0
    """Older logs have windows with no presence."""
    passages: int = 0


@dataclass(slots=True)
class _Listening:
    start_s: float
    end_s: float
    share: float
    """What the recorder did not lose."""


class Hours:
    """All times are Unix times. A passage is added after its windows."""

    def __init__(self) -> None:
        self._hours: dict[int, _Hour] = defaultdict(_Hour)
        self._recent: deque[_Listening] = deque(maxlen=_MAX_RECENT)

    def add_listening(self, start_s: float, end_s: float, share: float, presence: float | None) -> None:
        for hour, seconds in self._split(start_s, end_s):
            hour.listened_s += seconds * share
            if presence is not None:
                hour.presence_sum += presence * seconds * share
                hour.with_presence_s += seconds * share
        last = self._recent[-1] if self._recent else None
        if last and last.share == share and abs(start_s - last.end_s) < _ROUNDING_S:
            last.end_s = end_s
        else:
            self._recent.append(_Listening(start_s, end_s, share))

    def add_dead(self, start_s: float, end_s: float) -> None:
        for hour, seconds in self._split(start_s, end_s):
            hour.dead_s += seconds

    def add_passage(self, start_s: float, end_s: float, peak_s: float) -> None:
        self._hours[int(peak_s // _HOUR_S)].passages += 1
        for listening in self._recent:
            for hour, seconds in self._split(max(start_s, listening.start_s), min(end_s, listening.end_s)):
                hour.with_vessel_s += seconds * listening.share
        while self._recent and self._recent[0].end_s <= end_s:
            self._recent.popleft()

    def _split(self, start_s: float, end_s: float) -> Iterator[tuple[_Hour, float]]:
        while end_s - start_s > _ROUNDING_S:
            number = int(start_s // _HOUR_S)
            until_s = min(end_s, (number + 1) * _HOUR_S)
            yield self._hours[number], until_s - start_s
            start_s = until_s

    def rows(self, station: str) -> Iterator[list[object]]:
        """An hour with no audio has no row."""
        for number, hour in sorted(self._hours.items()):
            seconds = [round(value, 1) for value in (hour.listened_s, hour.dead_s, hour.with_vessel_s)]
            presence = round(hour.presence_sum / hour.with_presence_s, 4) if hour.with_presence_s else None
            yield [station, iso_time(number * _HOUR_S), *seconds, presence, hour.passages]

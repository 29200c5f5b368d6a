"""Finding passages in a station's windows. The runner, `uatr analyze` and the Python interface all use this.

Evidence of a vessel is summed over time, and never falls below zero (Page's CUSUM, 1954). A passage opens when the
sum passes a threshold, and is dated from when the sum last left zero. So it is announced late, but its times are not.
It closes when no vessel has been heard for a while, or at a dip in level that another ship's rise follows.
"""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from uatr.base.labels import NO_SIGNAL
from uatr.runtime.model_file import ModelCard
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.passage_track import Moment, Passage, summarise, thinned
from uatr.runtime.window_result import WindowResult

# A vessel that does not lift the level this far over the site's background must be heard more surely, and for longer.
_RISE_DB = 3.0
_WEIGHT_WITHOUT_RISE = 0.25
# The background follows a falling level quickly and a rising one slowly, so an approaching ship hardly lifts it.
_BACKGROUND_FALL_S = 30.0
_BACKGROUND_RISE_S = 300.0
_LEVEL_SMOOTHING_S = 12.0
_DIP_DB = 4.0
# An open passage is kept going by this share of the evidence that opens one.
_HOLD_SHARE = 0.4
# A window also speaks for half of a pause before it, up to this long.
_LONGEST_SHARED_PAUSE_S = 30.0
# After a longer sleep of the recorder, the vessel that is heard is likely to be another.
_LONGEST_BRIDGED_PAUSE_S = 900.0
_SHORTEST_BREAK_S = 30.0


@dataclass(frozen=True)
class Event:
    number: int
    """Ties a passage's `close` to its `open`."""
    state: Literal["open", "close"]
    passage: Passage
    """At `open`, as far as it has got."""


class EventTracker:
    def __init__(
        self, card: ModelCard, hop_s: float, settings: PassageSettings | None = None, *, pause_s: float = 0.0
    ) -> None:
        """`pause_s` is how long a recorder on a duty cycle sleeps. A passage goes on across one of up to 15 minutes."""
        self._settings = settings or PassageSettings()
        self._types = [label for label in card.labels if label not in card.no_vessel]
        self._temperature = card.calibration.passage_temperature
        self._hop_s, self._share_s = hop_s, min(hop_s, card.front_end.window_s)
        bridged_s = pause_s if pause_s <= _LONGEST_BRIDGED_PAUSE_S else 0.0
        self._longest_break_s = max(_SHORTEST_BREAK_S, self._settings.merge_gap_s, 1.2 * (bridged_s + hop_s))
        self._count = 0
        self._background_db: float | None = None
        self._reset()

    def _reset(self) -> None:
        self._moments: list[Moment] = []
        self._is_open = False
        self._evidence_s = 0.0
        self._now_s = self._heard_s = -math.inf
        self._swells = _Swells()

    def push(self, window: WindowResult, *, offset_s: float = 0.0) -> list[Event]:
        """What this window opens or closes. Windows come in order of time, once `offset_s` is added."""
        # Overlapping windows each speak for their middle, so that passages neither overlap nor leave holes.
        start_s = offset_s + (window.start_s + window.end_s - self._share_s) / 2
        events = self.advance(start_s)
        if window.label == NO_SIGNAL:
            return events
        pause_s = max(0, start_s - self._now_s) if math.isfinite(self._now_s) else 0
        weight_s = max(self._hop_s, self._share_s + min(pause_s / 2, _LONGEST_SHARED_PAUSE_S))
        self._now_s = start_s + self._share_s

        is_heard = self._weigh(window, weight_s)
        if not (self._is_open or self._evidence_s):
            self._moments, self._swells = [], _Swells()
            return events
        self._moments = thinned(self._moments)
        self._moments.append(self._moment(window, start_s, is_heard))
        dip_s = self._swells.follow(start_s, window.band_db, weight_s, self._settings.merge_gap_s)
        if is_heard:
            self._heard_s = self._now_s

        if not self._is_open:
            if self._evidence_s >= self._settings.min_duration_s:
                events.append(self._open())
        elif self._now_s - self._heard_s >= self._settings.merge_gap_s and not (is_heard or self._evidence_s):
            events += self.finish()
        elif dip_s is not None and is_heard and self._evidence_s >= self._settings.min_duration_s:
            events += self._split(dip_s)
        return events

    def passages(self, windows: Iterable[WindowResult]) -> list[Passage]:
        """In place of `push` and `finish`, where all the windows are at hand."""
        events = [event for window in windows for event in self.push(window)] + self.finish()
        return [event.passage for event in events if event.state == "close"]

    def advance(self, time_s: float) -> list[Event]:
        """Time has passed with no window to go on."""
        return self.finish() if time_s - self._now_s > self._longest_break_s else []

    def finish(self) -> list[Event]:
        """Close whatever is open, where it was last heard."""
        events = [Event(self._count, "close", passage)] if (passage := self.open_passage()) else []
        self._reset()
        return events

    def open_passage(self, choose_label: Callable[[str], str] | None = None) -> Passage | None:
        """As far as it has been heard."""
        if not self._is_open:
            return None
        return summarise(_up_to_last_heard(self._moments), self._types, self._temperature, choose_label)

    @property
    def heard_until_s(self) -> float:
        """When a vessel was last clearly heard."""
        return self._heard_s

    def _weigh(self, window: WindowResult, weight_s: float) -> bool:
        """Add the window's evidence, and say whether a vessel is clearly heard in it."""
        least, needed_s = self._settings.min_presence, self._settings.min_duration_s
        has_risen = self._background_db is None or window.band_db >= self._background_db + _RISE_DB
        if window.presence < least:
            evidence = window.presence / least - 1
            self._follow_background(window.band_db, weight_s)
        elif has_risen:
            evidence = min(1.0, 2 * (window.presence - least) / (1 - least))
        else:
            evidence = (2 * (window.presence - least) / (1 - least) - 1) * _WEIGHT_WITHOUT_RISE
        self._evidence_s = min(max(0.0, self._evidence_s + evidence * weight_s), needed_s)
        return evidence > 0 and self._evidence_s >= _HOLD_SHARE * needed_s

    def _follow_background(self, band_db: float, weight_s: float) -> None:
        before_db = band_db if self._background_db is None else self._background_db
        memory_s = _BACKGROUND_FALL_S if band_db < before_db else _BACKGROUND_RISE_S
        self._background_db = smoothed(before_db, band_db, weight_s / memory_s)

    def _moment(self, window: WindowResult, start_s: float, is_heard: bool) -> Moment:
        scores = [window.scores[label] for label in self._types]
        total, power = sum(scores) + 1e-30, 10 ** (window.level_db / 10)
        listened_s = self._share_s * (1 - window.lost_s / (window.end_s - window.start_s))
        types = tuple(score / total for score in scores)
        return Moment(start_s, self._now_s, listened_s, window.presence, window.band_db, power, power, is_heard, types)

    def _open(self) -> Event:
        self._is_open = True
        self._count += 1
        return Event(self._count, "open", summarise(self._moments, self._types, self._temperature))

    def _split(self, dip_s: float) -> list[Event]:
        place = bisect.bisect(self._moments, dip_s, key=lambda moment: moment.start_s)
        before, after = self._moments[:place], self._moments[place:]
        self._swells.forget_dip()
        if not (any(moment.is_heard for moment in before) and after):
            return []
        closed = Event(self._count, "close", summarise(_up_to_last_heard(before), self._types, self._temperature))
        first = next(place for place, moment in enumerate(after) if moment.presence >= self._settings.min_presence)
        self._moments = after[first:]
        return [closed, self._open()]


class _Swells:
    """Follows the smoothed level from peak to dip to peak. Turns of under `_DIP_DB` are not counted."""

    def __init__(self) -> None:
        self._level_db: float | None = None
        self._is_rising = True
        self._turn_db, self._turn_s = -math.inf, 0.0
        """The highest point of this rise, or the lowest of this fall."""
        self._last_peak_s = 0.0
        self._dip_s: float | None = None

    def follow(self, time_s: float, band_db: float, weight_s: float, apart_s: float) -> float | None:
        """The time of the last dip, once the level is still rising from it `apart_s` after the peak before it."""
        before_db = band_db if self._level_db is None else self._level_db
        level_db = self._level_db = smoothed(before_db, band_db, weight_s / _LEVEL_SMOOTHING_S)
        onward_db = level_db - self._turn_db if self._is_rising else self._turn_db - level_db
        if onward_db <= -_DIP_DB:
            if self._is_rising:
                self._last_peak_s, self._dip_s = self._turn_s, None
            else:
                self._dip_s = self._turn_s - _LEVEL_SMOOTHING_S  # which is how late the smoothed level is
            self._is_rising = not self._is_rising
        elif onward_db <= 0:
            return None
        self._turn_db, self._turn_s = level_db, time_s
        return self._dip_s if time_s - self._last_peak_s >= apart_s else None

    def forget_dip(self) -> None:
        self._dip_s = None


def smoothed(before: float, new: float, time_constants: float) -> float:
    return new + (before - new) * math.exp(-time_constants)


def _up_to_last_heard(moments: list[Moment]) -> list[Moment]:
    end = next(place for place in range(len(moments), 0, -1) if moments[place - 1].is_heard)
    return moments[:end]

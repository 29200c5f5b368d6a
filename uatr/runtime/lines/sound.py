"""The lines that say what was heard."""

from dataclasses import dataclass
from typing import ClassVar, Literal

Trend = Literal["louder", "steady", "fading"]


@dataclass(kw_only=True)
class WindowLine:
    type: ClassVar[str] = "window"
    start_s: float
    end_s: float
    time: str | None
    label: str
    confidence: float
    level_db: float
    scores: dict[str, float]
    presence: float | None = None
    lost_s: float = 0.0
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class EventLine:
    type: ClassVar[str] = "event"
    start_s: float
    end_s: float
    time: str | None
    end_time: str | None
    event: int
    """The passage's number, which ties its `close` to its `open`."""
    state: Literal["open", "close"]
    label: str
    confidence: float
    level_db: float
    presence: float | None = None
    peak_s: float | None = None
    peak_time: str | None = None
    peak_db: float | None = None
    sel_db: float | None = None
    listened_s: float | None = None
    ais: str | None = None
    """`matched`, `several`, `none` or `no_coverage`. It is left out where no AIS was given."""
    mmsi: int | None = None
    vessel_name: str | None = None
    ais_type: str | None = None
    cpa_m: float | None = None
    cpa_time: str | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False
    clip: str | None = None
    """Only in the log: the clip's path in the log's folder."""
    cut_short: bool = False
    """Whether this `close` was made up afterwards, because the run ended without one."""


@dataclass(kw_only=True)
class UpdateLine:
    """An open passage so far. It ends where the vessel was last heard, and its label changes only reluctantly."""

    type: ClassVar[str] = "update"
    start_s: float
    end_s: float
    time: str | None
    end_time: str | None
    event: int
    heard: bool
    """Whether the vessel is heard now. Its `close` comes `merge_gap` after it was last heard."""
    trend: Trend
    label: str
    confidence: float
    level_db: float
    presence: float | None = None
    peak_s: float | None = None
    peak_time: str | None = None
    peak_db: float | None = None
    sel_db: float | None = None
    listened_s: float | None = None
    ais: str | None = None
    mmsi: int | None = None
    vessel_name: str | None = None
    ais_type: str | None = None
    cpa_m: float | None = None
    cpa_time: str | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class LevelsLine:
    type: ClassVar[str] = "levels"
    start_s: float
    end_s: float
    time: str | None
    """The start of the UTC minute, wherever in it the audio starts."""
    seconds: float
    """How much of the minute was measured. At 0 every level is None."""
    broadband_db: float | None
    bands: dict[str, float | None]
    """By nominal decidecade centre in Hz. A band above the recorder's own is None."""
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False

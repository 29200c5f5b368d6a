"""The lines that say how well the runner is listening."""

from dataclasses import dataclass
from typing import ClassVar, Literal, TypedDict

SensorState = Literal["starting", "ok", "stalled", "unplugged", "dead"]


@dataclass(kw_only=True)
class GapLine:
    type: ClassVar[str] = "gap"
    start_s: float
    end_s: float
    time: str | None
    reason: str
    lost_s: float | None = None
    """For dropouts inside the audio: how much was lost between `start_s` and `end_s`. Otherwise all of it was."""
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class SensorLine:
    """Only for the page and NMEA: a heartbeat, every two seconds and at each change, whether or not audio comes."""

    type: ClassVar[str] = "sensor"
    start_s: float
    time: str | None
    state: SensorState
    """`stalled` and `unplugged` give no audio. `dead` gives audio with no sound of the sea in it."""
    problem: str | None
    """In plain words."""
    for_s: float
    """How long it has been in this state."""
    lost_s: float
    """All the audio lost since the runner started."""
    event: int | None
    """The number of the passage that is open."""
    boot_id: str | None = None
    simulated: bool = False


class OutputHealth(TypedDict):
    problem: str | None
    dropped: int


class AisHealth(TypedDict):
    source: str
    problem: str | None
    messages: int
    """Since the runner started."""
    position: tuple[float, float] | None


@dataclass(kw_only=True)
class StatusLine:
    type: ClassVar[str] = "status"
    start_s: float
    time: str | None
    source: str
    problem: str | None
    lost_s: float
    windows: int
    level_db: float | None
    unknown_share: float | None
    no_signal_share: float | None
    load: float | None
    memory_mb: float
    uptime_s: float
    outputs: dict[str, OutputHealth]
    ais: AisHealth | None = None
    unit: str | None = None
    boot_id: str | None = None
    simulated: bool = False

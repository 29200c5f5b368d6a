"""The lines that only the log keeps."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(kw_only=True)
class AisLine:
    """Only in the log: a few seconds of AIS. Its lists give times in seconds after `start_s`."""

    type: ClassVar[str] = "ais"
    start_s: float
    time: str | None
    position: tuple[float, float] | None
    """The station's own latitude and longitude."""
    heard_s: list[float]
    """When the receiver was known to work."""
    reports: list[tuple[int, float, float, float, float | None, bool]]
    """MMSI, time, latitude, longitude, speed in knots, and whether its status is moored."""
    ships: list[tuple[int, str, int | None, float | None]]
    """MMSI, name, type code and length in metres, as far as those ships have sent them."""
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class ClipLine:
    """Only in the log: a clip of a passage's peak, or of the background. The times are the clip's own."""

    type: ClassVar[str] = "clip"
    start_s: float
    end_s: float
    time: str | None
    label: str
    """The passage's label, or `background`."""
    event: int | None = None
    """The passage's number. The line comes straight after that passage's `close`."""
    clip: str | None = None
    boot_id: str | None = None
    simulated: bool = False


@dataclass(kw_only=True)
class RemovalLine:
    """Only in the log: what it has removed to make room."""

    type: ClassVar[str] = "removal"
    clips: list[str]
    lines: int

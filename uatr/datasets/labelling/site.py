"""One station's dated audio and what was heard in it, whether it comes from an archive or from a buoy's log."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import NamedTuple

from uatr.ais.periods import Period
from uatr.audio.spans import Span


class DatedAudio(NamedTuple):
    span: Span
    period: Period

    def during(self, period: Period) -> "DatedAudio":
        """The part that lies in `period`, which must overlap it."""
        part = Period(max(period.start_s, self.period.start_s), min(period.end_s, self.period.end_s))
        to_file_s = self.span.start_s - self.period.start_s
        return DatedAudio(self.span._replace(start_s=part.start_s + to_file_s, end_s=part.end_s + to_file_s), part)


@dataclass
class Site:
    name: str
    position: tuple[float, float]
    """Its latitude and longitude."""
    zone: tzinfo = UTC
    """In which the files' names were read."""
    audio: list[DatedAudio] = field(default_factory=list)
    peaks_unix_s: list[float] = field(default_factory=list)
    """When each passage was loudest."""
    vessel_heard: list[Period] = field(default_factory=list)
    no_signal: list[Period] = field(default_factory=list)

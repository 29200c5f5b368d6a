"""The one form that every data-set layout is turned into."""

from dataclasses import dataclass, field
from typing import NamedTuple

from uatr.audio.spans import Span

PARTITIONS = ("train", "validation", "test")


class Recording(NamedTuple):
    """Continuous audio with one label."""

    name: str
    spans: tuple[Span, ...]
    label: str
    vessel: str = ""
    group: str = ""
    """Anything else that must stay on one partition of a split: a station, a day, a passage."""
    subset: str = ""
    partition: str = ""
    """One of `PARTITIONS`, where the data set gives its own split."""
    day: str = ""

    @property
    def unit(self) -> str:
        """The vessel, or what stands in for it."""
        return self.vessel or self.group

    def on_channel(self, channel: int) -> "Recording":
        return self._replace(spans=tuple(span._replace(channel=channel) for span in self.spans))


@dataclass
class DataSet:
    layout: str
    recordings: list[Recording]
    warnings: list[str] = field(default_factory=list)
    simulated: bool = False
    skipped: list[str] = field(default_factory=list)
    """Why each recording of a kind that cannot be read is not among `recordings`."""

"""What an output is given, and what it must do."""

from typing import NamedTuple

from uatr.base.arrays import Floats
from uatr.runtime.lines import StreamLine


class Message(NamedTuple):
    line: StreamLine
    array: Floats | None = None
    """With an event that opens, the audio that opened it. With a `clip` line, its audio."""


class Frames(NamedTuple):
    """The newest envelope frames, for an output that draws the cochleagram."""

    array: Floats


class Output:
    """The interface. Any method may block or raise: that is reported, and it is called again."""

    types: tuple[str, ...] = ("window", "event", "gap", "status")
    wants_sound = False
    wants_frames = False

    def write(self, message: Message) -> None:
        raise NotImplementedError

    def write_frames(self, frames: Frames) -> None:
        """Called only if it `wants_frames`."""

    def tick(self) -> None:
        """Called after each run of messages, and at least every half second."""

    def close(self) -> None:
        """Called last, on the same thread."""

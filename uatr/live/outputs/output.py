"""What an output is given, and what it must do."""

from typing import NamedTuple

from uatr.base.arrays import Floats
from uatr.runtime.lines import Line


class Message(NamedTuple):
    line: Line
    array: Floats | None = None
    """With an event that opens, the audio that opened it. With `frames`, the newest envelope frames."""


class Output:
    """The interface. Any method may block or raise: that is reported, and it is called again."""

    types: tuple[str, ...] = ("window", "event", "gap", "status")
    wants_sound = False

    def write(self, message: Message) -> None:
        raise NotImplementedError

    def tick(self) -> None:
        """Called after each run of messages, and at least every half second."""

    def close(self) -> None:
        """Called last, on the same thread."""

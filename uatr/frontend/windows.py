"""Cutting feature streams into windows, which share their frames where they overlap."""

from collections.abc import Iterable, Iterator

from uatr.base.arrays import Tape
from uatr.frontend.filterbank import Streams
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import frames_per_row


def window_rows(stream: str, start_frame: int, settings: FrontEnd) -> tuple[int, int]:
    """The first row of `stream` in the window at `start_frame`, and the row after its last.

    A coarse stream gives the rows that end with the one holding the window's last frame but half a row,
    so that a window never waits for more audio than its own last frame needs.
    """
    size, frames = frames_per_row(stream, settings), settings.window_frames
    count = max(1, round(frames / size))
    end = max(count, (start_frame + frames - 1 - size // 2) // size + 1)
    return end - count, end


class WindowCutter:
    """Collects features, and gives each window once all of it has arrived."""

    def __init__(self, settings: FrontEnd, hop_frames: int, streams: Iterable[str]) -> None:
        self._settings = settings
        self._hop_frames = hop_frames
        self._tapes = {name: Tape() for name in streams}
        self._move_to(0)

    def _move_to(self, frame: int) -> None:
        self._frame = frame
        self._rows = {name: window_rows(name, frame, self._settings) for name in self._tapes}

    def cut(self, parts: Iterable[Streams]) -> Iterator[tuple[int, Streams]]:
        """Yield each completed window with its first frame."""
        for part in parts:
            for name, new_rows in part.items():
                self._tapes[name].append(new_rows)
            while all(tape.end >= self._rows[name][1] for name, tape in self._tapes.items()):
                yield self._frame, {name: tape.read(*self._rows[name]) for name, tape in self._tapes.items()}
                self._move_to(self._frame + self._hop_frames)
            for name, tape in self._tapes.items():
                tape.forget_before(self._rows[name][0])

"""A data set's usable recordings and their lengths, which is all that a split needs to know."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uatr.datasets.facts import AudioFacts
from uatr.datasets.recordings import Recording
from uatr.frontend.settings import FrontEnd


class Piece(NamedTuple):
    """Frames `start` up to `end` of the catalogue's recording number `recording`."""

    recording: int
    start: int
    end: int


@dataclass
class Catalogue:
    """Each list has one item for each recording."""

    settings: FrontEnd
    recordings: list[Recording]
    facts: list[AudioFacts]
    frames: list[int]

    @cached_property
    def labels(self) -> list[str]:
        return sorted({recording.label for recording in self.recordings})

    @cached_property
    def _class_numbers(self) -> NDArray[np.intp]:
        return np.searchsorted(self.labels, [recording.label for recording in self.recordings])

    def classes(self, pieces: Iterable[Piece]) -> NDArray[np.intp]:
        """Each piece's place in `labels`."""
        return self._class_numbers[[piece.recording for piece in pieces]]

    def scanned(self) -> list[tuple[Recording, AudioFacts]]:
        return list(zip(self.recordings, self.facts, strict=True))

    def whole(self) -> list[Piece]:
        return [Piece(number, 0, frames) for number, frames in enumerate(self.frames)]

    def windows(self, pieces: Iterable[Piece], *, hop_s: float | None = None) -> list[Piece]:
        """`pieces` cut into windows, which by default do not overlap."""
        frames, step = self.settings.window_frames, self.settings.step_frames(hop_s or self.settings.window_s)
        return [
            Piece(piece.recording, start, start + frames)
            for piece in pieces
            for start in range(piece.start, piece.end - frames + 1, step)
        ]

"""What every decoder offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

BLOCK_SAMPLES = 1 << 19
"""Several seconds even at 96 kHz, so that the front end has a batch of its own blocks to work on."""
LOST_END = "its end is lost"


class DecodeError(Exception):
    """Why a file cannot be decoded, as the end of a sentence."""


class Decoder(ABC):
    """`frames` is the true number of samples in one channel. `damage` says what audio is lost, if any."""

    rate_hz: int
    channels: int
    frames: int
    damage = ""

    @abstractmethod
    def read(self, start: int, stop: int, channel: int) -> Iterator[np.ndarray]:
        """Blocks of floats, or of integers that fill their type, which the next block may overwrite.

        `channel` counts from 0.
        """

    def close(self) -> None:  # noqa: B027 - the file belongs to the caller, so there may be nothing to close
        pass

"""Array types, and the buffer that every streaming stage uses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Scalar = TypeVar("Scalar", bound=np.generic)
NO_SAMPLES: Floats = np.empty(0, np.float32)


def pushed(
    blocks: Iterable[Floats], push: Callable[[Floats], list[Item]], finish: Callable[[Floats], list[Item]]
) -> Iterator[Item]:
    """Push `blocks` through a stream, and yield its results. The blocks must not share a buffer.

    The last block is given to `finish` instead of `push`, so that a short clip takes one pass.
    """
    held = NO_SAMPLES
    for samples in blocks:
        if len(held):
            yield from push(held)
        held = samples
    yield from finish(held)


def joined(parts: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    """Each name's arrays, end to end."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` of `items`, spread over all of them."""
    count = min(most, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def strided(array: NDArray[Scalar], first: int, shape: tuple[int, ...], steps: tuple[int, ...]) -> NDArray[Scalar]:
    """A view of a contiguous array, counted in items. Unlike `as_strided`, it checks its bounds and costs little."""
    size = array.itemsize
    return np.ndarray(shape, array.dtype, array, first * size, [step * size for step in steps])


@contextmanager
def unbuffered() -> Iterator[None]:
    """Shrink NumPy's buffer. NumPy copies a view's rows into it before an operation, which is slow for long rows."""
    before = np.setbufsize(256)
    try:
        yield
    finally:
        np.setbufsize(before)


class Tape:
    """The recent rows of an endless sequence, addressed by their place in the whole sequence."""

    def __init__(self) -> None:
        self.start = 0
        self.end = 0
        self._parts: list[Floats] = []

    def append(self, rows: Floats) -> None:
        """Keep `rows`, which the caller must not change afterwards."""
        self._parts.append(rows)
        self.end += len(rows)

    def read(self, start: int, end: int) -> Floats:
        # Joined only when read, so that many tiny appends cost no more than one large one.
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0][start - self.start : end - self.start]

    def forget_before(self, start: int) -> None:
        start = min(start, self.end)
        if start > self.start:
            self._parts = [self.read(start, self.end)]
            self.start = start

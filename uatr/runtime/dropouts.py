"""Finding the runs of one value that stand in for lost samples, and patching them with the sound beside them."""

from collections import deque
from typing import NamedTuple

import numpy as np

from uatr.base.arrays import NO_SAMPLES, Floats

_SHORTEST_S = 0.005
_SHORTEST_SAMPLES = 32
_LONGEST_PATCH_S = 1.0
_FADE_S = 0.01
_NEIGHBOURHOOD_S = 0.05
# A quiet sea rests on one value now and then. Beside a dropout, the value changes this often in as long a time.
_CHANGES_MISSED = 50
_LIVELY_SHARE = 0.3
_RAIL = 0.9


class Dropout(NamedTuple):
    start: int
    end: int
    """In samples from the start of the stream."""
    is_patched: bool


class DropoutPatcher:
    """Gives back as many samples as it is given, the same however they are cut into pushes.

    A run is held back until it ends. One of up to a second is replaced by a mirror image of the sound before it, so
    that neither its silence nor its edges are heard. A longer one is passed on as it is, and may be reported in parts.
    """

    def __init__(self, rate_hz: float) -> None:
        self._shortest = max(_SHORTEST_SAMPLES, round(_SHORTEST_S * rate_hz))
        self._longest = round(_LONGEST_PATCH_S * rate_hz)
        self._fade = max(2, round(_FADE_S * rate_hz))
        self._neighbourhood = max(self._shortest, round(_NEIGHBOURHOOD_S * rate_hz))
        self._held = NO_SAMPLES
        self._position = 0
        self._is_in_outage = False
        self._history: deque[Floats] = deque()
        self._history_samples = 0

    def push(self, samples: Floats, *, last: bool = False) -> tuple[Floats, list[Dropout]]:
        """The samples that are now settled, and the dropouts among them."""
        audio = np.concatenate([self._held, samples])
        settled = len(audio) if last else self._last_run_start(audio)
        done, dropouts = 0, []
        for run_start, end in _runs(audio, self._shortest):
            start = max(run_start, done)
            if end - start < self._shortest:
                continue
            is_open = end == len(audio) and not last
            if end - start > self._longest or (self._is_in_outage and start == 0):
                self._is_in_outage = is_open
                done = end - self._shortest if is_open else end
                settled = done if is_open else settled
                dropouts.append(Dropout(self._position + start, self._position + done, is_patched=False))
                continue
            before = self._sound_before(audio, start, max(self._neighbourhood, end - start + self._fade + 1))
            is_opening = len(before) < self._neighbourhood
            needed = end + (end - start + self._neighbourhood if is_opening else self._fade)
            if needed > len(audio) and not last:
                settled = start
                break
            beside = audio[end:needed][::-1] if is_opening else before
            if not self._is_dropout(audio[start], end - start, beside):
                continue
            if is_opening:
                audio[start:end] = self._mirrored(beside, end - start)[::-1]
                done = end
            else:
                done = min(needed, len(audio))
                _fade_into(audio[start:done], self._mirrored(beside, done - start), done - end)
            dropouts.append(Dropout(self._position + start, self._position + end, is_patched=True))
        settled = max(settled, done)
        self._held = audio[settled:]
        self._remember(audio[:settled])
        return audio[:settled], dropouts

    def _last_run_start(self, audio: Floats) -> int:
        """Where a run begins that is still too short to judge."""
        tail = audio[-self._shortest :]
        changes = np.flatnonzero(tail[1:] != tail[:-1])
        return len(audio) - len(tail) + (int(changes[-1]) + 1 if len(changes) else 0)

    def _is_dropout(self, value: float, length: int, beside: Floats) -> bool:
        """Whether a run is neither clipping nor a lull in a very quiet sea. `beside` ends at the run."""
        if abs(value) >= _RAIL or len(beside) < self._shortest:
            return False
        near = beside[-self._neighbourhood :]
        if value == 0 and (near.min() > 0 or near.max() < 0) and abs(near[-1]) > np.ptp(near):
            return True  # a leap from the recorder's offset
        # The quieter measure, since a sound that dies away ends in a lull.
        changes = near[1:] != near[:-1]
        change_share = min(changes.mean(), changes[-self._shortest :].mean())
        return bool(change_share > _LIVELY_SHARE and change_share * length >= _CHANGES_MISSED)

    def _mirrored(self, sound: Floats, count: int) -> Floats:
        """`count` samples that carry on from `sound`, with no step in value or slope."""
        image = np.pad(sound, (0, count), "reflect")[len(sound) :]
        fade = min(count, self._fade // 4)
        image[:fade] += 2 * _falling(fade) * (sound[-1] - image[:fade])
        return image

    def _sound_before(self, audio: Floats, end: int, count: int) -> Floats:
        if end >= count:
            return audio[end - count : end]
        return np.concatenate([*self._history, audio[:end]])[-count:]

    def _remember(self, settled: Floats) -> None:
        self._position += len(settled)
        if not len(settled):
            return
        wanted = self._longest + self._fade + self._neighbourhood
        self._history.append(settled[-wanted:])
        self._history_samples += len(self._history[-1])
        while self._history_samples - len(self._history[0]) >= wanted:
            self._history_samples -= len(self._history.popleft())


def _runs(audio: Floats, shortest: int) -> list[tuple[int, int]]:
    """The start and end of each run of one value that has at least `shortest` samples."""
    # Two cheap tests first. Such a run holds four evenly spaced samples, and a whole stretch of half its length.
    spaced = audio[:: shortest // 4]
    same = spaced[1:] == spaced[:-1]
    if not (same[2:] & same[1:-1] & same[:-2]).any():
        return []
    changes, half = audio[1:] != audio[:-1], shortest // 2
    if changes[: len(changes) // half * half].reshape(-1, half).any(axis=1).all():
        return []
    edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(audio)]])
    return [(int(edges[run]), int(edges[run + 1])) for run in np.flatnonzero(np.diff(edges) >= shortest)]


def _fade_into(audio: Floats, patch: Floats, fade: int) -> None:
    """Overwrite `audio` with `patch`, which gives way to it over the last `fade` samples."""
    length, weights = len(audio) - fade, _falling(fade)
    audio[:length] = patch[:length]
    audio[length:] += weights * (patch[length:] - audio[length:])


def _falling(count: int) -> Floats:
    return np.square(np.cos(np.linspace(0, np.pi / 2, count, dtype=np.float32)))

"""Audio as FLAC, and the log's folder of such clips."""

import io
import os
import re
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile

from uatr.base.arrays import Floats
from uatr.base.labels import BACKGROUND
from uatr.base.storage import remove_scratch, replacing
from uatr.runtime.lines import ClipLine, EventLine

_NAME = re.compile(r"([0-9]{8,})-(?:[0-9]{8}T[0-9]{6}Z|[0-9]+s)-\w{0,40}\.flac")
_PEAK = 0.5
_LONGEST_S = 10
# At a quiet site, background would otherwise push out the few passages.
_BACKGROUND_SHARE = 0.25


def flac_bytes(samples: Floats, rate_hz: int, comment: str = "") -> bytes:
    """Scaled to a peak of half full scale, since a quiet sea has few bits to lose. The event gives its level."""
    file = io.BytesIO()
    peak = max(float(np.abs(samples).max()), 1e-9)
    with soundfile.SoundFile(file, "w", rate_hz, 1, "PCM_16", format="FLAC") as sound:
        if comment:
            sound.comment = comment
        sound.write(samples * np.float32(_PEAK / peak))
    return file.getvalue()


@dataclass
class _Queue:
    oldest_first: deque[tuple[Path, int]] = field(default_factory=deque)
    size_bytes: int = 0


class Clips:
    """The clips that a runner wrote in `folder`. Any other file there is neither counted nor touched."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        remove_scratch(folder)
        numbers = {}
        for path in folder.glob("*.flac"):
            if (name := _NAME.fullmatch(path.name)) and _is_ours(path):
                numbers[path] = int(name[1])
        self._number = max(numbers.values(), default=0)
        self._passages, self._background = _Queue(), _Queue()
        for path in sorted(numbers, key=numbers.__getitem__):
            self._count(path, path.stat().st_size)

    @property
    def size_bytes(self) -> int:
        return self._passages.size_bytes + self._background.size_bytes

    def _count(self, path: Path, size_bytes: int) -> None:
        queue = self._background if path.stem.endswith(f"-{BACKGROUND}") else self._passages
        queue.oldest_first.append((path, size_bytes))
        queue.size_bytes += size_bytes

    def save(self, line: EventLine | ClipLine, samples: Floats, rate_hz: int) -> Path:
        path = self._next_path(line)
        data = flac_bytes(samples, rate_hz, _signature(path))
        with replacing(path) as scratch:
            scratch.write_bytes(data)
        self._count(path, len(data))
        return path

    def _next_path(self, line: EventLine | ClipLine) -> Path:
        # Numbered, because the clock may be wrong. Of the label, only what is safe in any file system.
        stamp = re.sub(r"[-:]|\.\d+", "", line.time or f"{line.start_s:.0f}s")
        label = re.sub(r"[\W_]+", "_", line.label)[:40]
        while True:
            self._number += 1
            path = self._folder / f"{self._number:08}-{stamp}-{label}.flac"
            if not os.path.lexists(path):
                return path

    def remove_oldest(self) -> str | None:
        """The name of the clip removed, or None if there is none left."""
        while self.size_bytes:
            has_too_much_background = self._background.size_bytes > _BACKGROUND_SHARE * self.size_bytes
            queue = self._background if has_too_much_background else self._passages
            path, size = queue.oldest_first.popleft()
            queue.size_bytes -= size
            if _is_ours(path):  # the user may have moved or edited it since
                path.unlink()
                return path.name
        return None


def _signature(path: Path) -> str:
    """It holds the name, so that a copy which the user keeps under another name is theirs."""
    return f"uatr clip {path.name}"


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with soundfile.SoundFile(path) as sound:
            if tags := sound.copy_metadata():
                return bool(tags.get("comment") == _signature(path))
            # Up to 0.2.0 a clip had no signature. It is known by its format, its length and its exact peak.
            if sound.subtype != "PCM_16" or sound.channels != 1 or sound.frames > _LONGEST_S * sound.samplerate:
                return False
            return bool(abs(np.abs(sound.read(dtype="float32")).max(initial=0) - _PEAK) <= 2**-15)
    except (soundfile.SoundFileError, OSError):
        return False

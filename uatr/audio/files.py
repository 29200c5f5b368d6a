"""Audio files, read one channel and one block at a time."""

from collections.abc import Iterator
from pathlib import Path
from types import TracebackType

import numpy as np
import soundfile

from uatr.arrays import Floats
from uatr.audio.resample import check_rate
from uatr.errors import UatrError

SUFFIXES = frozenset({".wav", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".mp3", ".ogg"})
BLOCK_SAMPLES = 1 << 18


def audio_files(folder: Path) -> list[Path]:
    """Every audio file below `folder`, sorted, without hidden ones."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


class AudioFile:
    """One channel of a file. `channel` counts from 1.

    >>> with AudioFile(path) as audio:
    ...     for samples in audio.blocks():
    ...         stream.push(samples)
    """

    def __init__(self, path: Path, *, channel: int = 1) -> None:
        self.path = path
        self._channel = channel
        if not path.is_file():
            raise UatrError(f"{path} does not exist.", "Check the path.")
        try:
            self._file = soundfile.SoundFile(path)
        except soundfile.LibsndfileError as error:
            raise self._unreadable(error) from None
        self.rate_hz: int = self._file.samplerate
        self.seconds: float = self._file.frames / self.rate_hz
        check_rate(self.rate_hz, str(path))
        if not 1 <= channel <= self._file.channels:
            raise UatrError(
                f"{path} has no channel {channel}.", f"Choose a --channel from 1 to {self._file.channels}."
            )

    def blocks(self, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Floats]:
        """Samples scaled to ±1, in blocks of bounded size."""
        start = round(start_s * self.rate_hz)
        end = None if end_s is None else round(end_s * self.rate_hz)
        try:
            for block in self._file.blocks(
                BLOCK_SAMPLES, frames=self._seek(start, end), dtype="float32", always_2d=True
            ):
                samples = block[:, self._channel - 1]
                if not np.isfinite(samples).all():
                    raise UatrError(f"{self.path} holds NaN or infinite samples.", "Repair or remove it.")
                yield samples
        except soundfile.LibsndfileError as error:
            raise self._unreadable(error) from None

    def _seek(self, start: int, end: int | None) -> int:
        self._file.seek(start)
        return int(min(self._file.frames, self._file.frames if end is None else end) - start)

    def _unreadable(self, error: soundfile.LibsndfileError) -> UatrError:
        return UatrError(
            f"{self.path} cannot be read as audio: {error.error_string}", "Convert it to WAV or FLAC."
        )

    def __enter__(self) -> "AudioFile":
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._file.close()

"""Audio files, read one channel and one block at a time."""

import logging
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath
from typing import Literal, Self

import soundfile

from uatr.audio.resample import check_rate
from uatr.audio.riff import open_understated
from uatr.audio.samples import as_samples
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError

log = logging.getLogger(__name__)

SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc"),
    *(".mp3", ".ogg", ".oga", ".opus", ".au", ".caf"),
)
_MAKERS_SOFTWARE = "Convert it to WAV with the recorder's own software"
_CONVERSIONS = {
    ".sud": "Convert it to WAV with SoundTrap Host, or with PAMGuard",
    ".dsg": "Convert it to WAV with Loggerhead's DSG2WAV",
    **dict.fromkeys((".wac", ".w4v"), "Convert it to WAV with Wildlife Acoustics' Kaleidoscope"),
    **dict.fromkeys((".mseed", ".miniseed", ".msd", ".sac", ".segy", ".sgy"), "Convert it to WAV with ObsPy"),
    **dict.fromkeys((".raw", ".pcm"), "It has no header, so convert it to WAV with SoX, giving its rate and encoding"),
    **dict.fromkeys((".m3u", ".m3u8"), "It is a playlist, so name the audio files that it lists"),
    **dict.fromkeys((".dat", ".dtg", ".x3", ".x3a", ".vdat", ".tdms"), _MAKERS_SOFTWARE),
}
_BLOCK_SAMPLES = 1 << 18


def _warn(cause: str) -> None:
    log.warning("Skipped: %s", cause)


def visible_files(folder: Path, skip: Callable[[str], object] = _warn) -> list[str]:
    """Every file below `folder` that is not hidden, as sorted relative paths with forward slashes.

    `skip` is told of each folder or link that cannot be read. Bad audio is listed, since opening it says why.
    """
    found: list[str] = []

    def visit(place: Path, prefix: str, above: set[Path]) -> None:
        if (real := place.resolve()) in above:  # a link to a folder that holds it
            return
        for entry in os.scandir(place):
            if entry.name.startswith(".") or entry.name in ("__MACOSX", "$RECYCLE.BIN", "lost+found"):
                continue
            name = prefix + entry.name
            try:
                if entry.is_dir():
                    visit(place / entry.name, f"{name}/", above | {real})
                elif is_audio(name) or entry.is_file() or not Path(entry).exists():  # a pipe would block its reader
                    found.append(name)
            except OSError as error:
                if is_audio(name):
                    found.append(name)
                else:
                    skip(f"{entry.path} cannot be read: {error.strerror}.")

    visit(folder, "", set())
    return sorted(found)


def size_and_time(path: Path | str) -> tuple[int, int]:
    """What changes when a file does. Zeros where there is no file."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a third of the time of Path.stat, for every clip in a set
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def is_audio(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def unread_cause(name: str) -> str | None:
    """Why a recording of this kind is not read, and how to convert it. None for any other file."""
    conversion = _CONVERSIONS.get(PurePath(name).suffix.lower())
    return conversion and f"{name} is in a format that uatr cannot read. {conversion}."


class AudioFile:
    """One channel of a file. `channel` counts from 1.

    >>> with AudioFile(path) as audio:
    ...     for samples in audio.blocks():
    ...         stream.push(samples)
    """

    def __init__(self, path: Path, *, channel: int = 1) -> None:
        self.path = path
        self._channel = channel
        self.problem = ""  # damage that was read past
        try:
            if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
                raise UatrError(f"{path} is not a plain file.", "Name a WAV or FLAC file.")
            # As bytes, so that a name that is not valid UTF-8 still opens.
            self._file = open_understated(path) or soundfile.SoundFile(os.fsencode(path))
        except OSError as error:
            raise UatrError(f"{path} cannot be opened: {error.strerror}.", "Check the path.") from None
        except soundfile.LibsndfileError as error:
            raise self._unreadable(error) from None
        except (OverflowError, TypeError, ValueError):  # how soundfile refuses a layout before libsndfile sees it
            raise UatrError(f"{path} has no valid header.", "Replace it with a whole WAV or FLAC file.") from None
        self.rate_hz: int = self._file.samplerate
        check_rate(self.rate_hz, str(path))
        self.seconds: float = self._file.frames / self.rate_hz
        if not 1 <= channel <= self._file.channels:
            raise UatrError(f"{path} has no channel {channel}.", f"Choose a --channel from 1 to {self._file.channels}.")

    def blocks(self, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Floats]:
        """Samples scaled to ±1, in blocks of bounded size."""
        file, start = self._file, round(start_s * self.rate_hz)
        left = min(file.frames, file.frames if end_s is None else round(end_s * self.rate_hz)) - start
        # libsndfile hands 16-bit samples over as they are, but is slow to scale them.
        dtype: Literal["int16", "float32"] = "int16" if file.subtype == "PCM_16" else "float32"
        try:
            if start and left > 0:
                file.seek(start)
            while left > 0:
                block = file.read(min(left, _BLOCK_SAMPLES // file.channels), dtype, always_2d=True)
                if not len(block):  # a compressed file's length is an estimate
                    return
                left -= len(block)
                yield as_samples(block[:, self._channel - 1], str(self.path))
        except soundfile.LibsndfileError as error:
            raise self._unreadable(error) from None

    @property
    def position_s(self) -> float:
        """How far it has been read. At the end this is its length, of which `seconds` may be an estimate."""
        return self._file.tell() / self.rate_hz

    def _unreadable(self, error: soundfile.LibsndfileError) -> UatrError:
        cause = f"cannot be read as audio: {error.error_string}" if self.path.stat().st_size else "is empty"
        return UatrError(f"{self.path} {cause.rstrip('.')}.", "Replace it with a whole WAV or FLAC file.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()


def seconds_of(path: Path | str) -> float:
    """A file's length, or 0 if it cannot be read. Reading it for its samples will say why."""
    try:
        with AudioFile(Path(path)) as audio:
            return audio.seconds
    except UatrError:
        return 0.0

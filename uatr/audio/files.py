"""Audio files, read one channel and one block at a time."""

import logging
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path, PurePath
from typing import Self

from uatr.audio.decoders.base import DecodeError
from uatr.audio.decoders.choice import open_decoder
from uatr.audio.resample import check_rate
from uatr.audio.samples import as_samples
from uatr.base.arrays import Floats
from uatr.base.errors import UatrError

log = logging.getLogger(__name__)

_PYAV_SUFFIXES = (
    *(".aac", ".ac3", ".amr", ".ape", ".dsf", ".dts", ".eac3", ".m4a", ".m4b", ".mka", ".mp2", ".mpc", ".shn"),
    *(".tak", ".tta", ".weba", ".wma", ".wv"),
    *(".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf"),
    *(".ts", ".webm", ".wmv"),
)
SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc"),
    *(".mp3", ".ogg", ".oga", ".opus", ".au", ".snd", ".caf", ".sph", ".voc"),
    *_PYAV_SUFFIXES,
)
_NOT_READ = "is in a format that uatr cannot read"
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
    return conversion and f"{name} {_NOT_READ}. {conversion}."


class AudioFile:
    """One channel of a file. `channel` counts from 1, and `seconds` is the true length, whatever the header says.

    >>> with AudioFile(path) as audio:
    ...     for samples in audio.blocks():
    ...         stream.push(samples)
    """

    def __init__(self, path: Path, *, channel: int = 1) -> None:
        self.path = path
        self._channel = channel
        with ExitStack() as opened:
            try:
                if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
                    raise UatrError(f"{path} is not a plain file.", "Name a WAV or FLAC file.")
                self._decoder = open_decoder(opened.enter_context(path.open("rb")), os.fsencode(path))
            except OSError as error:
                raise UatrError(f"{path} cannot be opened: {error.strerror}.", "Check the path.") from None
            except DecodeError as error:
                raise self._unreadable(error) from None
            opened.callback(self._decoder.close)
            self.rate_hz: int = self._decoder.rate_hz
            check_rate(self.rate_hz, str(path))
            channels = self._decoder.channels
            if not 1 <= channel <= channels:
                raise UatrError(f"{path} has no channel {channel}.", f"Choose a --channel from 1 to {channels}.")
            self._opened = opened.pop_all()
        self.seconds: float = self._decoder.frames / self.rate_hz
        self.position_s = 0.0  # how far it has been read

    @property
    def problem(self) -> str:
        """A sentence on any audio that is lost from the file. It is empty for a sound one."""
        damage = self._decoder.damage
        return damage and f"{self.path} is damaged: {damage}. Its {self.seconds:.1f} s of audio are used."

    def blocks(self, start_s: float = 0.0, end_s: float | None = None) -> Iterator[Floats]:
        """Samples scaled to ±1, in blocks of bounded size."""
        frames, position = self._decoder.frames, round(start_s * self.rate_hz)
        stop = frames if end_s is None else min(frames, round(end_s * self.rate_hz))
        if position >= stop:
            return
        known_problem = self.problem
        try:
            for block in self._decoder.read(position, stop, self._channel - 1):
                position += len(block)
                self.position_s = position / self.rate_hz
                yield as_samples(block, str(self.path))
        except (DecodeError, OSError) as error:
            raise self._unreadable(error) from None
        if self.problem and (stop == frames or not known_problem):  # once, for a file that is read in parts
            log.warning("%s", self.problem)

    def _unreadable(self, error: Exception) -> UatrError:
        remedy = "Replace it with a whole WAV or FLAC file."
        if size_and_time(self.path)[0] == 0:
            return UatrError(f"{self.path} is empty.", remedy)
        if conversion := _CONVERSIONS.get(self.path.suffix.lower()):
            return UatrError(f"{self.path} {_NOT_READ}.", f"{conversion}.")
        if self.path.suffix.lower() in _PYAV_SUFFIXES and not find_spec("av"):
            return UatrError(
                f"{self.path} needs PyAV, which is not installed.",
                "Run `pip install av`, or on 32-bit ARM convert the file: ffmpeg -i FILE out.flac",
            )
        return UatrError(f"{self.path} cannot be read as audio: {str(error).rstrip('.')}.", remedy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._opened.close()


def seconds_of(path: Path | str) -> float:
    """A file's length, or 0 if it cannot be read. Reading it for its samples will say why."""
    try:
        with AudioFile(Path(path)) as audio:
            return audio.seconds
    except UatrError:
        return 0.0

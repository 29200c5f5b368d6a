"""Formats that libsndfile decodes."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import soundfile

from uatr.audio.decoders.base import BLOCK_SAMPLES, DecodeError, Decoder
from uatr.audio.decoders.headers import Layout


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Stops soundfile from seeking after every read, which is slow in FLAC and clicks in MP3."""
        return False


class SndfileDecoder(Decoder):
    """`first` is the number of the first sample, which in a piece of a FLAC stream is not 0."""

    def __init__(self, source: "bytes | Mended", *, first: int = 0, **raw_layout: Any) -> None:
        try:
            self._file = _SoundFile(source, **raw_layout)
        except soundfile.LibsndfileError as error:
            raise DecodeError(error.error_string) from None
        except (OverflowError, TypeError, ValueError):  # how soundfile refuses a layout before libsndfile sees it
            raise DecodeError("it has no valid header") from None
        self._first = first
        self._position: int | None = 0
        self.format: str = self._file.format
        self.rate_hz, self.channels, self.frames = self._file.samplerate, self._file.channels, self._file.frames - first

    def read(self, start: int, stop: int, channel: int) -> Iterator[np.ndarray]:
        # libsndfile hands 16-bit samples over as they are, but is slow to scale them.
        dtype: Literal["int16", "float32"] = "int16" if self._file.subtype == "PCM_16" else "float32"
        try:
            while start < stop:
                is_placed, self._position = self._position == start, None
                if not is_placed:
                    self._file.seek(self._first + start)
                block = self._file.read(min(stop - start, BLOCK_SAMPLES // self.channels), dtype, always_2d=True)
                if not len(block):
                    raise DecodeError("it ends before its stated length")
                self._position = start = start + len(block)
                yield block[:, channel]
        except soundfile.LibsndfileError as error:
            raise DecodeError(error.error_string) from None

    def reaches_its_end(self) -> bool:
        """Whether the last sample that the header promises can be decoded. If not, this decoder is spent."""
        try:
            return self.frames > 0 and any(len(block) for block in self.read(self.frames - 1, self.frames, 0))
        except DecodeError:
            return False

    def count_frames(self) -> int:
        frames = 0
        with suppress(DecodeError):
            for block in self.read(0, self.frames, 0):
                frames += len(block)
        return frames

    def close(self) -> None:
        self._file.close()


def open_raw(file: io.BufferedReader, layout: Layout) -> SndfileDecoder:
    """The samples alone, without the header that misstates them."""
    encoding = layout.encoding
    return SndfileDecoder(
        Mended(file, layout.start, layout.size),
        format="RAW",
        samplerate=encoding.rate_hz,
        channels=encoding.channels,
        subtype=encoding.subtype,
        endian=encoding.endian,
    )


class Mended(io.RawIOBase):
    """Part of a file, presented as a whole one, with `head` in place of its first bytes."""

    def __init__(self, file: io.BufferedReader, start: int, size: int, head: bytes = b"") -> None:
        self._file, self._start, self._size, self._head = file, start, size, head
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = max(0, origin + offset)
        return self._position

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer)[: max(0, self._size - self._position)]
        self._file.seek(self._start + min(self._position, self._size))
        count = self._file.readinto(view)
        head = self._head[self._position : self._position + count]
        view[: len(head)] = head
        self._position += count
        return count

"""WAV files whose header understates their length: unfinished at a power cut, or wrapped at 4 GiB."""

import io
import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

import soundfile

_WRAP = 1 << 32
_EXTENSIBLE = 0xFFFE
# By the format tag and the bytes in a sample.
_SUBTYPES = {
    (1, 1): "PCM_U8",
    (1, 2): "PCM_16",
    (1, 3): "PCM_24",
    (1, 4): "PCM_32",
    (3, 4): "FLOAT",
    (3, 8): "DOUBLE",
    (6, 1): "ALAW",
    (7, 1): "ULAW",
}


def open_understated(path: Path) -> soundfile.SoundFile | None:
    """All of the samples as raw audio, or None where the header is right or this is not such a file."""
    with path.open("rb") as file:
        head, layout = file.read(12), b""
        if head[:4] != b"RIFF" or head[8:] != b"WAVE":
            return None
        while len(header := file.read(8)) == 8:
            name, size = struct.unpack("<4sI", header)
            start = file.tell()
            if name == b"data":
                break
            if name == b"fmt ":
                layout = file.read(min(size, 40))
            file.seek(start + size + size % 2)
        else:
            return None
        real_size = _real_size(file, start, size)
    if real_size <= size or len(layout) < 16:
        return None
    tag, channels, rate_hz, _, frame_bytes = struct.unpack_from("<HHIIH", layout)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(layout[24:26], "little")
    subtype = _SUBTYPES.get((tag, frame_bytes // max(1, channels)))
    if subtype is None or not (rate_hz and channels):
        return None
    return soundfile.SoundFile(_Stretch(path, start, real_size), "r", rate_hz, channels, subtype, "LITTLE", "RAW")


def _real_size(file: BinaryIO, start: int, declared: int) -> int:
    available = file.seek(0, os.SEEK_END) - start
    for size in range(declared, available + 1, _WRAP):
        file.seek(start + size + size % 2)
        after = file.read(4096)
        is_chunk = (
            all(32 <= letter < 127 for letter in after[:4]) and int.from_bytes(after[4:8], "little") <= available - size
        )
        is_padding = size > 0 and available - size < _WRAP and not any(after)
        if len(after) < 8 or is_chunk or is_padding or after.startswith((b"TAG", b"ID3")):
            return size
    return available


class _Stretch(io.RawIOBase):
    """Part of a file, presented as a whole one."""

    def __init__(self, path: Path, start: int, size: int) -> None:
        self._file, self._start, self._size = path.open("rb"), start, size
        self._file.seek(start)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self.tell(), os.SEEK_END: self._size}[whence]
        return self._file.seek(self._start + origin + offset) - self._start

    def tell(self) -> int:
        return self._file.tell() - self._start

    def readinto(self, buffer: Any) -> int:
        return self._file.readinto(memoryview(buffer)[: max(0, self._size - self.tell())])

    def close(self) -> None:
        self._file.close()
        super().close()

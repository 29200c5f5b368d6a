"""Where the samples of a WAV, RF64, W64 or AIFF file really lie.

A header may understate them: it was left unfinished at a power cut, or its size wrapped at 4 GiB.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, Literal, NamedTuple

_WRAP = 1 << 32
_LARGE_CHUNK = 1 << 24
_EXTENSIBLE = 0xFFFE
_PLACEHOLDER_SIZES = (0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)  # from programs that write to a pipe
# libsndfile's names, by the WAV format tag and the bytes in a sample.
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
_AIFF_TAGS = {b"": 1, b"none": 1, b"twos": 1, b"sowt": 1, b"in24": 1, b"in32": 1, b"fl32": 3, b"fl64": 3}


class Encoding(NamedTuple):
    rate_hz: int
    channels: int
    sample_bytes: int
    subtype: str | None
    endian: Literal["LITTLE", "BIG"]


class Layout(NamedTuple):
    """`start` and the sizes are in bytes."""

    encoding: Encoding
    start: int
    size: int
    declared_size: int

    @property
    def frames(self) -> int:
        return self.size // (self.encoding.channels * self.encoding.sample_bytes)

    @property
    def is_cut_short(self) -> bool:
        is_placeholder = self.declared_size in _PLACEHOLDER_SIZES or self.declared_size >= 1 << 62
        return self.size < self.declared_size and not is_placeholder


class _Chunks(NamedTuple):
    """How a format frames its chunks."""

    first: int
    header: struct.Struct
    alignment: int = 2
    header_bytes_in_size: int = 0


_RIFF = _Chunks(12, struct.Struct("<4sI"))
_AIFF = _Chunks(12, struct.Struct(">4sI"))
_W64 = _Chunks(40, struct.Struct("<4s12xQ"), alignment=8, header_bytes_in_size=24)
_FORMATS = {b"RIFF": _RIFF, b"RF64": _RIFF, b"BW64": _RIFF, b"FORM": _AIFF, b"riff": _W64}


def find_layout(file: BinaryIO) -> Layout | None:
    """None for any other format, and for compressed samples."""
    file.seek(0)
    magic = file.read(4)
    if magic not in _FORMATS:
        return None
    chunks, encoding, long_size = _FORMATS[magic], None, None
    try:
        for name, size in _walk(file, chunks):
            if name == b"fmt ":
                encoding = _wav_encoding(file.read(min(size, 40)))
            elif name == b"COMM":
                encoding = _aiff_encoding(file.read(min(size, 22)))
            elif name == b"ds64" and magic != b"RIFF":
                (long_size,) = struct.unpack("<8xQ", file.read(16))
            elif name in (b"data", b"SSND"):
                break
        else:
            return None
        start = file.tell()
        declared = size if long_size is None else long_size
        if name == b"SSND":
            (offset,) = struct.unpack(">I", file.read(4))
            start += 8 + offset
            declared = max(0, declared - 8 - offset)
    except (struct.error, OverflowError, ValueError):  # libsndfile will say what is wrong with the header
        return None
    if encoding is None or not (encoding.subtype and encoding.channels):
        return None
    return Layout(encoding, start, _real_size(file, chunks, start, declared), declared)


def _walk(file: BinaryIO, chunks: _Chunks) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with the file placed at its contents."""
    file.seek(chunks.first)
    while len(header := file.read(chunks.header.size)) == chunks.header.size and any(header):
        name, size = chunks.header.unpack(header)
        size = max(0, size - chunks.header_bytes_in_size)
        start = file.tell()
        yield name, size
        file.seek(start + size + -size % chunks.alignment)


def _wav_encoding(chunk: bytes) -> Encoding | None:
    tag, channels, rate_hz, frame_bytes, bits = struct.unpack_from("<HHI4xHH", chunk)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(chunk[24:26], "little")
    sample_bytes = (bits + 7) // 8
    if frame_bytes != channels * sample_bytes:
        return None
    return Encoding(rate_hz, channels, sample_bytes, _SUBTYPES.get((tag, sample_bytes)), "LITTLE")


def _aiff_encoding(chunk: bytes) -> Encoding:
    channels, bits, exponent, mantissa = struct.unpack_from(">H4xHHQ", chunk)
    rate_hz = int(mantissa * 2.0 ** (exponent - 16383 - 63))  # an 80-bit float
    compression, sample_bytes = chunk[18:].lower(), (bits + 7) // 8
    subtype = _SUBTYPES.get((_AIFF_TAGS.get(compression, 0), sample_bytes))
    if subtype == "PCM_U8":
        subtype = "PCM_S8"
    return Encoding(rate_hz, channels, sample_bytes, subtype, "LITTLE" if compression == b"sowt" else "BIG")


def _real_size(file: BinaryIO, chunks: _Chunks, start: int, declared: int) -> int:
    available = max(0, file.seek(0, os.SEEK_END) - start)
    for size in range(declared, available + 1, _WRAP):
        file.seek(start + size + -size % chunks.alignment)
        after = file.read(4096)
        if len(after) < chunks.header.size or after.startswith((b"TAG", b"ID3")):
            return size
        name, next_size = chunks.header.unpack_from(after)
        is_named = chunks is _W64 or all(32 <= letter < 127 for letter in name)  # W64 names are GUIDs
        spare = available - size - next_size
        # Loud samples can spell a name by chance, but seldom with a likely size as well.
        is_likely = next_size < _LARGE_CHUNK or spare < len(after)
        if is_named and is_likely and next_size >= chunks.header_bytes_in_size and spare >= 0:
            return size
        if size > 0 and available - size < _WRAP and not any(after):
            file.seek(-len(after), os.SEEK_END)
            if not any(file.read()):  # padding to the end, and not a dropout
                return size
    return available

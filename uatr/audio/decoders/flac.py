"""FLAC, whose length is taken from its last frame, since the header's may be missing or wrong (RFC 9639).

libsndfile trusts the header, so it is shown one with the true length.
"""

import os
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import islice
from typing import NamedTuple

from uatr.audio.decoders.base import LOST_END, DecodeError
from uatr.audio.decoders.sndfile import Mended, SndfileDecoder

_HEAD_BYTES = 26  # up to the end of STREAMINFO's count of samples
_COUNT_MASK = (1 << 36) - 1
_MAX_FRAME_HEADER_BYTES = 16
_SEARCH_BYTES = 1 << 14
_FRAMES_TRIED = 16
_SYNC = re.compile(b"\xff[\xf8\xf9]")
_BLOCK_SIZES = (0, 192, 576, 1152, 2304, 4608, 0, 0, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768)
_SIZE_BYTES = {6: 1, 7: 2}
_RATE_BYTES = {12: 1, 13: 2, 14: 2}


class _Frame(NamedTuple):
    """It holds the samples from `first` up to `end`."""

    position: int
    first: int
    end: int


def open_flac(file: BufferedReader, name: bytes, start: int) -> SndfileDecoder:
    """`start` is where "fLaC" stands in the file."""
    file.seek(start)
    head = file.read(_HEAD_BYTES)
    block_size = int.from_bytes(head[10:12])
    fields = int.from_bytes(head[18:])
    declared = fields & _COUNT_MASK
    audio_start = _skip_metadata(file, start + 4)
    opening_header = file.read(_MAX_FRAME_HEADER_BYTES)
    opening = _parse_frame(opening_header, audio_start, block_size)
    first = opening.first if opening else 0
    size = file.seek(0, os.SEEK_END)
    is_frame_lost = False
    for frame in islice(_frames_backwards(file, audio_start, size, block_size), _FRAMES_TRIED):
        if first == 0 and frame.end == declared and _runs_whole_to_the_end(file, frame, size):
            return SndfileDecoder(name)
        mended_head = head[:18] + (fields - declared + frame.end).to_bytes(8)
        decoder = SndfileDecoder(Mended(file, start, size - start, mended_head), first=first)
        if decoder.reaches_its_end():
            # A later piece of a stream may state the whole stream's length.
            if is_frame_lost or (first == 0 and declared > frame.end):
                decoder.damage = LOST_END
            return decoder
        decoder.close()
        is_frame_lost = True
    raise DecodeError("no whole FLAC frame was found at its end")


def _skip_metadata(file: BufferedReader, position: int) -> int:
    file.seek(position)
    while len(header := file.read(4)) == 4:
        position = file.seek(int.from_bytes(header[1:]), os.SEEK_CUR)
        if header[0] & 0x80:  # the last block
            break
    return position


def _frames_backwards(file: BufferedReader, start: int, end: int, block_size: int) -> Iterator[_Frame]:
    """Whatever looks like a frame, last first. A few are chance patterns among the samples."""
    for stop in range(end, start, -_SEARCH_BYTES):
        begin = file.seek(max(start, stop - _SEARCH_BYTES))
        data = file.read(stop - begin + _MAX_FRAME_HEADER_BYTES)
        for at in reversed([match.start() for match in _SYNC.finditer(data, 0, stop - begin + 1)]):
            if frame := _parse_frame(data[at : at + _MAX_FRAME_HEADER_BYTES], begin + at, block_size):
                yield frame


def _parse_frame(header: bytes, position: int, block_size: int) -> _Frame | None:
    if len(header) < 6 or not _SYNC.match(header):
        return None
    size_code, rate_code = divmod(header[2], 16)
    # The number is coded like UTF-8: its first byte starts with as many ones as it has bytes.
    ones = 8 - (header[4] ^ 0xFF).bit_length()
    number, number_end = header[4] & (0x7F >> ones), 4 + max(1, ones)
    for byte in header[5:number_end]:
        number = number << 6 | byte & 0x3F
    size_end = number_end + _SIZE_BYTES.get(size_code, 0)
    length = size_end + _RATE_BYTES.get(rate_code, 0) + 1
    if not size_code or length > len(header) or _crc8(header[:length]):
        return None
    samples = _BLOCK_SIZES[size_code] or int.from_bytes(header[number_end:size_end]) + 1
    counts_samples = header[1] & 1
    first = number if counts_samples else number * block_size
    return _Frame(position, first, first + samples) if first + samples <= _COUNT_MASK else None


def _crc8(data: bytes) -> int:
    crc = 0
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ 0x107 if crc & 0x80 else crc << 1
    return crc


def _runs_whole_to_the_end(file: BufferedReader, frame: _Frame, size: int) -> bool:
    """Checks the frame's CRC-16, which is far quicker than decoding it.

    The CRC's polynomial is (x + 1)(x^15 + x + 1). The first factor divides any even number of ones. Modulo the
    second, x^(15 n) is x^n + 1 for each power of two n, which folds the frame down in a few steps.
    """
    if size - frame.position > 1 << 22:
        return False
    file.seek(frame.position)
    bits = int.from_bytes(file.read())
    if bits.bit_count() % 2:
        return False
    for n in (1 << power for power in range(bits.bit_length().bit_length() - 4, -1, -1)):
        while high := bits >> 15 * n:
            bits ^= (high << 15 * n) ^ (high << n) ^ high
    return bits == 0

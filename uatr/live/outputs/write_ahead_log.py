"""Finding the committed pages in a SQLite write-ahead log, where SQLite will not read it.

The layout is in section 4.1 of https://www.sqlite.org/fileformat2.html. Each frame holds one page and a salt. The salt
changes whenever the file is reused, so a frame with another salt is left over from before.
"""

import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

PAGE_BYTES = 4096
"""SQLite's default, which the log and the outbox keep. A damaged header could not tell us."""
_HEADER = struct.Struct(">16x8s8x")
_FRAME_HEADER = struct.Struct(">II8s8x")
_FRAME_BYTES = _FRAME_HEADER.size + PAGE_BYTES


class Frame(NamedTuple):
    page_number: int
    page_offset: int
    """Where the page's content lies in the write-ahead log."""
    is_commit: bool
    salt: bytes


def header_salt(wal: BinaryIO) -> bytes:
    """The current salt. It matches no frame if the header is lost."""
    header = os.pread(wal.fileno(), _HEADER.size, 0).ljust(_HEADER.size, b"\0")
    (salt,) = _HEADER.unpack(header)
    return bytes(salt)


def first_frame_salt(wal: BinaryIO) -> bytes:
    """Needs no header, but is an earlier salt if every current frame is lost."""
    return next((frame.salt for frame in _frames(wal)), b"")


def committed_frames(wal: BinaryIO, salt: bytes) -> list[Frame]:
    """The frames of finished transactions, oldest first."""
    committed: list[Frame] = []
    pending: list[Frame] = []
    for frame in _frames(wal):
        if frame.salt != salt:
            continue
        pending.append(frame)
        if frame.is_commit:
            committed += pending
            pending = []
    return committed


def read_page(file: BinaryIO, offset: int) -> bytes:
    return os.pread(file.fileno(), PAGE_BYTES, offset)


def _frames(wal: BinaryIO) -> Iterator[Frame]:
    """All but those that are zeroed or cut short."""
    size_bytes = os.fstat(wal.fileno()).st_size
    for offset in range(_HEADER.size, size_bytes - _FRAME_BYTES + 1, _FRAME_BYTES):
        # A running writer may shorten the file meanwhile.
        header = os.pread(wal.fileno(), _FRAME_HEADER.size, offset).ljust(_FRAME_HEADER.size, b"\0")
        page_number, pages_at_commit, salt = _FRAME_HEADER.unpack(header)
        if page_number:
            yield Frame(page_number, offset + _FRAME_HEADER.size, pages_at_commit > 0, salt)

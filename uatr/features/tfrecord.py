"""Writing `tf.train.Example` records, with the place of every value.

TensorFlow's own writer would cost each worker seconds and half a gigabyte to import, and does not tell where
a value lands. Training needs that to read one window from the middle of a file.
"""

import struct
from typing import BinaryIO

import google_crc32c


def write_example(file: BinaryIO, values: dict[str, bytes]) -> dict[str, int]:
    """Append one record of byte-string features, and return each value's offset in the file."""
    entries = b""
    ends = {}
    for name, value in values.items():
        # map entry {key = 1, value = 2: Feature {bytes_list = 1: BytesList {value = 1}}}
        entries += _field(1, _field(1, name.encode()) + _field(2, _field(1, _field(1, value))))
        ends[name] = len(entries)
    example = _field(1, entries)
    length = struct.pack("<Q", len(example))
    file.write(length + _masked_crc(length) + example)
    entries_start = file.tell() - len(entries)
    file.write(_masked_crc(example))
    return {name: entries_start + ends[name] - len(value) for name, value in values.items()}


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited protocol-buffer field."""
    header, size = bytearray([number << 3 | 2]), len(payload)
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + payload


def _masked_crc(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)

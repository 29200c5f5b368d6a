"""16- and 24-bit PCM, which most recorders write, read by NumPy several times as fast as by libsndfile."""

from collections.abc import Iterator
from io import BufferedReader

import numpy as np

from uatr.audio.decoders.base import BLOCK_SAMPLES, DecodeError, Decoder
from uatr.audio.decoders.headers import Encoding, Layout


def is_plain_pcm(encoding: Encoding) -> bool:
    return encoding.subtype in ("PCM_16", "PCM_24") and encoding.endian == "LITTLE"


class PcmDecoder(Decoder):
    def __init__(self, file: BufferedReader, layout: Layout) -> None:
        self._file, self._start = file, layout.start
        self._sample_bytes = layout.encoding.sample_bytes
        self.rate_hz, self.channels, self.frames = layout.encoding.rate_hz, layout.encoding.channels, layout.frames

    def read(self, start: int, stop: int, channel: int) -> Iterator[np.ndarray]:
        frame_bytes = self.channels * self._sample_bytes
        offset = channel * self._sample_bytes
        step = BLOCK_SAMPLES // self.channels
        # A 24-bit sample is the top of the 32-bit word that starts one byte before it.
        lead = self._sample_bytes - 2
        # The same buffers serve every block, since fresh memory costs more than the reading does.
        buffer = np.empty(lead + min(step, stop - start) * frame_bytes, np.uint8)
        words = np.empty(min(step, stop - start), np.int32)
        for first in range(start, stop, step):
            count = min(step, stop - first)
            self._file.seek(self._start + first * frame_bytes)
            if self._file.readinto(buffer.data[lead : lead + count * frame_bytes]) < count * frame_bytes:
                raise DecodeError("it became shorter while it was being read")
            if self._sample_bytes == 2:
                yield np.ndarray(count, "<i2", buffer, offset, frame_bytes)
            else:
                yield np.bitwise_and(np.ndarray(count, "<i4", buffer, offset, frame_bytes), ~0xFF, out=words[:count])

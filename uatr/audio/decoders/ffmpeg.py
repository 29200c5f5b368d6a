"""Formats that only FFmpeg decodes, through PyAV. Import this only when a file needs it."""

from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

import av
import numpy as np

from uatr.audio.decoders.base import BLOCK_SAMPLES, LOST_END, DecodeError, Decoder
from uatr.audio.decoders.sndfile import Mended

# FFmpeg goes by a file's contents, and a playlist could send it to any file or URL. So it gets no protocol to
# open them with, and only the formats that hold their own audio.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"
    "ogg,shn,tak,tta,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
_LOSSLESS = ("alac", "ape", "flac", "tta", "wavpack", "pcm_")
_EXACT_CONTAINERS = ("ape", "mov", "tta", "wv")
_JUMP_S = 1.0


class _Piece(NamedTuple):
    """A decoded frame, and the number of its first sample."""

    first: int
    frame: av.AudioFrame

    @property
    def end(self) -> int:
        return self.first + self.frame.samples


class FfmpegDecoder(Decoder):
    """The first audio track of a file."""

    def __init__(self, file: BufferedReader) -> None:
        self._file, self._size = file, file.seek(0, 2)
        try:
            self._measure()
        except av.FFmpegError as error:
            raise DecodeError(error.strerror) from None

    def _open(self) -> av.container.InputContainer:
        source = Mended(self._file, 0, self._size)
        container = av.open(source, "r", container_options=_OPTIONS)
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            container.close()
            raise DecodeError("it holds no sound track that can be decoded")
        return container

    def _measure(self) -> None:
        with self._open() as container:
            stream = container.streams.audio[0]
            opening = next(self._frames(container), None)
            if opening is None:
                raise DecodeError("it holds no sound")
            self.rate_hz, self.channels = opening.sample_rate, opening.layout.nb_channels
            # Only here do time stamps count samples, and does a frame not depend on those before it.
            self._can_seek = (
                container.format.name.split(",")[0] in _EXACT_CONTAINERS
                and stream.codec_context.name.startswith(_LOSSLESS)
                and stream.time_base is not None
                and stream.time_base * self.rate_hz == 1
                and opening.pts == 0
            )
            declared = (stream.duration or 0) if self._can_seek else 0
        self.frames = self._end_from(declared - 1) if declared else 0
        if not self.frames:
            self.frames = self._end_from(0)
        if self.frames < declared:
            self.damage = LOST_END

    def _end_from(self, start: int) -> int:
        return max((piece.end for piece in self._pieces(start)), default=0)

    def _frames(self, container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
        try:
            for packet in container.demux(container.streams.audio[0]):
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    self.damage = "part of it cannot be decoded"
        except av.InvalidDataError:
            self.damage = LOST_END

    def _pieces(self, start: int) -> Iterator[_Piece]:
        """Frames in order, from one at or before the sample `start`."""
        with self._open() as container:
            if self._can_seek and start:
                try:
                    container.seek(start, stream=container.streams.audio[0])
                except av.FFmpegError:  # the file stops before that place
                    yield from self._pieces(0)
                    return
            position, due_s = 0, None
            for frame in self._frames(container):
                if (frame.sample_rate, frame.layout.nb_channels) != (self.rate_hz, self.channels):
                    raise DecodeError("its rate or its number of channels changes partway")
                if frame.pts is not None and frame.time is not None:
                    if self._can_seek:
                        position = frame.pts
                    elif due_s is not None and abs(frame.time - due_s) > _JUMP_S:
                        self.damage = "its clock jumps, so later times may be wrong"
                    due_s = frame.time + frame.samples / self.rate_hz
                yield _Piece(position, frame)
                position += frame.samples

    def read(self, start: int, stop: int, channel: int) -> Iterator[np.ndarray]:
        held: list[np.ndarray] = []
        block_start = start
        try:
            for piece in self._pieces(start):
                if piece.end <= start:
                    continue
                samples = _channel(piece.frame, channel)
                if piece.first > start:  # zeros stand for a lost frame, so that later samples keep their times
                    held.append(np.zeros(min(piece.first, stop) - start, samples.dtype))
                held.append(samples[max(0, start - piece.first) : max(0, stop - piece.first)])
                start = piece.end
                if start >= stop:
                    break
                if start - block_start >= BLOCK_SAMPLES:
                    yield np.concatenate(held)
                    held, block_start = [], start
        except av.FFmpegError as error:
            raise DecodeError(error.strerror) from None
        if held:
            yield np.concatenate(held)


def _channel(frame: av.AudioFrame, channel: int) -> np.ndarray:
    samples = frame.to_ndarray()
    return samples[channel] if frame.format.is_planar else samples[0, channel :: frame.layout.nb_channels]

"""Which decoder a file gets. Its contents decide, not its name."""

from contextlib import closing
from importlib.util import find_spec
from io import BufferedReader

from uatr.audio.decoders.base import LOST_END, DecodeError, Decoder
from uatr.audio.decoders.flac import open_flac
from uatr.audio.decoders.headers import Layout, find_layout
from uatr.audio.decoders.pcm import PcmDecoder, is_plain_pcm
from uatr.audio.decoders.sndfile import SndfileDecoder, open_raw


def open_decoder(file: BufferedReader, name: bytes) -> Decoder:
    """`name` is the path of `file`, as bytes so that a name that is not valid UTF-8 still opens."""
    if layout := find_layout(file):
        return _open_uncompressed(file, layout)
    start = _after_id3_tag(file)
    file.seek(start)
    head = file.read(64)
    if head.startswith(b"fLaC"):
        return open_flac(file, name, start)
    try:
        decoder = SndfileDecoder(name)
    except DecodeError:
        if find_spec("av"):
            return _open_with_ffmpeg(file)
        raise
    if decoder.format not in ("MP3", "OGG"):
        return decoder
    # These two may only estimate their length, and a copy that was cut short keeps the whole one's.
    states_length = decoder.format == "OGG" or b"Xing" in head or b"Info" in head
    is_whole = states_length and decoder.reaches_its_end()
    decoder.close()
    if is_whole:
        return SndfileDecoder(name)
    counted = _open_with_ffmpeg(file) if find_spec("av") else _open_counted(name)
    if states_length and counted.frames < decoder.frames:
        counted.damage = LOST_END
    return counted


def _open_uncompressed(file: BufferedReader, layout: Layout) -> Decoder:
    decoder = PcmDecoder(file, layout) if is_plain_pcm(layout.encoding) else open_raw(file, layout)
    if layout.is_cut_short:
        decoder.damage = LOST_END
    return decoder


def _open_with_ffmpeg(file: BufferedReader) -> Decoder:
    from uatr.audio.decoders.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(file)


def _open_counted(name: bytes) -> Decoder:
    decoder = SndfileDecoder(name)
    with closing(SndfileDecoder(name)) as trial:
        decoder.frames = trial.count_frames()
    return decoder


def _after_id3_tag(file: BufferedReader) -> int:
    file.seek(0)
    header = file.read(10)
    if not header.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(header[6:])))

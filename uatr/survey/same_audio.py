"""Telling from their samples whether two files hold the same audio, whatever their formats."""

import hashlib
from pathlib import Path

from uatr.audio.files import AudioFile

_OPENING_SAMPLES = 512
_SAMPLE_BYTES = 4
_SEARCH_S = 2.0


def opening_of(audio: AudioFile) -> bytes:
    """The first samples, or nothing if they are all the same, since any two dead recorders would agree on those."""
    opening = _read(audio, 0, _OPENING_SAMPLES / audio.rate_hz)
    return b"" if opening[_SAMPLE_BYTES:] == opening[:-_SAMPLE_BYTES] else opening


def digest_of(path: str, channel: int) -> str:
    digest = hashlib.sha256()
    with AudioFile(Path(path), channel=channel) as audio:
        for block in audio.blocks():
            digest.update(block.tobytes())
    return digest.hexdigest()


def place_within(earlier: str, later: str, near_s: float, channel: int) -> int | None:
    """The sample of `earlier`, about `near_s` into it, at which `later` begins. None unless there is just one."""
    with AudioFile(Path(later), channel=channel) as audio:
        opening = opening_of(audio)
    with AudioFile(Path(earlier), channel=channel) as audio:
        first = max(0, round((near_s - _SEARCH_S) * audio.rate_hz))
        searched = _read(audio, first / audio.rate_hz, near_s + _SEARCH_S)
    found = searched.find(opening)
    if not opening or found < 0 or found != searched.rfind(opening):
        return None
    return first + found // _SAMPLE_BYTES


def _read(audio: AudioFile, start_s: float, end_s: float) -> bytes:
    return b"".join(block.tobytes() for block in audio.blocks(start_s, end_s))

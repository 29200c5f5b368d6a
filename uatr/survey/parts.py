"""Names for stretches of audio that do not depend on the model, or on where the archive lies."""

import hashlib
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from uatr.audio.files import AudioFile, size_and_time
from uatr.audio.spans import Span

_COMPARED_S = 1.0
_DIGEST_BYTES = 8


class Part(NamedTuple):
    """A stretch of one audio file, or of one run of the runner."""

    recording: str
    start_s: float
    end_s: float
    path: str = ""
    """Where the file was. It has no share in saying which audio this is."""
    channel: int = 1


def parts_of(spans: Iterable[Span]) -> tuple[Part, ...]:
    """This opens each file, and raises `UatrError` if it cannot."""
    return tuple(
        Part(recording_of(span.path), span.start_s, span.start_s + span.length_s(), span.path, span.channel)
        for span in spans
    )


def logged_parts(boot_id: str | None, source: str, start_s: float, end_s: float) -> tuple[Part, ...]:
    """For a line in a buoy's log, whose audio is gone but for its clips. `source` is that of the log's entry.

    Its edges are part of its name: they never change, and every run within one boot counts its seconds from 0.
    """
    return (Part(f"log/{boot_id or ''}/{source}/{start_s:.3f}-{end_s:.3f}", start_s, end_s),)


def recording_of(path: str) -> str:
    """A file's name without its folder or ending, and a digest of some samples. It outlives conversion to FLAC."""
    return f"{stem_of(path)}/{_digest(path, size_and_time(path))}"


def stem_of(path: str) -> str:
    return unicodedata.normalize("NFC", Path(path).stem)


@lru_cache(maxsize=4096)
def _digest(path: str, _version: tuple[int, int]) -> str:
    with AudioFile(Path(path)) as audio:
        samples = _samples(audio, 0)
        if len(set(samples)) <= 4:  # many recorders start with digital silence, which tells none from another
            samples += _samples(audio, audio.seconds // 2)
    return hashlib.blake2b(samples, digest_size=_DIGEST_BYTES).hexdigest()


def _samples(audio: AudioFile, start_s: float) -> bytes:
    return b"".join(block.tobytes() for block in audio.blocks(start_s, start_s + _COMPARED_S))


def seconds_in(parts: Iterable[Part]) -> float:
    return sum(part.end_s - part.start_s for part in parts)


def shared_s(these: Sequence[Part], those: Sequence[Part]) -> float:
    """How much audio is in both."""
    return sum(
        max(0.0, min(this.end_s, that.end_s) - max(this.start_s, that.start_s))
        for this in these
        for that in those
        if this.recording == that.recording
    )

"""Each file's windows, kept on disk so that memory stays flat and a killed run resumes."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

import numpy as np

from uatr.audio.files import AudioFile, size_and_time
from uatr.base.arrays import Floats, joined
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, RESERVED, VESSEL
from uatr.base.storage import DIGEST, fingerprint, remove_scratch, replacing
from uatr.frontend.filterbank import ENVELOPE, Streams
from uatr.runtime.classifier import Classifier, WindowResult
from uatr.runtime.model_file import ModelFile

FORMAT = 3
CACHE = ".cache"
_OWN_NAME = re.compile(rf"{DIGEST}\.(windows|npy)")
_VALUE_BYTES = 8
_READ_BYTES = 1 << 20
_ROWS = 4_096
_COLUMNS = 1_200


@dataclass(frozen=True)
class Cache:
    """An entry is little-endian float64: a row for each window, the file's length in seconds, and a checksum.

    The checksum, which also covers the picture's sketch, stands in for waiting on the disk for every file.
    """

    folder: Path
    model: ModelFile
    hop_s: float | None
    channel: int
    pictures: bool

    @cached_property
    def _stamp(self) -> str:
        return fingerprint(
            FORMAT, hashlib.sha256(self.model.to_bytes()).hexdigest(), self.hop_s, self.channel, self.pictures
        )

    def entry(self, audio: str) -> Path:
        return self.folder / f"{fingerprint(self._stamp, audio, size_and_time(audio))}.windows"

    def is_whole(self, entry: Path) -> bool:
        try:
            with entry.open("rb") as file:
                size = entry.stat().st_size - _VALUE_BYTES
                return size > 0 and self._checksum(entry, file, size) == file.read()
        except OSError:
            return False

    def _checksum(self, entry: Path, file: BinaryIO, size: int) -> bytes:
        crc = zlib.crc32(entry.name.encode())
        for start in range(0, size, _READ_BYTES):
            crc = zlib.crc32(file.read(min(_READ_BYTES, size - start)), crc)
        if self.pictures:
            crc = zlib.crc32(entry.with_suffix(".npy").read_bytes(), crc)
        return np.array(crc + 1, "<f8").tobytes()  # never zero, as a lost page is

    def prune(self, entries: Iterable[Path]) -> None:
        """Remove our other entries. The folder may also be the user's own cache."""
        current = {entry.stem for entry in entries}
        for path in self.folder.iterdir():
            if path.stem not in current and _OWN_NAME.fullmatch(path.name):
                path.unlink()
        remove_scratch(self.folder)

    def fill(self, jobs: list[tuple[str, Path]]) -> dict[str, str]:
        """Classify each audio file into its entry. Returns the cause for each that could not be."""
        classifier, failures = Classifier(self.model), {}
        for audio, entry in jobs:
            try:
                self._classify(classifier, Path(audio), entry)
            except UatrError as error:
                failures[audio] = error.cause
        return failures

    def _classify(self, classifier: Classifier, path: Path, entry: Path) -> None:
        settings, labels = classifier.card.front_end, _labels(classifier.card.labels)
        no_scores = [0.0] * len(classifier.card.labels)
        with (
            AudioFile(path, channel=self.channel) as audio,
            replacing(entry, durable=False) as scratch,
            scratch.open("w+b") as file,
        ):
            stream = classifier.stream(audio.rate_hz, hop_s=self.hop_s, source=str(path))
            if self.pictures:
                sketch = _Sketch(round(audio.seconds * settings.frame_rate_hz), settings.channels)
                stream.listener = sketch.add
            for r in stream.over(audio.blocks()):
                row = [
                    r.start_s,
                    r.end_s,
                    labels.index(r.label),
                    r.level_db,
                    r.confidence,
                    r.presence,
                    *(r.scores.values() or no_scores),
                ]
                file.write(np.array(row, "<f8").tobytes())
            seconds = audio.position_s
            if not file.tell():
                raise UatrError(f"{path} {settings.less_than_a_window(seconds)}.")
            file.write(np.array(seconds, "<f8").tobytes())
            if self.pictures:
                np.save(entry.with_suffix(".npy"), sketch.image())
            size = file.tell()
            file.seek(0)
            file.write(self._checksum(entry, file, size))

    @staticmethod
    def seconds(entry: Path) -> float:
        return float(np.fromfile(entry, "<f8", offset=entry.stat().st_size - 2 * _VALUE_BYTES)[0])

    def windows(self, entry: Path) -> Iterator[WindowResult]:
        classes = self.model.card.labels
        labels, width = _labels(classes), 6 + len(classes)
        with entry.open("rb") as file:
            while len(values := np.fromfile(file, "<f8", _ROWS * width)) >= width:
                for start_s, end_s, label, level_db, confidence, presence, *scores in (
                    values[: len(values) // width * width].reshape(-1, width).tolist()
                ):
                    by_class = dict(zip(classes, scores, strict=True)) if any(scores) else {}
                    yield WindowResult(start_s, end_s, labels[int(label)], confidence, by_class, level_db, presence)


def _labels(classes: tuple[str, ...]) -> list[str]:
    return [*classes, BACKGROUND, VESSEL, *RESERVED]


def has_entries(folder: Path) -> bool:
    return any(_OWN_NAME.fullmatch(path.name) for path in folder.glob("*.windows"))


class _Sketch:
    """An envelope of any length, averaged down to the width of a picture."""

    def __init__(self, frames: int, channels: int) -> None:
        self._step = frames // _COLUMNS + 1
        self._sums = np.zeros((_COLUMNS, channels + 1), np.float32)
        self._frames = 0

    def add(self, _: Floats, parts: list[Streams]) -> None:
        if not parts:
            return
        envelope = joined(parts)[ENVELOPE]
        columns = np.minimum((self._frames + np.arange(len(envelope))) // self._step, _COLUMNS - 1)
        used, starts, counts = np.unique(columns, return_index=True, return_counts=True)
        self._sums[used] += np.column_stack([np.add.reduceat(envelope, starts), counts])
        self._frames += len(envelope)

    def image(self) -> Floats:
        used = self._sums[self._sums[:, -1] > 0]
        return used[:, :-1] / used[:, -1:]

"""Each chunk's results, kept on disk so that memory stays flat and a killed run resumes."""

import hashlib
import json
import math
import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from uatr.base.errors import UatrError
from uatr.base.storage import DIGEST, fingerprint, remove_scratch, replacing
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelFile
from uatr.survey.chunks import Arrays, Chunk, classify, unreadable_files
from uatr.survey.probes import Probe

FORMAT = 6
CACHE = ".cache"
_OWN_NAME = re.compile(rf"{DIGEST}\.(windows|index|npy)")
_VALUE = np.dtype("<f8")
_CHECKSUM_BYTES = 8


@dataclass(frozen=True)
class Cache:
    """An entry is a checksum, a line of JSON with each array's name and shape, and then their values.

    The checksum stands in for waiting on the disk for every entry.
    """

    folder: Path
    model: ModelFile
    hop_s: float

    @cached_property
    def _stamp(self) -> str:
        return fingerprint(FORMAT, hashlib.sha256(self.model.to_bytes()).hexdigest(), self.hop_s)

    def entry(self, chunk: Chunk, probes: Mapping[str, Probe]) -> Path:
        versions = [(probes[span.path].size, probes[span.path].changed_ns) for span in chunk.spans]
        return self.folder / f"{fingerprint(self._stamp, chunk.spans, chunk.own_frames, versions)}.windows"

    def fill(self, jobs: list[tuple[Chunk, Path]]) -> dict[str, str]:
        """Classify each chunk into its entry. Returns the cause for each audio file that could not be read."""
        classifier = Classifier(self.model)
        failures: dict[str, str] = {}
        for chunk, entry in jobs:
            try:
                _write(entry, classify(chunk, classifier, self.hop_s))
            except UatrError:
                if not (causes := unreadable_files(chunk)):
                    raise
                failures |= causes
        return failures

    def prune(self, current: Iterable[Path]) -> None:
        """Remove our other files. The folder may also be the user's own cache."""
        names = {path.name for path in current}
        for path in self.folder.iterdir():
            if path.name not in names and _OWN_NAME.fullmatch(path.name):
                path.unlink()
        remove_scratch(self.folder)


def is_whole(entry: Path) -> bool:
    return _content(entry) is not None


def read_entry(entry: Path) -> Arrays:
    if (content := _content(entry)) is None:
        raise UatrError(f"{entry} was changed while it was in use.", "Run the command again.")
    header, _, data = content.partition(b"\n")
    values, arrays = np.frombuffer(data, _VALUE), {}
    for name, shape in json.loads(header).items():
        size = math.prod(shape)
        arrays[name], values = values[:size].reshape(shape), values[size:]
    return arrays


def has_entries(folder: Path) -> bool:
    return any(_OWN_NAME.fullmatch(path.name) for path in folder.glob("*.windows"))


def _write(entry: Path, arrays: Arrays) -> None:
    header = json.dumps({name: array.shape for name, array in arrays.items()}).encode()
    content = b"".join([header, b"\n", *(array.astype(_VALUE).tobytes() for array in arrays.values())])
    with replacing(entry, durable=False) as scratch:
        scratch.write_bytes(_checksum(entry, content) + content)


def _content(entry: Path) -> bytes | None:
    try:
        stored = entry.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(entry, content) else None


def _checksum(entry: Path, content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content, zlib.crc32(entry.name.encode()))

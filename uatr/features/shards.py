"""One shard: a TFRecord file of several recordings' features, and the JSON index beside it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from uatr.audio.spans import Span
from uatr.base.arrays import joined
from uatr.base.errors import UatrError
from uatr.base.storage import fingerprint, read_json, replacing, write_json
from uatr.datasets.facts import AudioFacts, AudioScan
from uatr.features.front_ends import bank_for
from uatr.features.tfrecord import write_example
from uatr.frontend.filterbank import ENVELOPE, Streams
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream, frames_per_row

FORMAT = 1
RECORD_BLOCKS = 32


class Stored(NamedTuple):
    """Where one recording's features are, and what was learnt from reading its audio."""

    shard: str
    frames: int
    offsets: dict[str, list[int]]
    """For each stream, the place of its bytes in every record."""
    widths: dict[str, int]
    extent: tuple[int, int]
    audio: AudioFacts


@dataclass(frozen=True)
class ShardJob:
    folder: Path
    settings: FrontEnd
    spans: dict[str, tuple[Span, ...]]
    """The audio to compute, by the key that it is stored under."""


def compute_shard(job: ShardJob) -> tuple[dict[str, Stored], dict[str, str]]:
    """Write one shard. Returns what it holds, and the cause for each key that had to be left out."""
    path = _shard_path(job.folder, job.spans)
    stored, failures = {}, {}
    with replacing(path) as scratch, scratch.open("wb") as file:
        for key, spans in job.spans.items():
            start = file.tell()
            try:
                stored[key] = _append(file, path.name, key, spans, job)
            except UatrError as error:
                failures[key] = error.cause
                file.truncate(file.seek(start))
    _write_index(path, stored)
    return stored, failures


def _append(file: BinaryIO, shard: str, key: str, spans: tuple[Span, ...], job: ShardJob) -> Stored:
    settings, start = job.settings, file.tell()
    scan = AudioScan(spans)
    offsets: dict[str, list[int]] = {}
    widths, frames = {}, 0
    for record in _records(FeatureStream(settings, scan.rate_hz, bank_for(settings)).over(scan), settings):
        widths = {name: rows.shape[1] for name, rows in record.items()}
        values = {name: rows.astype("<f4", copy=False).tobytes() for name, rows in record.items()}
        places = write_example(file, {"key": key.encode(), **values})
        for name in record:
            offsets.setdefault(name, []).append(places[name])
        frames += len(record[ENVELOPE])
    return Stored(shard, frames, offsets, widths, (start, file.tell()), scan.facts())


def _records(parts: Iterable[Streams], settings: FrontEnd) -> Iterator[Streams]:
    """Regroup features into records of `RECORD_BLOCKS` blocks. Only the last is shorter."""
    size = RECORD_BLOCKS * settings.block_frames
    held: list[Streams] = []
    frames = 0
    for part in parts:
        held.append(part)
        frames += len(part[ENVELOPE])
        while frames >= size:
            whole = joined(held)
            cut = {name: size // frames_per_row(name, settings) for name in whole}
            yield {name: rows[: cut[name]] for name, rows in whole.items()}
            held, frames = [{name: rows[cut[name] :] for name, rows in whole.items()}], frames - size
    if frames:
        yield joined(held)


def copy_shard(folder: Path, kept: dict[str, Stored]) -> None:
    """Write a shard of only `kept`, from the shards that hold them now."""
    path = _shard_path(folder, [*kept, *(old.shard for old in kept.values())])
    moved = {}
    with replacing(path) as scratch, scratch.open("wb") as file:
        for key, old in kept.items():
            start, end = old.extent
            shift = file.tell() - start
            with (folder / old.shard).open("rb") as source:
                for place in range(source.seek(start), end, 1 << 22):
                    file.write(source.read(min(1 << 22, end - place)))
            offsets = {name: [place + shift for place in places] for name, places in old.offsets.items()}
            moved[key] = old._replace(shard=path.name, offsets=offsets, extent=(start + shift, end + shift))
    _write_index(path, moved)


def _shard_path(folder: Path, keys: Iterable[str]) -> Path:
    return folder / f"{fingerprint(list(keys))}.tfrecord"


def _write_index(shard: Path, stored: dict[str, Stored]) -> None:
    # Written after the shard, so that an index always means a whole shard.
    content = {"bytes": shard.stat().st_size, "recordings": stored}
    write_json(shard.with_suffix(".json"), content, version=FORMAT, indent=None)


def read_shard(shard: Path) -> dict[str, Stored]:
    """What a shard holds, by key. A shard that is unfinished or cut short holds nothing."""
    index = shard.with_suffix(".json")
    if not (index.exists() and index.stat().st_size):
        return {}
    content = read_json(index, version=FORMAT)
    if shard.stat().st_size != content["bytes"]:
        return {}
    held = {key: Stored(*row) for key, row in content["recordings"].items()}
    return {key: stored._replace(audio=AudioFacts(*stored.audio)) for key, stored in held.items()}

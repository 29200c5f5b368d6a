"""Bringing a folder of shards up to date with a list of recordings."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from uatr.data.recordings import Recording, Span
from uatr.data.shards import ShardJob, Stored, compute_shard, copy_shard, read_shard
from uatr.frontend.settings import FrontEnd
from uatr.parallel import Workers
from uatr.storage import fingerprint

_SHARD_AUDIO_BYTES = 64 << 20
_MIN_SHARDS = 16


def feature_keys(recordings: list[Recording], settings: FrontEnd, channel: int) -> list[str]:
    """For each recording, a name that changes whenever its features would."""
    # The settings left out act on windows, after the store.
    stored = {**dataclasses.asdict(settings), "window_s": None, "alpha": None, "texture": None, "modulation": None}
    common = fingerprint(stored, channel)
    return [fingerprint(common, [(*span, _stat(span.path)) for span in item.spans]) for item in recordings]


def _stat(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)  # noqa: PTH116 - a third of the time of Path.stat, for every clip in a set
    except OSError:
        return 0, 0
    return status.st_size, status.st_mtime_ns


def extract(
    folder: Path, wanted: dict[str, tuple[Span, ...]], settings: FrontEnd, channel: int, workers: Workers
) -> tuple[dict[str, Stored], dict[str, str], int]:
    """Compute what `folder` lacks. Returns what is stored and why the rest is not, by key, and how many are new."""
    folder.mkdir(parents=True, exist_ok=True)
    stored = {key: value for key, value in read_shards(folder).items() if key in wanted}
    known = len(stored)
    missing = {key: spans for key, spans in wanted.items() if key not in stored}
    jobs = [ShardJob(folder.resolve(), settings, channel, batch) for batch in _batches(missing)]
    failures: dict[str, str] = {}
    with tqdm(total=len(missing), desc="features", unit=" recordings", disable=None if jobs else True) as progress:
        for job, (computed, failed) in workers.completed(compute_shard, jobs):
            stored |= computed
            failures |= failed
            progress.update(len(job.spans))
    return stored, failures, len(stored) - known


def _batches(missing: dict[str, tuple[Span, ...]]) -> Iterator[dict[str, tuple[Span, ...]]]:
    """Jobs of about equal size: enough to keep every core busy, and few enough not to litter the disk."""
    sizes = {key: sum(map(_audio_bytes, spans)) for key, spans in missing.items()}
    limit = min(_SHARD_AUDIO_BYTES, max(1 << 22, sum(sizes.values()) // _MIN_SHARDS))
    batch, total = {}, 0
    for key, spans in missing.items():
        batch[key], total = spans, total + sizes[key]
        if total >= limit:
            yield batch
            batch, total = {}, 0
    if batch:
        yield batch


def _audio_bytes(span: Span) -> int:
    return _stat(span.path)[0] if span.end_s is None else round((span.end_s - span.start_s) * 64_000)


def read_shards(folder: Path) -> dict[str, Stored]:
    return {key: value for shard in _shards(folder) for key, value in read_shard(shard).items()}


def prune(folder: Path, keys: set[str]) -> None:
    """Leave each of `keys` in the folder once, and nothing else."""
    remaining = set(keys)
    for shard in _shards(folder):
        held = read_shard(shard)
        kept = {key: value for key, value in held.items() if key in remaining}
        remaining -= kept.keys()
        if kept and len(kept) == len(held):
            continue
        if kept:
            copy_shard(folder, kept)
        shard.with_suffix(".json").unlink(missing_ok=True)
        shard.unlink()
    for leftover in folder.glob(".partial-*"):
        leftover.unlink()


def _shards(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.tfrecord"))

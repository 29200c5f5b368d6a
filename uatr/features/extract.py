"""Bringing a folder of shards up to date with a list of recordings."""

import re
from pathlib import Path

from uatr.audio.files import size_and_time
from uatr.audio.spans import Span
from uatr.base.progress import progress_bar
from uatr.base.storage import DIGEST, remove_scratch
from uatr.base.workers import Workers, batches
from uatr.features.shards import ShardJob, Stored, compute_shard, copy_shard, read_shard
from uatr.frontend.settings import FrontEnd


def extract(
    folder: Path, wanted: dict[str, tuple[Span, ...]], settings: FrontEnd, workers: Workers
) -> tuple[dict[str, Stored], dict[str, str], int]:
    """Compute what `folder` lacks. Returns what is stored and why the rest is not, by key, and how many are new."""
    folder.mkdir(parents=True, exist_ok=True)
    stored = {key: value for key, value in read_shards(folder).items() if key in wanted}
    known = len(stored)
    missing = {key: spans for key, spans in wanted.items() if key not in stored}
    sizes = {key: audio_bytes(spans) for key, spans in missing.items()}
    jobs = [ShardJob(folder.resolve(), settings, {key: missing[key] for key in keys}) for keys in batches(sizes)]
    failures: dict[str, str] = {}
    with progress_bar("features", len(missing), unit=" recordings") as bar:
        for job, (computed, failed) in workers.completed(compute_shard, jobs):
            stored |= computed
            failures |= failed
            bar.update(len(job.spans))
    return stored, failures, len(stored) - known


def audio_bytes(spans: tuple[Span, ...]) -> int:
    """Roughly how much work a recording is."""
    total = 0
    for span in spans:
        if span.end_s is None:
            file_bytes, _ = size_and_time(span.path)
            total += file_bytes
        else:
            total += round((span.end_s - span.start_s) * 64_000)
    return total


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
    remove_scratch(folder)


def _shards(folder: Path) -> list[Path]:
    """Ours are named by a digest. Any other TFRecord there is the user's."""
    return sorted(path for path in folder.glob("*.tfrecord") if re.fullmatch(DIGEST, path.stem))

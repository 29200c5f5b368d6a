"""What must be known of each file before any is analysed, kept in one index so that a rerun opens only new files."""

import json
import zlib
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from uatr.audio.files import AudioFile, size_and_time
from uatr.audio.times import inner_times
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.storage import fingerprint, replacing
from uatr.base.workers import Workers
from uatr.survey.same_audio import opening_of

FORMAT = 1
# Fewer files than this are probed sooner than a worker starts.
_FILES_PER_JOB = 2_000


class Probe(NamedTuple):
    size: int
    changed_ns: int
    rate_hz: int
    samples: int
    opening: int | None
    """A checksum of the first samples, or None if they are all the same."""
    inner_times: Sequence[tuple[float, float]]
    """From the file's own header: seconds into the file, and the Unix time there."""
    problem: str
    """Damage that was read past."""


class Index:
    """Compressed JSON, which so has a checksum. With no `folder`, nothing is kept."""

    def __init__(self, folder: Path | None, zone: tzinfo, channel: int) -> None:
        self.channel, self._zone = channel, zone
        self.path = folder / f"{fingerprint(FORMAT, zone, channel)}.index" if folder else None
        self._stored: dict[str, Any] = {"probes": {}, "answers": {}, "damaged": []}
        if self.path:
            with suppress(OSError, zlib.error):
                self._stored = json.loads(zlib.decompress(self.path.read_bytes()))
        self.probes: dict[str, Probe] = {}
        self.failures: dict[str, str] = {}
        """The cause for each file that cannot be read."""
        self._answers: dict[str, Any] = {}
        self._damaged = set(self._stored["damaged"])

    def probe(self, paths: Collection[str], workers: Workers) -> None:
        """Fill `probes` and `failures`."""
        stored, new = self._stored.pop("probes"), []
        for path in paths:
            if path in stored and (known := Probe(*stored[path]))[:2] == size_and_time(path):
                self.probes[path] = known
            else:
                new.append(path)
        jobs = [new[first : first + _FILES_PER_JOB] for first in range(0, len(new), _FILES_PER_JOB)]
        probe_all = partial(_probe_all, self._zone, self.channel, self._damaged)
        with progress_bar("listing", len(new)) as bar:
            for job, results in (workers if len(jobs) > 1 else Workers(1)).completed(probe_all, jobs):
                for path, result in zip(job, results, strict=True):
                    if isinstance(result, Probe):
                        self.probes[path] = result
                    else:
                        self.failures[path] = result
                bar.update(len(job))
        self._damaged &= self.failures.keys()

    def mark_damaged(self, path: str, cause: str) -> None:
        """For a file that opens but cannot be read through. The next run tries all of it before counting on it."""
        del self.probes[path]
        self.failures[path] = cause
        self._damaged.add(path)

    def remembered(self, question: Callable[..., Any], paths: Sequence[str], *details: object) -> Any:
        """`question(*paths, *details, channel)`, which is asked again only when one of the files changes."""
        key = fingerprint(question.__name__, [(path, *self.probes[path][:2]) for path in paths], details)
        if key in self._stored["answers"]:
            self._answers[key] = self._stored["answers"][key]
        if key not in self._answers:
            try:
                self._answers[key] = question(*paths, *details, self.channel)
            except UatrError:  # analysing the file will say why
                return None
        return self._answers[key]

    def save(self) -> None:
        if self.path:
            content = {"probes": self.probes, "answers": self._answers, "damaged": sorted(self._damaged)}
            with replacing(self.path, durable=False) as scratch:
                scratch.write_bytes(zlib.compress(json.dumps(content, sort_keys=True).encode(), 1))


def _probe_all(zone: tzinfo, channel: int, damaged: set[str], paths: list[str]) -> list[Probe | str]:
    """Each file's probe, or the cause of its failure."""
    results: list[Probe | str] = []
    for path in paths:
        try:
            if path in damaged:
                with AudioFile(Path(path), channel=channel) as audio:
                    deque(audio.blocks(), maxlen=0)
            results.append(_probe(path, zone, channel))
        except UatrError as error:
            results.append(error.cause)
    return results


def _probe(path: str, zone: tzinfo, channel: int) -> Probe:
    size, changed_ns = size_and_time(path)
    with AudioFile(Path(path), channel=channel) as audio:
        samples, opening = round(audio.seconds * audio.rate_hz), opening_of(audio)
        times = [(time.start_s, time.unix_s) for time in inner_times(Path(path), zone)]
        checksum = zlib.crc32(opening) if opening else None
        return Probe(size, changed_ns, audio.rate_hz, samples, checksum, times, audio.problem or "")

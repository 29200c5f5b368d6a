"""Classifying every stream of an archive into the cache."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.workers import Workers, batches
from uatr.frontend.settings import FrontEnd
from uatr.runtime.classifier import Classifier
from uatr.survey.archive import Archive, Station
from uatr.survey.cache import Cache, is_whole
from uatr.survey.chunks import Chunk, chunks_of
from uatr.survey.plan import Plan
from uatr.survey.probes import Index, Probe
from uatr.survey.streams import Stream

log = logging.getLogger(__name__)
_Jobs = dict[Stream, list[tuple[Chunk, Path]]]
"""Each stream's chunks, with their entries in the cache."""


@dataclass
class Classified:
    stations: list[Station] = field(default_factory=list)
    jobs: _Jobs = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    """Why each of the other files is left out."""
    warnings: list[str] = field(default_factory=list)

    def files_of(self, station: Station) -> list[str]:
        return sorted(
            {stretch.path for stream in station.streams if stream in self.jobs for stretch in stream.stretches}
        )


def classify_archive(plan: Plan, classifier: Classifier, cache: Cache, hop_frames: int, workers: Workers) -> Classified:
    done = Classified()
    for group in plan.groups:
        index = group.index
        index.probe(group.names, workers)
        too_slow = _too_slow(index.probes, classifier)
        while True:  # again without any file that turns out to be unreadable
            archive = group.arrange(left_out=too_slow)
            jobs = _jobs(archive, cache, index, hop_frames)
            if not (failures := _classify(jobs, cache, workers)):
                break
            for path, cause in failures.items():
                index.mark_damaged(path, cause)
        done.stations += archive.stations
        done.jobs |= jobs
        done.causes |= index.failures | too_slow | archive.copies | _too_short(archive, classifier.card.front_end)
        done.warnings += archive.warnings
    done.stations.sort(key=lambda station: station.name)
    done.warnings += plan.warnings(done.stations)
    return done


def _too_slow(probes: Mapping[str, Probe], classifier: Classifier) -> dict[str, str]:
    """The model's own refusal of each file whose rate is too low for it."""
    causes = {}
    for path, probe in probes.items():
        if probe.rate_hz < classifier.card.min_sample_rate_hz:
            try:
                classifier.stream(probe.rate_hz, source=path)
            except UatrError as error:
                causes[path] = error.cause
    return causes


def _holds_a_window(stream: Stream, settings: FrontEnd) -> bool:
    return settings.frames_in(round(stream.seconds * settings.sample_rate_hz)) >= settings.window_frames


def _too_short(archive: Archive, settings: FrontEnd) -> dict[str, str]:
    return {
        stretch.path: f"{stretch.path} {settings.less_than_a_window(stream.seconds)}."
        for station in archive.stations
        for stream in station.streams
        if not _holds_a_window(stream, settings)
        for stretch in stream.stretches
    }


def _jobs(archive: Archive, cache: Cache, index: Index, hop_frames: int) -> _Jobs:
    settings = cache.model.card.front_end
    return {
        stream: [
            (chunk, cache.entry(chunk, index.probes))
            for chunk in chunks_of(stream, settings, hop_frames, index.channel)
        ]
        for station in archive.stations
        for stream in station.streams
        if _holds_a_window(stream, settings)
    }


def _classify(jobs: _Jobs, cache: Cache, workers: Workers) -> dict[str, str]:
    """Fill the cache. Returns the cause for each file that turns out to be unreadable."""
    every_job = [job for own in jobs.values() for job in own]
    missing = {(chunk, entry): _bytes_in(chunk) for chunk, entry in every_job if not is_whole(entry)}
    if len(missing) < len(every_job):
        log.info("%d of %d parts of the audio are already done.", len(every_job) - len(missing), len(every_job))
    failures: dict[str, str] = {}
    with progress_bar("analysing", sum(missing.values()), unit="B", unit_scale=True) as bar:
        for batch, failed in workers.completed(cache.fill, list(batches(missing))):
            failures |= failed
            bar.update(sum(missing[job] for job in batch))
    return failures


def _bytes_in(chunk: Chunk) -> int:
    """As 16-bit samples."""
    return round(2 * chunk.rate_hz * sum(span.length_s() for span in chunk.spans))

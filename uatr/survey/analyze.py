"""Classifying every stream of an archive, and writing its tables, label files and pictures."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from uatr.base.errors import UatrError, log_skipped
from uatr.base.ownership import writing
from uatr.base.progress import progress_bar
from uatr.base.storage import replacing, write_text
from uatr.base.workers import Workers, batches
from uatr.frontend.settings import FrontEnd
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelCard
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.window_result import WindowResult
from uatr.survey.archive import Archive, Station
from uatr.survey.cache import CACHE, Cache, is_whole, read_entry
from uatr.survey.chunks import Chunk, chunks_of, windows_in
from uatr.survey.files import find_files
from uatr.survey.label_files import LabelFiles, Selection, stems_of
from uatr.survey.outputs import ANALYSIS_OUTPUTS, PICTURE
from uatr.survey.plan import Plan
from uatr.survey.probes import Index, Probe
from uatr.survey.stations import StationTable
from uatr.survey.streams import Stream
from uatr.survey.tables import open_tables
from uatr.survey.timeline import tabulate

log = logging.getLogger(__name__)
_Jobs = dict[Stream, list[tuple[Chunk, Path]]]
"""Each stream's chunks, with their entries in the cache."""


@dataclass(frozen=True)
class Options:
    hop_s: float | None = None
    stations: StationTable = field(default_factory=StationTable)
    pictures: bool = False
    time_format: str | None = None
    passages: PassageSettings = field(default_factory=PassageSettings)


@dataclass
class _Classified:
    stations: list[Station] = field(default_factory=list)
    jobs: _Jobs = field(default_factory=dict)
    causes: dict[str, str] = field(default_factory=dict)
    """Why each of the other files is left out."""
    warnings: list[str] = field(default_factory=list)

    def files_of(self, station: Station) -> list[str]:
        return sorted(
            {stretch.path for stream in station.streams if stream in self.jobs for stretch in stream.stretches}
        )


def analyze(paths: list[Path], classifier: Classifier, output: Path, options: Options, workers: Workers) -> str:
    """Write the tables into `output`, and return a line that sums them up."""
    card, hop_frames = classifier.card, classifier.hop_frames(options.hop_s)
    skipped: list[str] = []
    names = find_files(paths, skipped.append)
    stems = stems_of(names)
    pictures = {path: f"pictures/{stem}.png" for path, stem in stems.items()} if options.pictures else {}
    cache = Cache(output.resolve() / CACHE, classifier.file, hop_frames / card.front_end.frame_rate_hz)
    plan = Plan(names, options.stations, options.time_format, cache.folder)
    with writing(output, "`uatr analyze`", ANALYSIS_OUTPUTS | dict.fromkeys(pictures.values(), PICTURE)) as written:
        done = _classify_all(plan, classifier, cache, hop_frames, workers)
        analysed = {path for station in done.stations for path in done.files_of(station)}
        skipped += [done.causes[path] for path in names if path not in analysed]
        log_skipped(skipped, output / "skipped.txt")
        write_text(output / "skipped.txt", "".join(f"{cause}\n" for cause in skipped))
        if not analysed:
            raise UatrError("No file could be analysed.", "Mend the files named above, or use a model made for them.")
        for warning in done.warnings:
            log.warning("%s", warning)

        label_files, to_draw = LabelFiles(written, card.front_end), {}
        steps = len(analysed) + sum(map(len, done.jobs.values()))
        with open_tables(output, card.labels) as tables, progress_bar("tables", steps) as bar:

            def windows_of(stream: Stream) -> Iterator[WindowResult]:
                for chunk, entry in done.jobs.get(stream, []):
                    yield from windows_in(read_entry(entry), card.labels, chunk.offset_s)
                    bar.update()

            for station in done.stations:
                settings = plan.settings_of(station)
                with tables.station(station.name, settings.zone, "dBFS") as rows:
                    selections = tabulate(station, windows_of, card, cache.hop_s, options.passages, rows)
                for path in done.files_of(station):
                    label_files.write(path, stems[path], settings.channel, selections.get(path, []))
                    bar.update()
                    if options.pictures:
                        to_draw[path] = output / pictures[path], selections.get(path, [])
        label_files.finish()
        if edited := label_files.edited:
            log.warning("%d label files that you have edited are kept, such as %s.", len(edited), edited[0])
        if to_draw:
            _draw(to_draw, names, card, options.stations.defaults.channel, workers)
        indexes = [group.index.path for group in plan.groups if group.index.path]
        cache.prune([*indexes, *(entry for own in done.jobs.values() for _, entry in own)])
    return f"{len(analysed)} files analysed, {len(skipped)} skipped: {tables}"


def _classify_all(plan: Plan, classifier: Classifier, cache: Cache, hop_frames: int, workers: Workers) -> _Classified:
    done = _Classified()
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


def _draw(
    to_draw: Mapping[str, tuple[Path, list[Selection]]],
    names: Mapping[str, str],
    card: ModelCard,
    channel: int,
    workers: Workers,
) -> None:
    from uatr.survey.pictures import Picture, draw

    pictures = [Picture(path, names[audio], audio, selections) for audio, (path, selections) in to_draw.items()]
    finished = workers.completed(partial(draw, card, channel), pictures)
    for picture, png in progress_bar("pictures", len(pictures), finished):
        with replacing(picture.path) as scratch:
            scratch.write_bytes(png)

"""An archive's stations, and when the built-in model hears a vessel at each."""

import logging
from collections.abc import Iterator
from pathlib import Path

from uatr.ais.periods import Period, merged
from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import NO_SIGNAL
from uatr.base.workers import Workers
from uatr.datasets.checks import some
from uatr.datasets.labelling.site import DatedAudio, Site
from uatr.runtime.classifier import Classifier
from uatr.runtime.events import EventTracker
from uatr.runtime.model_file import BUILT_IN, ModelFile
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.window_result import WindowResult
from uatr.survey.archive import Station
from uatr.survey.cache import CACHE, Cache, has_entries, read_entry
from uatr.survey.chunks import windows_in
from uatr.survey.classify import Classified, classify_archive
from uatr.survey.files import find_files
from uatr.survey.inventory import duty_cycle_of
from uatr.survey.plan import Plan
from uatr.survey.stations import StationTable
from uatr.survey.timeline import Timeline

log = logging.getLogger(__name__)

# A vessel is faintly there before its passage begins, and after it ends.
_FAINT_S = 60.0


class Archive:
    """Nothing is classified until `sites` is called, so that a fault in the AIS log is known before hours of work."""

    def __init__(self, paths: list[Path], stations: StationTable, time_format: str | None, manifest: Path) -> None:
        self._skipped: list[str] = []
        self._names = find_files(paths, self._skipped.append)
        self._classifier = Classifier(ModelFile.read(BUILT_IN))
        self._hop_frames = self._classifier.hop_frames(None)
        # Beside the tables of `uatr analyze`, its work is used and is left for it to tidy.
        folder = manifest.parent.resolve()
        self._shares_cache = has_entries(folder / CACHE)
        self._cache = Cache(
            folder / (CACHE if self._shares_cache else f".{manifest.name}{CACHE}"),
            self._classifier.file,
            self._hop_frames / self._classifier.card.front_end.frame_rate_hz,
        )
        self._plan = Plan(self._names, stations, time_format, self._cache.folder)

    def sites(self, workers: Workers) -> list[Site]:
        done = classify_archive(self._plan, self._classifier, self._cache, self._hop_frames, workers)
        if not self._shares_cache:
            indexes = [group.index.path for group in self._plan.groups if group.index.path]
            self._cache.prune([*indexes, *(entry for own in done.jobs.values() for _, entry in own)])
        if skipped := [*self._skipped, *done.causes.values()]:
            log.warning("Files that are skipped: %d. The first: %s", len(skipped), skipped[0])
        for warning in done.warnings:
            log.warning("%s", warning)

        usable = [station for station in done.stations if done.files_of(station)]
        dated = [station for station in usable if station.streams[0].stretches[0].unix_s is not None]
        if not usable:
            raise UatrError("No file could be read.", "Mend the files named above.")
        if not dated:
            raise UatrError(
                "No recording has a time, so none can be paired with AIS.",
                "Say how the names give their times with --time-format, such as %d%m%Y-%H%M%S.",
            )
        positions = {station.name: self._plan.settings_of(station).position for station in dated}
        unplaced = [name for name, position in positions.items() if position is None]
        if len(unplaced) == len(dated):
            raise UatrError(
                f"No position is known for {some(unplaced)}.", "Give --position, or mend the stations table."
            )
        if unplaced:
            log.warning("Stations that have no position, and get no labels: %s.", some(unplaced))
        return [self._site(station, position, done) for station in dated if (position := positions[station.name])]

    def _site(self, station: Station, position: tuple[float, float], done: Classified) -> Site:
        own = self._plan.settings_of(station)
        site = Site(station.name, position, own.zone, list(_audio(station, own.channel, done)))
        timeline, cycle = Timeline(station.streams), duty_cycle_of(station)
        settings = PassageSettings()
        pause_s = cycle.every_s - cycle.on_s if cycle else 0
        tracker = EventTracker(self._classifier.card, self._cache.hop_s, settings, pause_s=pause_s)

        def period(start_s: float, end_s: float) -> Period:
            unix_s = timeline.unix_time(start_s)
            assert unix_s is not None
            return Period(unix_s, unix_s + end_s - start_s)

        events = []
        for window, stream_s in self._windows(station, timeline, done):
            events += tracker.push(window, offset_s=stream_s)
            if window.label == NO_SIGNAL:
                site.no_signal.append(period(stream_s + window.start_s, stream_s + window.end_s))
            elif window.presence >= settings.min_presence:
                site.vessel_heard.append(period(stream_s + window.start_s, stream_s + window.end_s))
        for passage in (event.passage for event in [*events, *tracker.finish()] if event.state == "close"):
            site.vessel_heard.append(period(passage.start_s, passage.end_s).widened(_FAINT_S))
            site.peaks_unix_s.append(period(passage.peak_s, passage.peak_s).start_s)
        site.vessel_heard, site.no_signal = merged(site.vessel_heard), merged(site.no_signal)
        return site

    def _windows(self, station: Station, timeline: Timeline, done: Classified) -> Iterator[tuple[WindowResult, float]]:
        """Each window, with the start of its stream on the timeline."""
        for stream, stream_s in zip(station.streams, timeline.offsets_s, strict=True):
            for chunk, entry in done.jobs.get(stream, []):
                for window in windows_in(read_entry(entry), self._classifier.card.labels, chunk.offset_s):
                    yield window, stream_s


def _audio(station: Station, channel: int, done: Classified) -> Iterator[DatedAudio]:
    for stream in filter(done.jobs.__contains__, station.streams):
        for stretch in stream.stretches:
            if stretch.unix_s is not None:
                span = Span(stretch.path, stretch.start_s, stretch.end / stretch.rate_hz, channel)
                yield DatedAudio(span, Period(stretch.unix_s, stretch.unix_s + stretch.seconds))

"""Classifying every file of an archive, and following passages from one file into the next."""

import dataclasses
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uatr.audio.files import size_and_time
from uatr.base.errors import UatrError, log_skipped
from uatr.base.labels import NO_SIGNAL
from uatr.base.ownership import writing
from uatr.base.progress import progress_bar
from uatr.base.storage import replacing, write_text
from uatr.base.workers import Workers, batches
from uatr.runtime.classifier import Classifier
from uatr.runtime.events import LONGEST_SILENCE_S, Event, EventTracker
from uatr.runtime.lines import ToUnixTime, event_line, window_line
from uatr.survey.cache import CACHE, Cache
from uatr.survey.files import ArchiveFile, find_files
from uatr.survey.label_files import LabelFiles, Selection, stems_of
from uatr.survey.outputs import ANALYSIS_OUTPUTS, PICTURE
from uatr.survey.tables import Tables, open_tables

log = logging.getLogger(__name__)
# Names give whole seconds, so a file may seem to start a little before the last one ended.
_OVERLAP_S = 2.0


@dataclass(frozen=True)
class Options:
    hop_s: float | None = None
    channel: int = 1
    zone: tzinfo = UTC
    pictures: bool = False


class _PlacedFile(NamedTuple):
    """A file, and its span in a sequence of consecutive files."""

    file: ArchiveFile
    entry: Path
    start_s: float
    end_s: float

    @property
    def unix_time(self) -> ToUnixTime:
        start = self.file.start_unix_s
        return lambda seconds: None if start is None else start + seconds

    def part_of(self, event: Event) -> Selection:
        """What this file holds of a passage, in the file's own seconds."""
        start_s, end_s = max(event.start_s, self.start_s), min(event.end_s, self.end_s)
        return Selection(start_s - self.start_s, end_s - self.start_s, event.label, event.confidence)


def analyze(paths: list[Path], classifier: Classifier, output: Path, options: Options, workers: Workers) -> str:
    """Write the tables into `output`, and return a line that sums them up."""
    card = classifier.card
    hop_s = classifier.hop_frames(options.hop_s) / card.front_end.frame_rate_hz
    unreadable: list[str] = []
    files = find_files(paths, options.zone, unreadable.append)
    stems, drawn = stems_of(files), []
    pictures = {path: f"pictures/{stem}.png" for path, stem in stems.items()} if options.pictures else {}
    cache = Cache(output.resolve() / CACHE, classifier.file, hop_s, options.channel, options.pictures)
    with writing(output, "`uatr analyze`", ANALYSIS_OUTPUTS | dict.fromkeys(pictures.values(), PICTURE)) as written:
        entries = {file.path: cache.entry(file.path) for file in files}
        failures = _classify(cache, entries, workers)
        skipped = unreadable + [failures[file.path] for file in files if file.path in failures]
        log_skipped(skipped, output / "skipped.txt")
        write_text(output / "skipped.txt", "".join(f"{cause}\n" for cause in skipped))
        if len(failures) == len(files):
            raise UatrError("No file could be analysed.", "Mend the files named above, or use a model made for them.")

        label_files = LabelFiles(written, card.front_end, options.channel)
        steps = 2 * (len(files) - len(failures))  # each file's rows, and then its label files
        with open_tables(output, card.labels, options.zone) as tables, progress_bar("tables", steps) as bar:
            for sequence in _sequences([file for file in files if file.path not in failures], entries):
                selections_by_file = _tabulate(sequence, cache, hop_s, tables, bar.update)
                for placed, selections in zip(sequence, selections_by_file, strict=True):
                    label_files.write(placed.file.path, stems[placed.file.path], selections)
                    bar.update()
                    if options.pictures:
                        drawn.append((output / pictures[placed.file.path], placed.file.name, placed.entry, selections))
        label_files.finish()
        if label_files.edited:
            log.warning(
                "%d label files that you have edited are kept, such as %s.",
                len(label_files.edited),
                label_files.edited[0],
            )
        if drawn:
            from uatr.survey.pictures import Picture, draw

            finished = workers.completed(partial(draw, card), [Picture(*one) for one in drawn])
            for picture, png in progress_bar("pictures", len(drawn), finished):
                with replacing(picture.path) as scratch:
                    scratch.write_bytes(png)
        cache.prune(entries.values())
    return f"{len(files) - len(failures)} files analysed, {len(skipped)} skipped: {tables}"


def _classify(cache: Cache, entries: dict[str, Path], workers: Workers) -> dict[str, str]:
    missing = {job: size_and_time(job[0])[0] for job in entries.items() if not cache.is_whole(job[1])}
    if len(missing) < len(entries):
        log.info("%d of %d files are already done.", len(entries) - len(missing), len(entries))
    failures: dict[str, str] = {}
    with progress_bar("analysing", sum(missing.values()), unit="B", unit_scale=True) as bar:
        for jobs, failed in workers.completed(cache.fill, list(batches(missing))):
            failures |= failed
            bar.update(sum(missing[job] for job in jobs))
    return failures


def _sequences(files: list[ArchiveFile], entries: dict[str, Path]) -> Iterator[list[_PlacedFile]]:
    """Group the files that follow on from each other closely enough for a passage to span them."""
    sequence: list[_PlacedFile] = []
    for file in files:
        start_s = 0.0
        if sequence:
            first = sequence[0].file
            start_s = (file.start_unix_s or 0) - (first.start_unix_s or 0)
            gap_s = start_s - sequence[-1].end_s
            if file.series != first.series or not -_OVERLAP_S <= gap_s <= LONGEST_SILENCE_S:
                yield sequence
                sequence, start_s = [], 0.0
        entry = entries[file.path]
        sequence.append(_PlacedFile(file, entry, start_s, start_s + Cache.seconds(entry)))
    yield sequence


def _tabulate(
    sequence: list[_PlacedFile], cache: Cache, hop_s: float, tables: Tables, file_done: Callable[[], object]
) -> list[list[Selection]]:
    """Write a sequence's windows and events. Returns each file's own part of them, with its dead stretches."""
    tracker, events = EventTracker(cache.model.card, hop_s), list[Event]()
    simulated = cache.model.card.simulated
    selections: list[list[Selection]] = [[] for _ in sequence]
    for placed, dead in zip(sequence, selections, strict=True):
        unix_time = placed.unix_time
        for window in cache.windows(placed.entry):
            tables.window(placed.file.path, window_line(window, unix_time, simulated=simulated))
            events += tracker.push(window, offset_s=placed.start_s)
            if window.label == NO_SIGNAL:
                start_s = dead.pop().start_s if dead and dead[-1].end_s >= window.start_s else window.start_s
                dead.append(Selection(start_s, window.end_s, NO_SIGNAL, 0))
        file_done()
    first = 0
    for event in [*events, *tracker.finish()]:
        if event.state == "open":
            continue
        while sequence[first].end_s <= event.start_s:
            first += 1
        last = first
        while last + 1 < len(sequence) and sequence[last + 1].start_s < event.end_s:
            last += 1
        for place in range(first, last + 1):
            selections[place].append(sequence[place].part_of(event))
        origin = sequence[first]
        own = dataclasses.replace(event, start_s=event.start_s - origin.start_s, end_s=event.end_s - origin.start_s)
        tables.event(origin.file.path, event_line(own, origin.unix_time, simulated=simulated), sequence[last].file.path)
    return [sorted(own) for own in selections]

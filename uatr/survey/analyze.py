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


class _Link(NamedTuple):
    """A file, placed in a chain of consecutive ones."""

    file: ArchiveFile
    entry: Path
    start_s: float
    end_s: float

    @property
    def unix_time(self) -> ToUnixTime:
        start = self.file.start_unix_s
        return lambda seconds: None if start is None else start + seconds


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
            for chain in _chains([file for file in files if file.path not in failures], entries):
                for link, selections in zip(chain, _tabulate(chain, cache, hop_s, tables, bar.update), strict=True):
                    label_files.write(link.file.path, stems[link.file.path], selections)
                    bar.update()
                    if options.pictures:
                        drawn.append((output / pictures[link.file.path], link.file.name, link.entry, selections))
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


def _chains(files: list[ArchiveFile], entries: dict[str, Path]) -> Iterator[list[_Link]]:
    chain: list[_Link] = []
    for file in files:
        start_s = (file.start_unix_s or 0) - (chain[0].file.start_unix_s or 0) if chain else 0
        if chain and not (
            file.series == chain[0].file.series and -_OVERLAP_S <= start_s - chain[-1].end_s <= LONGEST_SILENCE_S
        ):
            yield chain
            chain, start_s = [], 0
        chain.append(_Link(file, entries[file.path], start_s, start_s + Cache.seconds(entries[file.path])))
    yield chain


def _tabulate(
    chain: list[_Link], cache: Cache, hop_s: float, tables: Tables, file_done: Callable[[], object]
) -> list[list[Selection]]:
    """Write a chain's windows and events. Returns each file's own part of them, with its dead stretches."""
    tracker, events = EventTracker(cache.model.card, hop_s), list[Event]()
    marks = {"simulated": cache.model.card.simulated}
    selections: list[list[Selection]] = [[] for _ in chain]
    for link, dead in zip(chain, selections, strict=True):
        unix_time = link.unix_time
        for window in cache.windows(link.entry):
            tables.window(link.file.path, window_line(window, unix_time) | marks)
            events += tracker.push(window, offset_s=link.start_s)
            if window.label == NO_SIGNAL:
                start_s = dead.pop().start_s if dead and dead[-1].end_s >= window.start_s else window.start_s
                dead.append(Selection(start_s, window.end_s, NO_SIGNAL, 0))
        file_done()
    first = 0
    for event in [*events, *tracker.finish()]:
        if event.state == "open":
            continue
        while chain[first].end_s <= event.start_s:
            first += 1
        last = first
        while True:
            link = chain[last]
            start_s, end_s = max(event.start_s, link.start_s), min(event.end_s, link.end_s)
            selections[last].append(
                Selection(start_s - link.start_s, end_s - link.start_s, event.label, event.confidence)
            )
            if last + 1 == len(chain) or chain[last + 1].start_s >= event.end_s:
                break
            last += 1
        origin = chain[first]
        own = dataclasses.replace(event, start_s=event.start_s - origin.start_s, end_s=event.end_s - origin.start_s)
        tables.event(origin.file.path, event_line(own, origin.unix_time) | marks, chain[last].file.path)
    return [sorted(own) for own in selections]

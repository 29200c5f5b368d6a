"""A model's passages against those that a person has marked: found, missed and false alarms an hour."""

import bisect
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC
from functools import partial
from itertools import accumulate
from pathlib import PurePath
from typing import Any, NamedTuple

from uatr.audio.spans import Span, read_spans
from uatr.audio.times import date_files
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.workers import Workers, batches
from uatr.datasets.recordings import Recording
from uatr.features.extract import audio_bytes
from uatr.runtime.classifier import Classifier
from uatr.runtime.events import EventTracker
from uatr.runtime.model_file import ModelFile
from uatr.runtime.passage_settings import PassageSettings
from uatr.runtime.passage_track import Passage

# Names give whole seconds, so files that follow one another seem to be up to this far apart.
_NAME_SLACK_S = 2.0


class _Mark(NamedTuple):
    """A labelled stretch, in the seconds of its run of files."""

    start_s: float
    end_s: float
    is_vessel: bool


@dataclass
class PassageScore:
    marked: int = 0
    found: int = 0
    repeats: int = 0
    """Further passages within a marked one that was already found."""
    false_alarms: int = 0
    seconds: float = 0.0

    def figures(self) -> dict[str, Any]:
        return {
            "marked": self.marked,
            "found": self.found,
            "missed": self.marked - self.found,
            "repeats": self.repeats,
            "false_alarms": self.false_alarms,
            "hours": self.seconds / 3600,
            "false_alarms_per_hour": 3600 * self.false_alarms / self.seconds,
        }

    def __str__(self) -> str:
        return (
            f"Passages: {self.found} of {self.marked} found, {self.marked - self.found} missed, {self.repeats} counted "
            f"again, and {self.false_alarms} false alarms in {self.seconds / 3600:.2f} hours "
            f"({3600 * self.false_alarms / self.seconds:.2f} an hour)."
        )


def score_passages(
    model: ModelFile,
    recordings: list[Recording],
    vessel_labels: Collection[str],
    settings: PassageSettings,
    workers: Workers,
    *,
    unmarked_is_empty: bool,
) -> PassageScore:
    """Whole files are listened to. `unmarked_is_empty` says whether a passage in unlabelled time is a false alarm."""
    files = {Span(span.path, channel=span.channel) for item in recordings for span in item.spans}
    runs = list(_runs_of_files(files))
    places = {
        (file.path, file.channel): (run, start_s)
        for run in runs
        for file, start_s in zip(run, accumulate((file.length_s() for file in run), initial=0.0), strict=False)
    }
    marks: dict[tuple[Span, ...], list[_Mark]] = defaultdict(list)
    for item in recordings:
        first = item.spans[0]
        run, file_s = places[first.path, first.channel]
        start_s, length_s = file_s + first.start_s, sum(span.length_s() for span in item.spans)
        marks[run].append(_Mark(start_s, start_s + length_s, item.label in vessel_labels))

    score = PassageScore()
    jobs = list(batches({run: audio_bytes(run) for run in runs}))
    finished = workers.completed(partial(_find_passages, model, settings), jobs)
    for batch, found in progress_bar("passages", len(jobs), finished):
        for run, passages in zip(batch, found, strict=True):
            if passages is not None:
                _count(score, _joined(marks[run]), passages, unmarked_is_empty=unmarked_is_empty)
                parts_s = [file.length_s() for file in run] if unmarked_is_empty else _lengths_s(marks[run])
                score.seconds += sum(parts_s)
    return score


def _lengths_s(marks: list[_Mark]) -> list[float]:
    return [mark.end_s - mark.start_s for mark in marks]


def _runs_of_files(files: Collection[Span]) -> Iterator[tuple[Span, ...]]:
    """Files of one recorder that follow one another, by the times in their names."""
    times = date_files(sorted({file.path for file in files}), UTC)

    def recorder(file: Span) -> tuple[PurePath, str, int]:
        return PurePath(file.path).parent, times[file.path].recorder, file.channel

    run: list[Span] = []
    reached_s = math.nan
    for file in sorted(files, key=lambda file: (recorder(file), times[file.path].start_unix_s or 0, file.path)):
        start_s = times[file.path].start_unix_s or math.nan
        if run and not (recorder(file) == recorder(run[-1]) and abs(start_s - reached_s) <= _NAME_SLACK_S):
            yield tuple(run)
            run = []
        run.append(file)
        reached_s = start_s + file.length_s()
    yield tuple(run)


def _find_passages(
    model: ModelFile, settings: PassageSettings, runs: list[tuple[Span, ...]]
) -> list[list[Passage] | None]:
    """None for a run that cannot be read to its end."""
    classifier, found = Classifier(model), list[list[Passage] | None]()
    for run in runs:
        try:
            rate_hz, blocks = read_spans(run)
            tracker = EventTracker(model.card, model.card.front_end.window_s, settings)
            found.append(tracker.passages(classifier.stream(rate_hz).over(blocks)))
        except UatrError:
            found.append(None)
    return found


def _joined(marks: list[_Mark]) -> list[_Mark]:
    """In order. A vessel that is marked file by file, with no break, is one passage."""
    joined: list[_Mark] = []
    for mark in sorted(marks):
        if joined and joined[-1].is_vessel == mark.is_vessel and mark.start_s - joined[-1].end_s < 0.01:
            mark = mark._replace(start_s=joined.pop().start_s)
        joined.append(mark)
    return joined


def _count(score: PassageScore, marks: list[_Mark], passages: list[Passage], *, unmarked_is_empty: bool) -> None:
    """A passage finds one marked vessel at most, so two ships that are counted as one leave one missed."""
    found: set[_Mark] = set()
    for passage in passages:
        first = bisect.bisect_right(marks, passage.start_s, key=lambda mark: mark.end_s)
        touched = marks[first : bisect.bisect_left(marks, passage.end_s, key=lambda mark: mark.start_s)]
        vessels = [mark for mark in touched if mark.is_vessel]
        if unfound := [mark for mark in vessels if mark not in found]:
            found.add(min(unfound, key=lambda mark: max(mark.start_s - passage.peak_s, passage.peak_s - mark.end_s)))
        elif vessels:
            score.repeats += 1
        elif touched or unmarked_is_empty:
            score.false_alarms += 1
    score.marked += sum(mark.is_vessel for mark in marks)
    score.found += len(found)

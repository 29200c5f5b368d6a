"""Labelled stretches that touch or overlap: joining those that continue, and cutting out what two classes claim."""

import math
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC
from pathlib import Path

from uatr.audio.files import AudioFile
from uatr.audio.spans import Span
from uatr.audio.times import FileTime, date_files
from uatr.base.errors import UatrError
from uatr.base.labels import tidy
from uatr.datasets.recordings import Recording

END_SLACK_S = 0.05
"""Tables round their times, so a stretch that stops this near the end of its file has reached it."""
# Most names give a file's start to the second.
_NAME_SLACK_S = 1.0


def joined(recordings: list[Recording], next_file: Mapping[str, str] | None = None) -> list[Recording]:
    """One recording for each run of stretches that continue one another and are labelled alike.

    Files follow one another by the times in their names. For files without, `next_file` may say so.
    """
    next_file = next_file or {}
    runs: list[list[Recording]] = []
    latest: dict[object, list[Recording]] = {}
    times = date_files(sorted({item.spans[0].path for item in recordings}), UTC)

    def place_in_time(item: Recording) -> tuple[float, str, float]:
        span = item.spans[0]
        return times[span.path].start_unix_s or 0.0, span.path, span.start_s

    for item in sorted(dict.fromkeys(recordings), key=place_in_time):
        span = item.spans[0]
        recorder = times[span.path].recorder if times[span.path].start_unix_s else None
        alike = (tidy(item.label), item.vessel, item.group, item.subset, item.partition, span.channel, recorder)
        run = latest.get(alike)
        if run and _continues(run[-1].spans[0], span, times, next_file):
            run.append(item)
        else:
            latest[alike] = [item]
            runs.append(latest[alike])
    return [run[0]._replace(spans=_spans_of(run)) for run in runs]


def _spans_of(run: list[Recording]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for item in run:
        span = item.spans[0]
        if spans and spans[-1].path == span.path:
            span = span._replace(start_s=spans.pop().start_s)
        spans.append(span)
    return tuple(spans)


def _continues(before: Span, after: Span, times: Mapping[str, FileTime], next_file: Mapping[str, str]) -> bool:
    if before.path == after.path:
        return before.end_s == after.start_s
    before_start, after_start = times[before.path].start_unix_s, times[after.path].start_unix_s
    step_s = after_start - before_start if before_start and after_start else None
    if after.start_s or (step_s is None and next_file.get(before.path) != after.path):
        return False
    try:
        with AudioFile(Path(before.path)) as first, AudioFile(Path(after.path)) as second:
            reaches_end = before.end_s is None or before.end_s >= first.seconds - END_SLACK_S
            has_no_gap = step_s is None or (step_s > 0 and abs(step_s - first.seconds) < _NAME_SLACK_S)
            return reaches_end and has_no_gap and first.rate_hz == second.rate_hz
    except UatrError:  # the file is named when it is read for its samples
        return False


def uncontested(recordings: list[Recording]) -> tuple[list[Recording], list[str]]:
    """Recordings of one span each, less the time that two classes claim, and the names of the files that had any."""
    by_file: dict[str, list[Recording]] = defaultdict(list)
    for item in recordings:
        by_file[item.spans[0].path].append(item)
    kept: list[Recording] = []
    contested = []
    for items in by_file.values():
        by_label: dict[str, list[Span]] = defaultdict(list)
        for item in items:
            by_label[tidy(item.label)].append(item.spans[0])
        left = []
        for item in items:
            own = tidy(item.label)
            rivals = [span for label, spans in by_label.items() if label != own for span in spans]
            left += [item._replace(spans=(span,)) for span in without(item.spans[0], rivals)]
        if left != items:
            contested.append(items[0].name)
        kept += left
    return kept, contested


def without(span: Span, others: list[Span]) -> list[Span]:
    """The parts of `span` that none of `others` covers."""
    parts = []
    start_s, end_s = span.start_s, _end_s(span)
    overlapping = [other for other in others if other.start_s < end_s and _end_s(other) > start_s]
    for other in sorted(overlapping, key=lambda other: other.start_s):
        if other.start_s > start_s:
            parts.append(span._replace(start_s=start_s, end_s=other.start_s))
        start_s = max(start_s, _end_s(other))
    if start_s < end_s:
        parts.append(span._replace(start_s=start_s))
    return parts


def _end_s(span: Span) -> float:
    return math.inf if span.end_s is None else span.end_s

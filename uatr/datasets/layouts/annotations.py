"""Long recordings, labelled by Raven selection tables or Audacity label files."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.tables import MissingColumn
from uatr.datasets.checks import some
from uatr.datasets.joining import END_SLACK_S, joined, without
from uatr.datasets.layouts import audacity
from uatr.datasets.layouts.raven import RavenTables
from uatr.datasets.layouts.selections import Owners, Selection
from uatr.datasets.layouts.source import Source
from uatr.datasets.recordings import DataSet, Recording

LABEL_FILES = r".*(\.txt|\.selections\.(csv|tsv))"
_ByAudio = dict[str, dict[str, list[Selection]]]
"""By audio file, and then by the kind of label file."""


def find(source: Source) -> DataSet | None:
    return read(source, source.named(LABEL_FILES), {})


def selections_by_audio(source: Source, audio_of: Mapping[Path, str]) -> dict[str, list[Selection]]:
    owners = Owners(source, audio_of)
    by_audio = _read_files(audio_of, owners, RavenTables(source, owners))
    return {audio: _agreed(audio, kinds) for audio, kinds in by_audio.items()}


def _read_files(paths: Iterable[Path], owners: Owners, raven: RavenTables) -> _ByAudio:
    by_audio: _ByAudio = defaultdict(lambda: defaultdict(list))
    for path in paths:
        try:
            kind, rows = "Raven", raven.selections(raven.read(path))
        except MissingColumn:
            kind, rows = "Audacity", audacity.selections(owners, path)
        for audio, selection in rows:
            by_audio[audio][kind] += [selection] if selection else []
    return by_audio


def read(source: Source, paths: Iterable[Path], audio_of: Mapping[Path, str]) -> DataSet | None:
    """`audio_of` has the audio of those label files for which it is known."""
    owners = Owners(source, audio_of)
    raven = RavenTables(source, owners)
    by_audio = _read_files(paths, owners, raven)
    if not by_audio:
        return None

    layout = " and ".join(sorted({kind for kinds in by_audio.values() for kind in kinds})) + " labels"
    data = DataSet(layout, [], raven.warnings[:3])
    crossed = {*raven.next_file, *raven.next_file.values()}
    crossing, with_points = [], []
    for audio, kinds in sorted(by_audio.items()):
        selections = _on_channel(_agreed(audio, kinds), source.channel)
        has_points = any(one.start_s == one.end_s for one in selections)
        if has_points:
            with_points.append(source.relative(audio))
        found = _recordings(source, audio, selections, unlabelled="" if has_points else source.unlabelled)
        if audio in crossed:
            crossing += found
        else:
            data.recordings += found
    data.recordings += joined(_with_audio(crossing), raven.next_file)
    if with_points:
        data.warnings.append(
            f"A point label does not say how long its sound lasts, so only the labelled stretches of "
            f"{some(with_points)} are used. Drag each point out to a stretch."
        )
    if bare := [name for name in source.audio if f"{source.root}/{name}" not in by_audio]:
        data.warnings.append(f"{len(bare)} files have no labels and are left out, such as {bare[0]}.")
    return data


def _with_audio(recordings: list[Recording]) -> list[Recording]:
    """Leave out the empty stretch after a selection that runs to the end of its file."""
    return [item for item in recordings if item.spans[0].length_s() > END_SLACK_S]


def _agreed(audio: str, kinds: dict[str, list[Selection]]) -> list[Selection]:
    versions = {
        frozenset((round(one.start_s, 2), round(one.end_s, 2), one.label) for one in selections)
        for selections in kinds.values()
    }
    if len(versions) > 1:
        raise UatrError(
            f"The Raven and Audacity labels of {audio} differ.",
            "Point DATA at the kind that you corrected, or delete the other.",
        )
    return kinds["Raven"] if "Raven" in kinds else kinds["Audacity"]


def _on_channel(selections: list[Selection], channel: int) -> list[Selection]:
    """A later channel that the user asks for takes its own selections, or all of them if it has none."""
    if channel == 1:
        return selections
    own = [one for one in selections if one.channel == channel]
    return own or [one._replace(channel=channel) for one in selections]


def _recordings(source: Source, audio: str, selections: list[Selection], unlabelled: str) -> list[Recording]:
    recordings = []
    for channel in sorted({one.channel for one in selections}) or [source.channel]:
        own = [one for one in selections if one.channel == channel]
        elsewhere = [
            Span(audio, one.start_s, one.end_s)
            for one in selections
            if one.channel != channel and one.label != unlabelled
        ]
        for one in _stretches(own, unlabelled):
            span = Span(audio, one.start_s, None if math.isinf(one.end_s) else one.end_s, channel)
            # A ship that is marked on one channel is heard on the others too.
            parts = without(span, elsewhere) if one.label == unlabelled else [span]
            recordings += [Recording(source.relative(audio), (part,), one.label, vessel=one.vessel) for part in parts]
    return recordings


def _stretches(selections: list[Selection], unlabelled: str) -> list[Selection]:
    """Time with exactly one label, joined where it touches. Time that two labels cover is left out."""
    changes: dict[float, Counter[tuple[str, str]]] = defaultdict(Counter)
    for one in selections:
        changes[one.start_s][one.label, one.vessel] += 1
        changes[one.end_s][one.label, one.vessel] -= 1
    active: Counter[tuple[str, str]] = Counter()
    stretches: list[Selection] = []
    for start_s, end_s in pairwise(sorted({0.0, math.inf, *changes})):
        active += changes[start_s]
        if len(active) > 1:
            continue
        label, vessel = next(iter(active), (unlabelled, ""))
        if not label:
            continue
        last = stretches[-1] if stretches else None
        if last and (last.end_s, last.label, last.vessel) == (start_s, label, vessel):
            start_s = stretches.pop().start_s
        stretches.append(Selection(start_s, end_s, label, vessel))
    return stretches

"""The output of `uatr analyze`, or a buoy's log. Only what a person has checked is a label."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE, VESSEL
from uatr.base.ownership import Written
from uatr.datasets.joining import joined, without
from uatr.datasets.layouts import annotations
from uatr.datasets.layouts.source import Source, identity
from uatr.datasets.recordings import DataSet, Recording
from uatr.live.outputs.log.table import FILE_NAME
from uatr.survey.decisions import DECISIONS, Decision, Decisions
from uatr.survey.label_record import CHECKED, KINDS, LABEL_RECORD, WRITER, LabelRecord, listed_in
from uatr.survey.parts import Part, parts_of, recording_of, stem_of

LAYOUT = "checked passages"
_WHERE = " or ".join(f"{kind}/{CHECKED}/" for kind in KINDS)
# Two decisions about one passage may have edges that differ a little, and what lies between is no recording.
_SHORTEST_LEFT_S = 1.0


def find(source: Source) -> DataSet | None:
    """`source` may also be the raven/ or audacity/ folder, a copy of one, or a folder that holds any of these."""
    if not (folders := _result_folders(source)):
        return None
    paths = [path for path in source.named(annotations.LABEL_FILES) if path.name != "skipped.txt"]
    tables = dict.fromkeys(paths, "")
    for folder in folders:
        _sort_out(tables, folder)
    data = annotations.read(source, tables, {path: audio for path, audio in tables.items() if audio})
    data = data or DataSet(LAYOUT, [])
    data.layout = LAYOUT
    decisions = {folder: Decisions(folder).all() for folder in folders}
    guesses = len(paths) - len(tables)
    if not tables and not any(decisions.values()):
        in_files = f" Or correct its label files, and move those that are right into {_WHERE}." if guesses else ""
        raise UatrError(
            f"Nothing in {source.root} has been checked, and the model's guesses are not labels.",
            f"Check its passages with `uatr review {folders[0]}`.{in_files}",
        )
    if guesses:
        data.warnings.append(
            f"{guesses} label files are still the model's guesses, and are left out. "
            f"Move any that you have found right into {_WHERE}."
        )
    for folder, own in decisions.items():
        _add_decisions(data, own, folder)
    return data


def without_untyped(data: DataSet) -> None:
    """A vessel of no given type may be of any, so it is never a class beside the types of this or another set."""
    typed = [item for item in data.recordings if item.label != VESSEL]
    if count := len(data.recordings) - len(typed):
        cause = f"{count} recordings are confirmed only as {VESSEL}, which gives no type."
        if not typed:
            raise UatrError(cause, "Give them their types, or reject some passages to teach the background.")
        data.recordings = typed
        data.warnings.append(f"{cause} They are left out.")


def decisions_in(tables: Mapping[Path, str]) -> dict[str, list[Decision]]:
    """For the survey: by audio file, a decision for each row of these checked label files."""
    source = Source(root=Path(os.path.commonpath([path.parent for path in tables])))
    return {
        audio: [
            Decision("confirmed", one.label, parts_of([Span(audio, one.start_s, one.end_s)]), one.vessel)
            for one in selections
        ]
        for audio, selections in annotations.selections_by_audio(source, tables).items()
        if Path(audio).exists()
    }


def _result_folders(source: Source) -> list[Path]:
    """A run that was killed may have left label files and nothing but its journal to say whose they are."""
    marks = "|".join(map(re.escape, (SOURCES_TABLE, DECISIONS, FILE_NAME)))
    folders = {path.parent for path in source.named(rf"(.*/)?({marks})")}
    journalled = {source.root, source.root.parent if source.root.name in KINDS else source.root}
    journalled |= {path.parent for path in source.named(r"(.*/)?skipped\.txt")}
    folders |= {folder for folder in journalled if _is_analysis(folder)}
    return sorted({one.parent if one.name in KINDS and _is_analysis(one.parent) else one for one in folders})


def _is_analysis(folder: Path) -> bool:
    return (folder / LABEL_RECORD).exists() or bool(Written(folder, WRITER).digests("skipped.txt"))


def _sort_out(tables: dict[Path, str], folder: Path) -> None:
    """Remove the guesses in `folder` from `tables`, and give the others their audio where that is on record."""
    record = LabelRecord(Written(folder, WRITER))
    record.entries |= listed_in(folder)
    for path in [path for path in tables if path.is_relative_to(folder)]:
        name = path.relative_to(folder).as_posix()
        if record.is_guess(name, record.read(name) or ""):
            del tables[path]
        elif name in record.entries:
            tables[path] = record.entries[name].audio


def _add_decisions(data: DataSet, decisions: list[Decision], folder: Path) -> None:
    """A later decision takes its audio from earlier ones, and from the label files."""
    if not decisions:
        return
    by_stem = defaultdict(list)
    for entry in LabelRecord(Written(folder, WRITER)).entries.values():
        by_stem[stem_of(entry.audio)].append(entry.audio)
    taken: dict[str, list[Span]] = defaultdict(list)
    found: list[Recording] = []
    missing: list[str] = []
    for decision in reversed(decisions):
        group = f"passage {decision.id}" if decision.clips and decision.has_vessel and not decision.vessel else ""
        spans = [Span(str(folder / clip)) for clip in decision.clips]
        for part in decision.parts:
            if part.path:
                path = _place_of(part, by_stem[stem_of(part.path)])
                spans += [Span(path, part.start_s, part.end_s, part.channel)] if path else []
                missing += [] if path else [part.path]
        for span in spans:
            if not Path(span.path).exists():
                missing.append(span.path)
                continue
            item = Recording(Path(span.path).name, (span,), decision.label, identity(decision.vessel), group)
            found += _outside(item, taken)
            taken[span.path].append(span)
    data.recordings = [left for item in data.recordings for left in _outside(item, taken)] + joined(found)
    if missing:
        data.warnings.append(
            f"{len(set(missing))} checked files are gone or have changed, and are left out, such as {missing[0]}. "
            "If an archive has moved, run `uatr analyze` on its new place, with the same --output."
        )


def _place_of(part: Part, analysed: Iterable[str]) -> str | None:
    for path in (*analysed, part.path):
        try:
            if recording_of(path) == part.recording:
                return path
        except UatrError:  # it is not there, and the caller says so if it is nowhere
            continue
    return None


def _outside(item: Recording, taken: Mapping[str, list[Span]]) -> Iterator[Recording]:
    left = [part for span in item.spans for part in without(span, taken.get(span.path, []))]
    if left == list(item.spans):
        yield item
    else:
        yield from (item._replace(spans=(span,)) for span in left if span.length_s() >= _SHORTEST_LEFT_S)

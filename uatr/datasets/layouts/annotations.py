"""Long recordings, labelled by Raven selection tables or Audacity label files."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE, UNKNOWN, tidy
from uatr.base.tables import MissingColumn, Row, Table, read_table, read_text, split_lines
from uatr.datasets.layouts.manifest import OPTIONAL
from uatr.datasets.layouts.source import Source, identity
from uatr.datasets.recordings import DataSet, Recording

_TIMES = {"Begin Time (s)": (), "End Time (s)": ()}
_RAVEN = {
    "Annotation": ("label", "class", "vessel type", "type", "species", "tags", "tag"),
    "vessel": OPTIONAL["vessel"],
    "Begin Path": ("begin file",),
    "File Offset (s)": (),
}
_NUMBER = re.compile(r"\d+([.,]\d*)?([eE][+-]?\d+)?")


class _Selection(NamedTuple):
    start_s: float
    end_s: float
    label: str
    vessel: str = ""


def find(source: Source) -> DataSet | None:
    owners = _Owners(source)
    by_audio: dict[str, dict[str, list[_Selection]]] = defaultdict(lambda: defaultdict(list))
    for path in source.named(r".*(\.txt|\.selections\.(csv|tsv))"):
        try:
            kind, rows = "Raven", _raven(source, owners, read_table(path, _TIMES, _RAVEN))
        except MissingColumn:
            kind, rows = "Audacity", _audacity(owners, path)
        for audio, selection in rows:
            by_audio[audio][kind] += [selection] if selection else []
    if not by_audio:
        return None

    data = DataSet(" and ".join(sorted({kind for kinds in by_audio.values() for kind in kinds})) + " labels", [])
    for audio, kinds in sorted(by_audio.items()):
        if len({frozenset((round(a, 2), round(b, 2), label) for a, b, label, _ in one) for one in kinds.values()}) > 1:
            raise UatrError(
                f"The Raven and Audacity labels of {audio} differ.",
                "Point DATA at the kind that you corrected, or delete the other.",
            )
        for start_s, end_s, label, vessel in _stretches(kinds.get("Raven", kinds["Audacity"]), source.unlabelled):
            span = Span(audio, start_s, None if math.isinf(end_s) else end_s)
            data.recordings.append(Recording(source.relative(audio), (span,), label, vessel=vessel))
    if bare := [name for name in source.audio if f"{source.root}/{name}" not in by_audio]:
        data.warnings.append(f"{len(bare)} files have no labels and are left out, such as {bare[0]}.")
    return data


class _Owners:
    """Finds the audio that a label file is named after."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def of(self, labels: Path) -> str | None:
        if listed := self._listed.get(labels):
            return listed
        name = tidy(labels.name)
        for cut in reversed([match.start() for match in re.finditer(r"[._ -]", name)]):
            found = self._by_stem.get((name[:cut], str(labels.parent))) or self._by_stem.get((name[:cut], ""), [])
            if len(found) > 1:
                raise UatrError(f"{labels} could label {found[0]} or {found[1]}.", "Put it beside its audio.")
            if found:
                return found[0]
        return None

    def required(self, labels: Path) -> str:
        if audio := self.of(labels):
            return audio
        raise UatrError(f"No audio file goes with {labels}.", "Name it after its recording, and put it beside it.")

    @cached_property
    def _by_stem(self) -> dict[tuple[str, str], list[str]]:
        """By name and folder, and by name alone."""
        by_stem = defaultdict(list)
        for name in self._source.audio:
            path = f"{self._source.root}/{name}"
            folder, _, base = path.rpartition("/")
            for key in product((tidy(base.rpartition(".")[0]), tidy(base)), (folder, "")):
                by_stem[key].append(path)
        return by_stem

    @cached_property
    def _listed(self) -> dict[Path, str]:
        """Audacity's format has no place for a path, so `uatr analyze` lists them beside its label files."""
        return {
            path.parent / row["labels"]: self._source.locate(row.required("audio"), row)
            for path in self._source.named(rf"(.*/)?{re.escape(SOURCES_TABLE)}")
            for row in read_table(path, {"labels": (), "audio": ()})
        }


def _raven(source: Source, owners: _Owners, table: Table) -> Iterator[tuple[str, _Selection | None]]:
    if not table.lines:
        yield from [(audio, None) for audio in [owners.of(table.path)] if audio]
        return
    if "Annotation" not in table.places:
        raise UatrError(f"{table.path} has no Annotation column.", "Add one in Raven, and put the class in it.")
    several = len({row["Begin Path"] for row in table} - {""}) > 1
    for row in table:
        if several and not row["File Offset (s)"]:
            raise row.error("the table covers several files", "Add Raven's File Offset (s) measurement to it.")
        start_s, end_s = _interval(row, *_TIMES)
        # In a table of one file the offset repeats the begin time, and is stale if only that was edited.
        shift_s = 0.0
        if row["File Offset (s)"] and (several or owners.of(table.path) is None):
            shift_s = row.seconds("File Offset (s)") - start_s
        audio = source.locate(row["Begin Path"], row) if row["Begin Path"] else ""
        if not (several or Path(audio).is_file()):
            audio = owners.required(table.path)
        label = tidy(row["Annotation"]) or UNKNOWN
        yield audio, _Selection(start_s + shift_s, end_s + shift_s, label, identity(row["vessel"]))


def _audacity(owners: _Owners, path: Path) -> Iterator[tuple[str, _Selection | None]]:
    text = read_text(path)
    separator = next((mark for mark in "\t;," if mark in text), "\t")
    # A line that starts with a backslash holds the frequency range of the label above it.
    lines = [(number, cells) for number, cells in split_lines(path, text, separator) if cells[0] != "\\"]
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in cells[:2]) for _, cells in lines]
    if 2 not in numbers:  # a note of some kind, unless it is empty
        owner = owners.of(path)
        if owner and not lines:
            yield owner, None
        return
    audio = owners.required(path)
    # A title or headings may come first. A line with one good time is a damaged label, and is not passed over.
    first = next(place for place, count in enumerate(numbers) if count and len(lines[place][1]) > 1)
    for row in Table(path, {"start": 0, "end": 1, "label": 2}, lines[first:]):
        yield audio, _Selection(*_interval(row, "start", "end"), tidy(row["label"]) or UNKNOWN)


def _interval(row: Row, start: str, end: str) -> tuple[float, float]:
    start_s, end_s = row.seconds(start), row.seconds(end)
    if end_s < start_s:
        raise row.error("the selection ends before it begins", "Mend the times.")
    return start_s, end_s


def _stretches(selections: list[_Selection], unlabelled: str) -> list[_Selection]:
    """Time with exactly one label, joined where it touches. Time that two labels cover is left out."""
    changes: dict[float, Counter[tuple[str, str]]] = defaultdict(Counter)
    for start_s, end_s, label, vessel in selections:
        changes[start_s][label, vessel] += 1
        changes[end_s][label, vessel] -= 1
    active: Counter[tuple[str, str]] = Counter()
    stretches: list[_Selection] = []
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
        stretches.append(_Selection(start_s, end_s, label, vessel))
    return stretches

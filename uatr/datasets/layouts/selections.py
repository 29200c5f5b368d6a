"""What the readers of Raven and Audacity files share: a labelled stretch, and the audio that a file labels."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE, tidy
from uatr.base.tables import Row, read_table
from uatr.datasets.layouts.source import Source


class Selection(NamedTuple):
    start_s: float
    end_s: float
    label: str
    vessel: str = ""
    channel: int = 1


def interval(row: Row, start: str, end: str) -> tuple[float, float]:
    start_s, end_s = row.seconds(start), row.seconds(end)
    if end_s < start_s:
        raise row.error("the selection ends before it begins", "Mend the times.")
    return start_s, end_s


class Owners:
    """Finds the audio that a label file is named after."""

    def __init__(self, source: Source, known: Mapping[Path, str]) -> None:
        self._source, self.known = source, known

    def of(self, labels: Path) -> str | None:
        if (known := self.known.get(labels)) and Path(known).exists():
            return known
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

"""Audacity's label files."""

import re
from collections.abc import Iterator
from pathlib import Path

from uatr.base.labels import UNKNOWN, tidy
from uatr.base.tables import Table, read_text, split_lines
from uatr.datasets.layouts.selections import Owners, Selection, interval

_NUMBER = re.compile(r"\d+([.,]\d*)?([eE][+-]?\d+)?")


def selections(owners: Owners, path: Path) -> Iterator[tuple[str, Selection | None]]:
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
        yield audio, Selection(*interval(row, "start", "end"), tidy(row["label"]) or UNKNOWN)

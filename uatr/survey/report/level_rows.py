"""levels.csv, a batch at a time. A year at ten stations has five million rows, so NumPy parses them."""

import csv
import io
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from uatr.base.cells import from_text

_BATCH_CHARACTERS = 1 << 18
_BLANK = "nan"


class Minutes(NamedTuple):
    """Consecutive rows that share a station and a unit, and are all dated or all undated."""

    station: str
    unit: str
    times: list[str] | None
    seconds: np.ndarray
    levels_db: np.ndarray
    """[minute, place]: the broadband level, and then each band's. NaN where there is none."""
    bands_hz: list[float]


def minutes_in(path: Path) -> Iterator[Minutes]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        header = next(csv.reader(file))
        bands = [name for name in header if name.startswith("band_")]
        bands_hz = [float(name.removeprefix("band_").replace("_", ".")) for name in bands]
        places = [header.index(name) for name in ("station", "unit", "time", "seconds", "broadband_db", *bands)]
        texts = [(name, object) for name in ("station", "unit", "time")]
        row_type = np.dtype([*texts, ("seconds", float), ("levels_db", float, (1 + len(bands),))])
        for text in _batches(file):
            lines = io.StringIO(_with_blanks_filled(text), newline="")
            rows = np.loadtxt(lines, row_type, comments=None, delimiter=",", quotechar='"', usecols=places, ndmin=1)
            is_dated = (rows["time"] != _BLANK) & (rows["time"] != "undated")
            kinds, end = zip(rows["station"], rows["unit"], is_dated.tolist(), strict=True), 0
            for (station, unit, dated), alike in groupby(kinds):
                start, end = end, end + len(list(alike))
                own = rows[start:end]
                times = own["time"].tolist() if dated else None
                yield Minutes(from_text(station), unit, times, own["seconds"], own["levels_db"], bands_hz)


def _batches(file: TextIO) -> Iterator[str]:
    """Each ends with a row, although a quoted name may hold line breaks."""
    while text := file.read(_BATCH_CHARACTERS) + file.readline():
        while text.count('"') % 2 and (line := file.readline()):
            text += line
        if not text.isspace():
            yield text


def _with_blanks_filled(text: str) -> str:
    """NumPy refuses an empty cell. Every other piece between quotation marks is a name, which stays as it is."""
    pieces, filled = text.split('"'), f",{_BLANK},"
    pieces[::2] = [piece.replace(",,", filled).replace(",,", filled) for piece in pieces[::2]]
    return '"'.join(pieces)

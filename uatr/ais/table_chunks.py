"""The header of an AIS table, and its rows a few megabytes at a time."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TextIO

import numpy as np

from uatr.base.errors import UatrError

HEADINGS = {
    "mmsi": ("mmsi",),
    "time": ("basedatetime", "timestamp", "datetime", "time"),
    "latitude": ("lat", "latitude"),
    "longitude": ("lon", "longitude"),
    "speed": ("sog", "speed"),
    "status": ("status", "navigationalstatus"),
    "name": ("vesselname", "name", "shipname"),
    "type": ("vesseltype", "shiptype"),
    "length": ("length",),
    "mobile": ("typeofmobile",),
}
REQUIRED = ("mmsi", "time", "latitude", "longitude")
_TEXT = ("time", "status", "name", "type", "length", "mobile")
_CHUNK_CHARACTERS = 8 << 20


@dataclass(frozen=True)
class Header:
    separator: str
    places: dict[str, int]
    width: int

    @property
    def is_danish(self) -> bool:
        return "mobile" in self.places

    def fits(self, line: str) -> bool:
        """False for a row whose cells may have slipped into other columns, or that was cut short."""
        try:
            cells = next(csv.reader([line.removesuffix("\n") + "\n"], delimiter=self.separator, skipinitialspace=True))
        except csv.Error:
            return False
        if any("\n" in cell for cell in cells):  # a quotation mark that is never closed would swallow the next rows
            return False
        if len(cells) >= self.width:
            return not "".join(cells[self.width :]).strip()
        # Spreadsheets leave out the empty cells at the end of a row.
        return line.endswith("\n") and len(cells) > max(self.places[column] for column in REQUIRED) + 1


class Chunk(NamedTuple):
    rows: Any
    """A pandas frame with those of `HEADINGS` that the table has."""
    bad_lines: int


def find_header(line: str) -> Header | None:
    """None unless this line has a heading for the MMSI and one for the position."""
    for separator in ",;\t|":
        cells = next(csv.reader([line], delimiter=separator), [])
        headings = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
        places = {}
        for column, names in HEADINGS.items():
            if found := [name for name in names if name in headings]:
                places[column] = headings.index(found[0])
        if "mmsi" in places and ("latitude" in places or "longitude" in places):
            if missing := [column for column in REQUIRED if column not in places]:
                raise UatrError(
                    f"it has no {' or '.join(missing)} column.", "It needs MMSI, BaseDateTime, LAT and LON."
                )
            return Header(separator, places, len(cells))
    return None


def chunks(text: TextIO, header: Header) -> Iterator[Chunk]:
    """`text` stands just after the header."""
    try:
        import pandas as pd
    except ImportError:
        raise UatrError("reading AIS as CSV needs pandas.", "Install it: pip install pandas") from None
    columns = {place: column for column, place in header.places.items()}
    names = header.separator.join(columns.get(place, f"unused{place}") for place in range(header.width))
    while block := text.read(_CHUNK_CHARACTERS):
        good, bad_lines = _good_rows((block + text.readline(_CHUNK_CHARACTERS)).encode(), header)
        rows = pd.read_csv(
            io.BytesIO(f"{names}\n".encode() + good),
            sep=header.separator,
            usecols=list(header.places),
            index_col=False,
            dtype=dict.fromkeys(_TEXT, object),
            keep_default_na=False,  # a ship may be called NULL
            na_values={column: [""] for column in header.places if column not in _TEXT},
            skipinitialspace=True,
            low_memory=False,
        )
        yield Chunk(rows, bad_lines)


def _good_rows(data: bytes, header: Header) -> tuple[bytes, int]:
    """And the number of bad ones. pandas does not check the width of a row when it reads only some columns."""
    codes = np.frombuffer(data, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == ord("\n")) + 1)
    ends = np.append(starts[1:], len(data))
    is_odd = np.add.reduceat(codes == ord(header.separator), starts, dtype=np.uint16) != header.width - 1
    if b'"' in data:
        is_odd |= np.logical_or.reduceat(codes == ord('"'), starts)
    pieces = []
    bad_lines = kept_from = 0
    for start, end in zip(starts[is_odd].tolist(), ends[is_odd].tolist(), strict=True):
        line = data[start:end].decode()
        if not header.fits(line):
            bad_lines += bool(line.strip())
            pieces.append(data[kept_from:start])
            kept_from = end
    return b"".join([*pieces, data[kept_from:]]), bad_lines

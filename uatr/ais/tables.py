"""AIS as CSV, as MarineCadastre and the Danish Maritime Authority publish it, read in chunks."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from uatr.ais.nearby import Area
from uatr.ais.ship_types import type_code
from uatr.ais.table_times import times_s
from uatr.ais.traffic import MOORED_STATUSES, Ship, Traffic, add_ships, is_on_earth, is_vessel, thinned
from uatr.base.errors import UatrError

_CHUNK_ROWS = 50_000
_HEADINGS = {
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
_REQUIRED = ("mmsi", "time", "latitude", "longitude")
_TEXT = ("time", "status", "name", "type", "length", "mobile")
_MOORED_WORDS = ("moored", "at anchor", "aground")
_NOT_VESSELS = "base station|aton|airborne|transponder|beacon|overboard"


@dataclass(frozen=True)
class Header:
    separator: str
    places: dict[str, int]
    width: int
    is_day_first: bool
    """The Danish files' dates are day first, and they alone have a `Type of mobile`."""


def find_header(line: str) -> Header | None:
    """None unless this line has a heading for the MMSI and one for the position."""
    for separator in ",;\t|":
        cells = next(csv.reader([line], delimiter=separator), [])
        headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        places = {}
        for column, names in _HEADINGS.items():
            if found := [name for name in names if name in headings]:
                places[column] = headings.index(found[0])
        if "mmsi" in places and ("latitude" in places or "longitude" in places):
            return Header(separator, places, len(cells), is_day_first="mobile" in places)
    return None


def read_rows(text: TextIO, header: Header, area: Area) -> Iterator[Traffic]:
    """`text` stands just after the header."""
    if missing := [column for column in _REQUIRED if column not in header.places]:
        raise UatrError(f"it has no {' or '.join(missing)} column.", "It needs MMSI, BaseDateTime, LAT and LON.")
    try:
        import pandas as pd
    except ImportError:
        raise UatrError("reading AIS as CSV needs pandas.", "Install it: pip install pandas") from None
    columns = {place: column for column, place in header.places.items()}
    names = [columns.get(place, f"unused {place}") for place in range(header.width)]
    chunks = pd.read_csv(
        text,
        sep=header.separator,
        names=names,
        usecols=list(header.places),
        index_col=False,
        dtype=dict.fromkeys(_TEXT, object),
        keep_default_na=False,  # a ship may be called NULL
        na_values={column: [""] for column in header.places if column not in _TEXT},
        skipinitialspace=True,
        chunksize=_CHUNK_ROWS,
        low_memory=False,
    )
    ships: dict[int, Ship] = {}
    for chunk in chunks:
        yield _traffic(chunk, header, area, ships)
    yield Traffic(ships=ships)


def _traffic(chunk: Any, header: Header, area: Area, ships: dict[int, Ship]) -> Traffic:
    time_s = times_s(chunk["time"], is_day_first=header.is_day_first)
    mmsi, latitude, longitude = (_numbers(chunk[column]) for column in ("mmsi", "latitude", "longitude"))
    is_good = np.isfinite(time_s) & (mmsi >= 0) & (mmsi < 1 << 30) & np.isfinite(latitude) & np.isfinite(longitude)
    places = np.flatnonzero(is_good & is_on_earth(latitude, longitude) & is_vessel(mmsi))
    is_near, left_out_m = area.near(latitude[places], longitude[places])
    places = places[is_near]
    if "mobile" in chunk:
        places = places[~chunk["mobile"].iloc[places].str.contains(_NOT_VESSELS, case=False).to_numpy(bool)]
    near = chunk.iloc[places].assign(mmsi=mmsi[places].astype(np.int64))
    near = near.assign(**{column: "" for column in _HEADINGS if column not in near})
    add_ships(ships, _ships(near))
    return Traffic(
        time_s=time_s[places],
        mmsi=near["mmsi"].to_numpy(),
        latitude=latitude[places],
        longitude=longitude[places],
        speed_kn=_speeds_kn(near["speed"]),
        moored=_moored(near["status"]),
        heard_s=thinned(time_s[is_good]),
        bad_lines=int(np.count_nonzero(~is_good)),
        nearest_left_out_m=left_out_m,
    )


def _numbers(column: Any) -> NDArray[np.float64]:
    """NaN for what is not a number. None of ours reaches a thousand with a fraction, so a comma is a decimal mark."""
    import pandas as pd

    if column.dtype.kind not in "fiu":
        column = pd.to_numeric(column.astype(str).str.replace(",", ".").str.replace("−", "-"), errors="coerce")
    return column.to_numpy(float)


def _speeds_kn(column: Any) -> NDArray[np.float64]:
    speed_kn = _numbers(column)
    return np.where((speed_kn >= 0) & (speed_kn < 102.25), speed_kn, np.nan)  # 102.3 is "not available"


def _moored(column: Any) -> NDArray[np.bool_]:
    places, written = column.factorize()
    is_moored = np.isin(_numbers(written), MOORED_STATUSES) | written.str.strip().str.lower().isin(_MOORED_WORDS)
    return is_moored[places]


def _ships(near: Any) -> Iterator[Ship]:
    distinct = near[["mmsi", "name", "type", "length"]].drop_duplicates(keep="last")
    lengths_m = _numbers(distinct["length"])
    for mmsi, name, written, length_m in zip(
        distinct["mmsi"], distinct["name"], distinct["type"], lengths_m, strict=True
    ):
        yield Ship(int(mmsi), name.strip()[:64], type_code(written), float(length_m) if length_m > 0 else None)

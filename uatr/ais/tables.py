"""AIS as CSV, as MarineCadastre and the Danish Maritime Authority publish it."""

from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from uatr.ais.nearby import Area
from uatr.ais.ship_types import type_code
from uatr.ais.table_chunks import HEADINGS, REQUIRED, Chunk, Header, chunks
from uatr.ais.table_times import times_s
from uatr.ais.traffic import MOORED_STATUSES, Ship, Traffic, add_ships, is_on_earth, is_vessel, ship_name, thinned
from uatr.base.errors import UatrError

_MOORED_WORDS = ("moored", "at anchor", "aground")
_NOT_VESSELS = "base station|aton|airborne|transponder|beacon|overboard"


def read_rows(text: TextIO, header: Header, area: Area) -> Iterator[Traffic]:
    """`text` stands just after the header."""
    ships: dict[int, Ship] = {}
    has_good_row = False
    first_row = None
    for chunk in chunks(text, header):
        traffic = _traffic(chunk, header, area, ships)
        has_good_row |= len(traffic.heard_s) > 0
        if first_row is None and len(chunk.rows):
            first_row = chunk.rows.iloc[0]
        yield traffic
    if first_row is not None and not has_good_row:
        cells = ", ".join(f"{column} {str(first_row[column])[:40]!r}" for column in REQUIRED)
        raise UatrError(
            f"no row can be read. The first has {cells}.",
            "Write plain numbers, such as 227000001 and -4.25, and times such as 2023-01-11T09:30:00.",
        )
    yield Traffic(ships=ships)


def _traffic(chunk: Chunk, header: Header, area: Area, ships: dict[int, Ship]) -> Traffic:
    rows = chunk.rows
    time_s = times_s(rows["time"], is_day_first=header.is_danish)
    mmsi, latitude, longitude = (_numbers(rows[column]) for column in ("mmsi", "latitude", "longitude"))
    is_good = np.isfinite(time_s) & (mmsi >= 0) & (mmsi < 1 << 30) & np.isfinite(latitude) & np.isfinite(longitude)
    places = np.flatnonzero(is_good & is_on_earth(latitude, longitude) & is_vessel(mmsi))
    is_near, left_out_m = area.near(latitude[places], longitude[places])
    places = places[is_near]
    if "mobile" in rows:
        places = places[~rows["mobile"].iloc[places].str.contains(_NOT_VESSELS, case=False).to_numpy(bool)]
    near = rows.iloc[places].assign(mmsi=mmsi[places].astype(np.int64))
    near = near.assign(**{column: "" for column in HEADINGS if column not in near})
    add_ships(ships, _ships(near))
    return Traffic(
        time_s=time_s[places],
        mmsi=near["mmsi"].to_numpy(),
        latitude=latitude[places],
        longitude=longitude[places],
        speed_kn=_speeds_kn(near["speed"]),
        moored=_moored(near["status"]),
        heard_s=thinned(time_s[is_good]),
        bad_lines=chunk.bad_lines + int(np.count_nonzero(~is_good)),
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
    for (mmsi, name, written, _), length_m in zip(distinct.to_numpy(object), lengths_m.tolist(), strict=True):
        yield Ship(int(mmsi), ship_name(name), type_code(written), length_m if length_m > 0 else None)

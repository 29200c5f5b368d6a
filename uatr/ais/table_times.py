"""The time column of an AIS table."""

import math
import re
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uatr.ais.nmea import EARLIEST_S, LATEST_S, written_time_s
from uatr.base.errors import UatrError

_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)[ T](.*)")
_TO_THE_MINUTE = re.compile(r".*[ T]\d\d?:\d\d(Z| [AP]M)?")


def times_s(column: Any, *, is_day_first: bool) -> NDArray[np.float64]:
    """Seconds since 1970, or NaN, for a pandas column of text. A time with no offset is in UTC."""
    import pandas as pd

    # Many rows share each second, so each spelling is parsed once.
    places, written = pd.factorize(column.to_numpy(object))
    times = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
    seconds = np.array((times - pd.Timestamp(0, tz="UTC")).total_seconds(), float)
    lengths = np.fromiter(map(len, written), int, len(written))
    seconds[lengths < len("20230111T000000")] = np.nan  # pandas would take a bare date for midnight
    for place in np.flatnonzero(np.isnan(seconds)):
        try:
            seconds[place] = _time_s(written[place].strip(), is_day_first)
        except ValueError:
            continue
    if len(written) and all(_TO_THE_MINUTE.fullmatch(text) for text in written if text) and np.isfinite(seconds).any():
        raise UatrError(
            f"its times, such as {written[0]!r}, have no seconds, and a ship goes hundreds of metres in a minute.",
            "A spreadsheet drops them when it saves. Use the file as it was downloaded.",
        )
    seconds[(seconds < EARLIEST_S) | (seconds >= LATEST_S)] = np.nan
    return seconds[places]


def _time_s(text: str, is_day_first: bool) -> float:
    year_last = _YEAR_LAST.fullmatch(text)
    if not year_last:
        return written_time_s(text) or math.nan
    day, separator, month, year, clock = year_last.groups()
    is_american = clock.endswith("M") or int(month) > 12 or len(year) == 2
    if separator != "." and (is_american or not is_day_first):
        raise UatrError(
            f"its dates, such as {text!r}, could have the day or the month first.",
            "Use the file as it was downloaded, or write times as 2023-01-11T09:30:00.",
        )
    return datetime.fromisoformat(f"20{year[-2:]}-{month:0>2}-{day:0>2}T{clock}").replace(tzinfo=UTC).timestamp()

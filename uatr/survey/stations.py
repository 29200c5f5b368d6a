"""Each station's own settings, from the command's options and the table that `--stations` names."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from uatr.ais.geo import Position
from uatr.base.defaults import FULL_SCALE_RANGE_DB
from uatr.base.errors import UatrError
from uatr.base.labels import tidy
from uatr.base.zones import zone_named

if TYPE_CHECKING:
    from uatr.base.tables import Row

log = logging.getLogger(__name__)

_NAME = {"station": ("station name", "station id", "site", "name", "recorder")}
_SETTINGS = {
    "latitude": ("lat", "latitude deg", "lat deg", "decimal latitude"),
    "longitude": ("lon", "long", "lng", "longitude deg", "lon deg", "decimal longitude"),
    "full_scale_db": ("full scale", "full scale db re 1 upa", "full scale db re 1 µpa"),
    "zone": ("time zone", "tz"),
    "channel": (),
}
_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = re.compile(
    rf"(?P<sign>[-+]?)(?P<degrees>{_NUMBER})[°º ]*(?:(?<=[°º ])(?P<minutes>{_NUMBER})['′’ ]*"
    rf"(?:(?<=['′’ ])(?P<seconds>{_NUMBER})[\"″” ]*)?)?(?P<side>[NSEW]?)"
)
_NAMED = 10


@dataclass(frozen=True)
class StationSettings:
    position: Position | None = None
    full_scale_db: float | None = None
    """The level in dB re 1 µPa of a pressure that gives a sample of 1.0."""
    zone: tzinfo = UTC
    channel: int = 1


@dataclass
class StationTable:
    defaults: StationSettings = field(default_factory=StationSettings)
    path: Path | None = None
    rows: dict[str, StationSettings] = field(default_factory=dict)

    def row_for(self, station: str, folders: Sequence[str] = ()) -> str | None:
        """The row that has the station's name, or else the one that names its serial number or one of its `folders`."""
        name = _key(station)
        if exact := [row for row in self.rows if _key(row) == name]:
            return exact[0]
        places = [name, _key("/".join([*folders, station.rpartition("/")[2]]))]
        partial = [row for row in self.rows if any(_key(row) in place for place in places)]
        if len(partial) > 1:
            raise UatrError(
                f"In {self.path}, the rows {' and '.join(partial)} both fit the station {station}.",
                f"Give it a row of its own, named {station}.",
            )
        return partial[0] if partial else None

    def settings_of(self, row: str | None) -> StationSettings:
        return self.defaults if row is None else self.rows[row]

    def warnings(self, used_rows: Collection[str | None], without_row: Sequence[str]) -> list[str]:
        cases = {
            f"Rows of {self.path} that match no station": [row for row in self.rows if row not in used_rows],
            f"Stations with no row in {self.path}, which take the command's options": without_row,
        }
        return [f"{case}: {listed(names)}." for case, names in cases.items() if names and self.path]


def read_stations(path: Path | None, defaults: StationSettings) -> StationTable:
    """An empty cell, like a missing column, leaves the default."""
    stations = StationTable(defaults, path)
    if path is None:
        return stations
    from uatr.base.tables import read_table

    table = read_table(path, _NAME, _SETTINGS)
    if unused := [name for place, name in enumerate(table.header) if name and place not in table.places.values()]:
        log.warning("Columns of %s that are not used: %s. It may have %s.", path, listed(unused), listed([*_SETTINGS]))
    spellings: dict[str, str] = {}
    for row in table:
        name, settings = row.required("station"), _settings(row, defaults)
        name = spellings.setdefault(_key(name), name)
        if stations.rows.setdefault(name, settings) != settings:
            raise row.error(f"{name} already has a row, with other settings", "Keep one row for each station.")
    return stations


def _key(name: str) -> str:
    """Between slashes, so that one key is within another only as whole folders."""
    return "/" + "/".join(map(tidy, filter(None, re.split(r"[/\\]", name)))) + "/"


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def _settings(row: "Row", settings: StationSettings) -> StationSettings:
    if row["latitude"] or row["longitude"]:
        position = Position(_degrees(row, "latitude", "NS", 90), _degrees(row, "longitude", "EW", 180))
        settings = replace(settings, position=position)
    if row["full_scale_db"]:
        try:
            settings = replace(settings, full_scale_db=full_scale_from(row["full_scale_db"]))
        except ValueError as error:
            raise row.error("full_scale_db cannot be used", f"{error}.") from None
    if row["zone"]:
        try:
            settings = replace(settings, zone=zone_named(row["zone"].replace("−", "-")))
        except ValueError:
            raise row.error(f"zone is {row['zone']!r}, not a time zone", "Write Europe/Madrid or UTC+2.") from None
    if row["channel"]:
        if not (whole := re.fullmatch(r"0*([1-9]\d{0,3})([.,]0+)?", row["channel"])):
            raise row.error(f"channel is {row['channel']!r}", "Write a whole number, counting from 1.")
        settings = replace(settings, channel=int(whole[1]))
    return settings


def full_scale_from(text: str) -> float:
    """Raises `ValueError` for what no recorder has, such as a hydrophone's sensitivity, which is negative."""
    lowest, highest = FULL_SCALE_RANGE_DB
    number = re.fullmatch(rf"\+?({_NUMBER})\s*(dB)?", text.replace(",", "."), re.IGNORECASE)
    if not (number and lowest <= float(number[1]) <= highest):
        raise ValueError(f"{text} is not a full-scale level: write dB re 1 µPa from {lowest} to {highest}, such as 176")
    return float(number[1])


def _degrees(row: "Row", column: str, sides: str, limit: int) -> float:
    text = row.required(column)
    degrees = _angle(text, sides, limit)
    if degrees is None:
        raise row.error(f"{column} is {text!r}", f"Write degrees from -{limit} to {limit}, such as -8.75.")
    return degrees


def position_from(text: str) -> Position:
    """Raises `ValueError` unless `text` is a latitude, a comma and a longitude."""
    if text.count(",") == 1:
        north, _, east = text.partition(",")
        latitude, longitude = _angle(north.strip(), "NS", 90), _angle(east.strip(), "EW", 180)
        if latitude is not None and longitude is not None:
            return Position(latitude, longitude)
    raise ValueError(f"{text} is not a position: write latitude, then longitude, in degrees, such as 42.24,-8.75")


def _angle(text: str, sides: str, limit: int) -> float | None:
    """From `-8.75`, `8,75 W` or `8°45'W`. No angle reaches a thousand, so a comma is always the decimal mark."""
    angle = _ANGLE.fullmatch(text.upper().replace(",", ".").replace("−", "-"))
    if angle and angle["side"] in sides and not (angle["sign"] and angle["side"]):
        minutes, seconds = float(angle["minutes"] or 0), float(angle["seconds"] or 0)
        degrees = float(angle["degrees"]) + minutes / 60 + seconds / 3600
        if degrees <= limit and max(minutes, seconds) < 60:
            return -degrees if angle["sign"] == "-" or angle["side"] in ("S", "W") else degrees
    return None

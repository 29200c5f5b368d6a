"""Which audio each station has, with each file dated and read by its own station's settings."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

from uatr.audio.times import FileTime, date_files
from uatr.survey.archive import Archive, Station, arrange, station_name, undated_folders
from uatr.survey.probes import Index
from uatr.survey.stations import StationSettings, StationTable


@dataclass
class Group:
    """The files that share a zone and a channel."""

    names: dict[str, str]
    times: Mapping[str, FileTime]
    index: Index

    def arrange(self, left_out: Iterable[str]) -> Archive:
        usable = self.index.probes.keys() - left_out
        archive = arrange({path: name for path, name in self.names.items() if path in usable}, self.times, self.index)
        self.index.save()
        return archive


class Plan:
    def __init__(self, names: dict[str, str], table: StationTable, time_format: str | None, cache: Path) -> None:
        """`names` has each file's name within the archive, by its full path."""
        self._table = table
        default_zone = table.defaults.zone
        times = {default_zone: date_files(list(names), default_zone, time_format)}
        self._rows = _rows_of_files(names, times[default_zone], table)
        alike: dict[tuple[tzinfo, int], dict[str, str]] = defaultdict(dict)
        for path, name in names.items():
            settings = table.settings_of(self._rows.get(path))
            alike[settings.zone, settings.channel][path] = name
        for zone in {zone for zone, _ in alike} - {default_zone}:
            times[zone] = date_files(list(names), zone, time_format)
        self.groups = [Group(own, times[zone], Index(cache, zone, channel)) for (zone, channel), own in alike.items()]

    def settings_of(self, station: Station) -> StationSettings:
        return self._table.settings_of(self._row_of(station))

    def warnings(self, stations: Iterable[Station]) -> list[str]:
        without_row = [station.name for station in stations if self._row_of(station) is None]
        return self._table.warnings(set(self._rows.values()), without_row)

    def _row_of(self, station: Station) -> str | None:
        return self._rows.get(station.streams[0].stretches[0].path)


def _rows_of_files(names: dict[str, str], times: Mapping[str, FileTime], table: StationTable) -> dict[str, str | None]:
    if not table.rows:
        return {}
    rows: dict[str, str | None] = {}
    by_station: dict[str, str | None] = {}
    for path, name in names.items():
        station = station_name(path, name, times[path])
        if station not in by_station:
            # A lone station's name leaves out the folder that holds it.
            by_station[station] = table.row_for(station, undated_folders(path.rpartition("/")[0])[-1:])
        # An undated file is a station of its own, under the file's name.
        rows[path] = name if name in table.rows else by_station[station]
    return rows

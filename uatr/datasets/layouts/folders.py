"""`class/*.wav` or `class/vessel/*.wav`, perhaps under ready-made train, validation and test folders."""

import re
from collections import defaultdict

from uatr.audio.spans import Span
from uatr.audio.times import is_date_folder
from uatr.base.labels import tidy
from uatr.datasets.layouts import folder_names
from uatr.datasets.layouts.source import PARTITION_NAMES, Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

LAYOUT = "class folders"
_MMSI = re.compile(r"\d{7,9}")
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d([-_.][01]\d)?")
_NESTED_DAY = re.compile(r"(?:^|/)((?:19|20)\d\d[-_./]?(?:\d\d?|[a-z]{3,9})/\d\d?)(?:/|$)", re.IGNORECASE)


def find(source: Source) -> DataSet | None:
    paths = {name: name.split("/")[:-1] for name in source.audio}
    loose = [name for name, folders in paths.items() if not folders]
    tops = {tidy(folders[0]) for folders in paths.values() if folders}
    if not tops:
        return None
    is_split = "train" in map(PARTITION_NAMES.get, tops) and tops <= PARTITION_NAMES.keys()
    described: dict[tuple[str, ...], Recording | None] = {}
    recordings = []
    for name, folders in paths.items():
        if not folders:
            continue
        if (key := tuple(folders)) not in described:
            described[key] = _described(folders, is_split=is_split)
        if item := described[key]:
            recordings.append(item._replace(name=name, spans=(Span(f"{source.root}/{name}"),)))
        else:
            loose.append(name)
    recordings = _without_shared_names(recordings, source)
    warnings = [f"{len(loose)} files are in no class folder and are left out, such as {loose[0]}."] if loose else []
    return DataSet("split folders" if is_split else LAYOUT, recordings, warnings) if recordings else None


def _described(folders: list[str], *, is_split: bool) -> Recording | None:
    """What these folders say of every file in them. None where they give no class."""
    partition = PARTITION_NAMES[tidy(folders.pop(0))] if is_split else ""
    folders = [folder for folder in folders if not folder_names.is_passed_over(folder)]
    if not folders:
        return None
    label, *below = folders
    partition = partition or next((PARTITION_NAMES[part] for part in map(tidy, below) if part in PARTITION_NAMES), "")
    below = [part for part in below if tidy(part) not in PARTITION_NAMES and not folder_names.is_channel(part)]
    names = [part for part in below if not folder_names.sorts_files(part)]
    vessel = identity(names[0]) if names else ""
    # Every class may have its own `boat 2`. A name or an MMSI means one vessel wherever it is.
    if folder_names.is_numbered_vessel(vessel):
        vessel = f"{tidy(label)}/{vessel}"
    day, group = _day(below), ""
    places = [identity(part) for part in below if not _YEAR_OR_MONTH.fullmatch(part)]
    if not (names or day) and any(places):
        group = f"{tidy(label)}/{places[0]}"
    return Recording("", (), label, vessel=vessel, group=group, partition=partition, day=day)


def _day(folders: list[str]) -> str:
    if nested := _NESTED_DAY.search("/".join(folders)):
        return day_of(nested[1])
    return next((day_of(part) for part in folders if _is_day(part)), "")


def _is_day(folder: str) -> bool:
    return is_date_folder(folder) and len(folder) >= len("240501") and not _YEAR_OR_MONTH.fullmatch(folder)


def _without_shared_names(recordings: list[Recording], source: Source) -> list[Recording]:
    """A vessel is of one type, so a name that is under several is more likely a site's, and only groups."""
    classes = defaultdict(set)
    for item in recordings:
        if tidy(item.label) not in source.no_vessel and not _MMSI.fullmatch(item.vessel):
            classes[item.vessel].add(tidy(item.label))
    return [
        item._replace(vessel="", group=item.vessel) if item.vessel and len(classes[item.vessel]) > 1 else item
        for item in recordings
    ]

"""Several data sets as one: what is the same in two of them, and what only has the same name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path

from uatr.base.errors import UatrError
from uatr.base.text import table
from uatr.datasets.checks import Scanned, some, summarise
from uatr.datasets.layouts import MAX_CLASSES, folder_names
from uatr.datasets.recordings import DataSet, Recording

# An IMO number has seven digits, and an MMSI seven to nine once its leading zeros are gone.
_SERIAL = re.compile(r"[a-z]|[a-z]?[ _-]?\d{1,6}")
_COUNTED = re.compile(r"(?P<kind>.+?)[ _-]?\d{1,4}")
_DATE = re.compile(r"(19|20)\d\d-?[01]\d-?[0-3]\d")


def distinct(paths: Iterable[Path]) -> list[Path]:
    """`paths` with each data set once, however it is spelt. One that lies inside another is refused."""
    firsts: dict[Path, Path] = {}
    for path in paths:
        firsts.setdefault(path.resolve(), path)
    for inner, outer in permutations(firsts, 2):
        if inner.is_relative_to(outer):
            raise UatrError(
                f"{firsts[inner]} is inside {firsts[outer]}, so its audio could be read twice.",
                "Give only one of them, or move them side by side.",
            )
    return list(firsts.values())


def told_apart(paths: Sequence[Path], sets: Sequence[DataSet]) -> dict[str, DataSet]:
    """Each set under a short name, less what an earlier one lists, and with no name that ties it to one by chance."""
    names = _short_names(paths)
    if len(sets) == 1:
        return {names[0]: sets[0]}
    parts = {}
    earlier: set[Recording] = set()
    # For each vessel or group of an earlier set, what it is called in each of its files.
    known: dict[str, dict[str, str]] = {}
    for name, data in zip(names, sets, strict=True):
        new_names = _new_names(name, data.recordings, known)
        recordings = []
        for item in data.recordings:
            for unit in filter(None, (item.vessel, item.group)):
                known.setdefault(unit, {}).update({span.path: new_names.get(unit, unit) for span in item.spans})
            vessel, group = new_names.get(item.vessel, item.vessel), new_names.get(item.group, item.group)
            recordings.append(item._replace(name=f"{name}/{item.name}", vessel=vessel, group=group))
        fresh = [item for item in recordings if item._replace(name="") not in earlier]
        earlier.update(item._replace(name="") for item in fresh)
        warnings = [f"{name}: {warning}" for warning in data.warnings]
        if repeats := len(recordings) - len(fresh):
            warnings.append(f"{name}: {repeats} recordings are in an earlier data set too, and count once.")
        parts[name] = DataSet(data.layout, fresh, warnings, data.simulated, data.skipped)
    return parts


def as_one(parts: Iterable[DataSet]) -> DataSet:
    sets = list(parts)
    recordings = [item for data in sets for item in data.recordings]
    if (classes := len({item.label for item in recordings})) > MAX_CLASSES:
        raise UatrError(
            f"The data sets have {classes} classes between them, and the limit is {MAX_CLASSES}.",
            "Rename or drop some under [data] in a recipe.",
        )
    return DataSet(
        layout=" and ".join(dict.fromkeys(data.layout for data in sets)),
        recordings=recordings,
        warnings=[warning for data in sets for warning in data.warnings],
        simulated=any(data.simulated for data in sets),
        skipped=[cause for data in sets for cause in data.skipped],
    )


def sets_summary(parts: dict[str, DataSet], usable: Scanned) -> str:
    """What each set gives, and which of their classes and vessels are taken to be the same."""
    rows = []
    labels: Counter[str] = Counter()
    vessels: Counter[str] = Counter()
    for name, data in parts.items():
        listed = set(data.recordings)
        own = [(item, facts) for item, facts in usable if item in listed]
        classes = summarise(own)
        hours = sum(one.seconds for one in classes.values()) / 3600
        rows.append([name, data.layout, len(own), f"{hours:.2f}", ", ".join(classes)])
        labels.update(classes.keys())
        vessels.update({item.vessel for item, _ in own if item.vessel})
    lines = [table(["data set", "layout", "recordings", "hours", "classes"], rows)]
    if shared := _in_several(labels):
        lines.append(f"Classes of one name are joined, whatever their case: {', '.join(shared)}.")
    if shared := _in_several(vessels):
        lines.append(f"Each of these is taken as one vessel in all the sets that have it: {some(shared)}.")
    return "\n".join(lines)


def _in_several(counts: Counter[str]) -> list[str]:
    return sorted(name for name, count in counts.items() if count > 1)


def _short_names(paths: Sequence[Path]) -> list[str]:
    """As few of the paths' last parts as tell them apart."""
    whole = [path.resolve() for path in paths]
    for count in range(1, max(len(path.parts) for path in whole)):
        names = [str(Path(*path.parts[-count:])) for path in whole]
        if len(set(names)) == len(names):
            return names
    return [str(path) for path in whole]


def _new_names(set_name: str, recordings: list[Recording], known: dict[str, dict[str, str]]) -> dict[str, str]:
    """For the vessels and groups that an earlier set has too, and whose names mean nothing outside their own set."""
    own = {item.vessel for item in recordings if _is_serial(item.vessel)}
    own |= {item.group for item in recordings if not _DATE.search(item.group)}
    own -= {item.vessel for item in recordings if not _is_serial(item.vessel)}
    new_names = {unit: f"{unit} in {set_name}" for unit in own & known.keys()}
    # Two tables that give one file the same name do mean the same thing by it.
    for item in recordings:
        for unit in new_names.keys() & {item.vessel, item.group}:
            for span in item.spans:
                new_names[unit] = known[unit].get(span.path, new_names[unit])
    return new_names


def _is_serial(vessel: str) -> bool:
    """Whether it only counts a set's vessels, as `3`, `b`, `boat 2` and `tug 1` do."""
    name = vessel.rpartition("/")[-1]  # class folders put the class first
    if _SERIAL.fullmatch(name) or folder_names.is_numbered_vessel(name):
        return True
    counted = _COUNTED.fullmatch(name)
    return bool(counted and folder_names.is_usual_class(counted["kind"]))

"""Recognises a data set's layout, and turns it into one list of recordings."""

import dataclasses
from collections import Counter
from pathlib import Path

from uatr.audio.files import is_audio
from uatr.base.errors import UatrError
from uatr.base.labels import RESERVED, tidy
from uatr.datasets.grouping import with_units
from uatr.datasets.layouts import annotations, deepship, folders, manifest, shipsear, uniqueship, vtuad
from uatr.datasets.layouts.source import Source
from uatr.datasets.recordings import DataSet, Recording
from uatr.datasets.settings import DataSettings

MAX_CLASSES = 200
# The more particular layouts come first: most of them would also pass for class folders.
_LAYOUTS = (uniqueship, vtuad, manifest, shipsear, deepship, annotations, folders)
_REMEDY = "Point DATA at a folder with one folder per class, or at a manifest with path and label columns."


def find_recordings(
    path: Path, settings: DataSettings, *, channel: int = 1, keep_clips: bool = False, ignore: Path | None = None
) -> DataSet:
    """Every labelled recording at `path`, with the recipe's classes and a unit for splitting.

    `ignore` is a folder of our own, such as the run's, which may lie inside the data's.
    """
    if not path.exists():
        raise UatrError(f"{path} does not exist.", _REMEDY)
    if path.is_file() and is_audio(path.name):
        raise UatrError(f"{path} is one recording, not a data set.", _REMEDY)
    path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    source = Source(
        path if path.is_dir() else path.parent, tidy(settings.unlabelled), keep_clips, ignore and ignore.resolve()
    )
    data = _recognise(source) if path.is_dir() else manifest.read(source, path)
    if data is None or not data.recordings:
        raise UatrError(f"No labelled audio was found in {path}.", _REMEDY)
    selected = [item.on_channel(channel) for item in _selected(data, settings)]
    data.recordings = with_units(selected, settings.no_vessel)
    return data


def _recognise(source: Source) -> DataSet | None:
    # An archive often unpacks into one folder that holds the set.
    tops = {name.partition("/")[0] for name in source.files}
    if len(tops) == 1 and (inner := source.root / tops.pop()).is_dir():
        wrapped = _recognise(dataclasses.replace(source, root=inner))
        if wrapped and len({item.label for item in wrapped.recordings}) > 1:
            return wrapped
    return next(filter(None, (layout.find(source) for layout in _LAYOUTS)), None)


def _selected(data: DataSet, settings: DataSettings) -> list[Recording]:
    """Apply the recipe's subsets, renames and drops."""
    rename = {tidy(old): tidy(new) for old, new in settings.rename.items()}
    drop, subsets = set(map(tidy, settings.drop)), set(map(tidy, settings.subsets))
    spelling = {label: tidy(label) for label in {item.label for item in data.recordings}}
    found = set(spelling.values())
    if absent := sorted((rename.keys() | drop) - found - set(rename.values())):
        data.warnings.append(f"The recipe renames or drops {', '.join(absent)}, which the data does not have.")
    if absent := sorted(subsets - {tidy(item.subset) for item in data.recordings}):
        raise UatrError(f"The data has no subset {', '.join(absent)}.", "Change `subsets` in the recipe.")

    kept: dict[object, Recording] = {}
    reserved: Counter[str] = Counter()
    for item in data.recordings:
        label = rename.get(spelling[item.label], spelling[item.label])
        if label in RESERVED:
            reserved[label] += 1
        elif not drop & {spelling[item.label], label} and (not subsets or tidy(item.subset) in subsets):
            start_s = item.spans[0].start_s
            name = f"{item.name} at {start_s:g} s" if start_s else item.name
            # A row that is listed twice is one recording.
            kept[item.spans, label, item.vessel, item.group, item.partition] = item._replace(name=name, label=label)
    data.warnings += [
        f"{count} recordings labelled {name} are left out: it is never a class." for name, count in reserved.items()
    ]
    if (classes := len({item.label for item in kept.values()})) > MAX_CLASSES:
        raise UatrError(f"The data has {classes} classes, and the limit is {MAX_CLASSES}.", _REMEDY)
    return sorted(kept.values(), key=lambda item: (item.spans[0].path, item.spans[0].start_s, item.label))

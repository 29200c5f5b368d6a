"""Recognises a data set's layout, and turns it into one list of recordings."""

import dataclasses
from collections import Counter
from pathlib import Path

from uatr.audio.files import is_audio
from uatr.audio.times import is_date_folder
from uatr.base.errors import UatrError
from uatr.base.labels import RESERVED, tidy
from uatr.datasets.checks import some
from uatr.datasets.grouping import with_units
from uatr.datasets.layouts import (
    annotations,
    checked,
    deepship,
    folder_names,
    folders,
    manifest,
    shipsear,
    uniqueship,
    vtuad,
)
from uatr.datasets.layouts.source import Source
from uatr.datasets.recordings import DataSet, Recording
from uatr.datasets.settings import DataSettings

MAX_CLASSES = 200
# The more particular layouts come first: most of them would also pass for class folders.
_LAYOUTS = (uniqueship, vtuad, manifest, checked, shipsear, deepship, annotations, folders)
_REMEDY = "Point DATA at a folder with one folder per class, or at a manifest with path and label columns."


class NotLabelled(UatrError):
    """The audio has no labels, or its folders cannot be classes. It may still be an archive."""


def find_recordings(
    path: Path, settings: DataSettings, *, channel: int = 1, keep_clips: bool = False, ignore: Path | None = None
) -> DataSet:
    """Every labelled recording at `path`, with the recipe's classes and a unit for splitting.

    `ignore` is a folder of our own, such as the run's, which may lie inside the data's.
    """
    if not path.exists():
        raise UatrError(f"{path} does not exist.", _REMEDY)
    if path.is_file() and is_audio(path.name):
        raise NotLabelled(f"{path} is one recording, not a data set.", _REMEDY)
    path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    source = Source(
        root=path if path.is_dir() else path.parent,
        unlabelled=tidy(settings.unlabelled),
        keep_clips=keep_clips,
        ignore=ignore and ignore.resolve(),
        channel=channel,
        label_column=settings.label_column,
        no_vessel=settings.no_vessel,
    )
    data = _recognise(source) if path.is_dir() else manifest.read(source, path)
    unread = source.unread() if path.is_dir() else []
    if data is None or not data.recordings:
        causes = [f"No labelled audio was found in {path}.", *(data.warnings if data else []), *unread[:1]]
        raise NotLabelled(" ".join(causes), _REMEDY)
    data.skipped = unread
    selected = _selected(data, settings)
    if channel != 1:  # otherwise a table may have named the channels
        selected = [item.on_channel(channel) for item in selected]
    data.recordings = with_units(selected, settings.no_vessel)
    if data.layout == checked.LAYOUT:
        checked.without_untyped(data)
    return data


def _recognise(source: Source) -> DataSet | None:
    # An archive often unpacks into one folder that holds the set.
    tops = {name.partition("/")[0] for name in source.files}
    if len(tops) == 1 and (inner := source.root / tops.pop()).is_dir():
        wrapped = _recognise(dataclasses.replace(source, root=inner))
        if wrapped and _holds_classes(inner.name, wrapped):
            return wrapped
    return next(filter(None, (layout.find(source) for layout in _LAYOUTS)), None)


def _holds_classes(folder: str, data: DataSet) -> bool:
    """Whether a lone `folder` holds the set `data`, as `download/tug` does, or is one class, as in `tug/ana`."""
    labels = sorted({item.label for item in data.recordings})
    if len(labels) < 2:
        return False
    if data.layout != folders.LAYOUT or any(map(folder_names.is_usual_class, labels)):
        return True
    if folder_names.is_usual_class(folder) or all(map(is_date_folder, labels)):
        return False
    data.warnings.append(
        f"The folders in {folder} are taken as classes: {some(labels)}. "
        f"If they are vessels of the class {folder}, put another class beside it."
    )
    return True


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
        raise NotLabelled(f"The data has {classes} classes, and the limit is {MAX_CLASSES}.", _REMEDY)
    return sorted(kept.values(), key=lambda item: (item.spans[0].path, item.spans[0].start_s, item.label))

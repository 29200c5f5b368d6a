"""`class/*.wav` or `class/vessel/*.wav`, perhaps under ready-made train, validation and test folders."""

import re

from uatr.audio.spans import Span
from uatr.base.labels import tidy
from uatr.datasets.layouts.source import PARTITION_NAMES, Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

# A folder such as 2024-05-01, 2024 or `audio` sorts files. It does not name a vessel.
_DATE = re.compile(r"(19|20)\d\d([-_.]?[01]\d([-_.]?[0-3]\d)?)?|\d\d[-_.]\d\d[-_.](19|20)?\d\d")
_WRAPPERS = {"audio", "wav", "wavs", "flac", "clips", "data", "recordings"}


def find(source: Source) -> DataSet | None:
    paths = {name: name.split("/")[:-1] for name in source.audio}
    loose = [name for name, folders in paths.items() if not folders]
    tops = {tidy(folders[0]) for folders in paths.values() if folders}
    if not tops:
        return None
    is_split = "train" in map(PARTITION_NAMES.get, tops) and tops <= PARTITION_NAMES.keys()
    recordings = []
    for name, folders in paths.items():
        if not folders:
            continue
        partition = PARTITION_NAMES[tidy(folders.pop(0))] if is_split else ""
        folders = [folder for folder in folders if tidy(folder) not in _WRAPPERS]
        if not folders:
            loose.append(name)
            continue
        label, *below = folders
        partition = partition or next(
            (PARTITION_NAMES[part] for part in map(tidy, below) if part in PARTITION_NAMES), ""
        )
        day = next((day_of(part) for part in below if _DATE.fullmatch(part) and len(part) >= 8), "")
        names = [part for part in below if not _DATE.fullmatch(part) and tidy(part) not in PARTITION_NAMES]
        vessel = identity(names[0]) if names else ""
        # Every class may have its own `1` or `boat 2`. A name or an MMSI means one vessel wherever it is.
        if re.fullmatch(r"((vessel|ship|boat|v)[ _-]?)?\d{1,4}", vessel):
            vessel = f"{tidy(label)}/{vessel}"
        spans = (Span(f"{source.root}/{name}"),)
        recordings.append(Recording(name, spans, label, vessel=vessel, partition=partition, day=day))
    warnings = [f"{len(loose)} files are in no class folder and are left out, such as {loose[0]}."] if loose else []
    return DataSet("split folders" if is_split else "class folders", recordings, warnings) if recordings else None

"""VTUAD: whole recordings, or the released one-second clips joined back into runs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.base.labels import tidy
from uatr.base.tables import MissingColumn, Row, read_table, read_text
from uatr.datasets.facts import AudioFacts, scan_all
from uatr.datasets.layouts import manifest
from uatr.datasets.layouts.source import PARTITION_NAMES, Source, day_of, identity
from uatr.datasets.recordings import DataSet, Recording

_SCENARIOS = {"2000": "S1", "3000": "S2", "4000": "S3"}
_SCENARIO = re.compile(r"inclusion_(\d+)_exclusion_\d+")
_SIDE = "|".join(PARTITION_NAMES)
_TABLE = rf"(.*/)?(metadata|(metadata[-_ ])?({_SIDE})|({_SIDE})[-_ ]metadata)\.csv"
_REQUIRED = {"label": (), "vessel": ("mmsi",), "class_code": (), "date": ()}
# The water columns are means over a recording, which tells one passage of a vessel from another that day.
_RECORDING_COLUMNS = ("class_code", "duration_sec", "t1", "c1", "p1", "sal", "sv")
_OPTIONAL = dict.fromkeys(("path", "sub_init", "file_index", *_RECORDING_COLUMNS), ())


def find(source: Source) -> DataSet | None:
    whole: list[Recording] = []
    clips: dict[tuple[str, ...], list[tuple[int, Recording]]] = defaultdict(list)
    for path in source.named(_TABLE):
        try:
            table = read_table(path, _REQUIRED, _OPTIONAL)
        except MissingColumn:
            is_beside_clips = path.parent.name.lower() in PARTITION_NAMES and (path.parent / "audio").is_dir()
            text = read_text(path)
            if re.search("class_code|sub_init", text) or (is_beside_clips and not text):  # VTUAD's, but damaged
                raise
            continue
        is_in_side = path.parent.name.lower() in PARTITION_NAMES
        side = path.parent.name if is_in_side else re.sub(r"[-_ ]?metadata[-_ ]?", "", path.stem.lower())
        partition = PARTITION_NAMES.get(side.lower(), "")
        subset = _subset(path.parent.parent if is_in_side else path.parent)
        clip_folder = f"{side}/audio" if side and not is_in_side else "audio"
        if not {"file_index", "sub_init"} <= table.places.keys():
            whole += [manifest.recording(source, row, partition=partition, subset=subset) for row in table]
            continue
        for row in table:
            clip = _clip(source, row, clip_folder, partition, subset)
            water = (_number(row[name]) for name in _RECORDING_COLUMNS)
            key = (subset, clip.label, clip.vessel, identity(row["date"]), *water)
            clips[key].append((round(row.seconds("sub_init")), clip))
    if not (clips or whole or source.named(r"[^/]*\.(csv|tsv|xlsx)")) and source.named(rf"{_SCENARIO.pattern}/.*"):
        raise UatrError(
            f"{source.root} looks like VTUAD, but its tables are missing.", "Put each metadata.csv back in its folder."
        )
    if not clips:
        return DataSet("VTUAD", whole) if whole else None
    if source.keep_clips:
        return DataSet("VTUAD clips", whole + [clip for members in clips.values() for _, clip in members])

    data, unjoined = DataSet("VTUAD clips", whole), []
    absent: list[Recording] = []
    for members in clips.values():
        lost = {(second, clip) for second, clip in members if not Path(clip.spans[0].path).is_file()}
        absent += [clip for _, clip in sorted(lost)]
        members = [member for member in members if member not in lost]
        if (seconds := _one_clip_per_second(members)) is None:
            unjoined += [clip for _, clip in members]
        else:
            data.recordings += _runs(seconds)
    if absent:
        data.warnings.append(f"{len(absent)} listed clips are not there, such as {absent[0].name}.")
    if unjoined:
        data.warnings.append(
            f"{len(unjoined)} clips, such as {unjoined[0].name}, are left out as ambiguous: two recordings share "
            "their vessel, date and water columns, so their seconds cannot be told apart."
        )
    return data


def _subset(scenario: Path) -> str:
    match = _SCENARIO.fullmatch(scenario.name.lower())
    return _SCENARIOS.get(match[1] if match else "", scenario.name)


def _number(cell: str) -> str:
    try:
        return f"{float(cell.replace(',', '.')):.10g}"
    except ValueError:
        return cell


def _clip(source: Source, row: Row, folder: str, partition: str, subset: str) -> Recording:
    label = row.required("label")
    if label != tidy(label) and not (row.table.path.parent / folder / label).is_dir():
        label = tidy(label)
    path = source.locate(f"{folder}/{label}/{round(row.seconds('file_index'))}.wav", row)
    return Recording(
        source.relative(path),
        (Span(path),),
        label.lower(),
        vessel=identity(row["vessel"]),
        subset=subset,
        partition=partition,
        day=day_of(row["date"]),
    )


def _one_clip_per_second(members: list[tuple[int, Recording]]) -> dict[int, Recording] | None:
    """Drop repeats. None where two clips cover one second with different audio."""
    clips_at: dict[int, dict[tuple[Span, ...], Recording]] = defaultdict(dict)
    for second, clip in members:
        clips_at[second][clip.spans] = clip
    seconds = {}
    for second, clips in clips_at.items():
        readable = list(clips)
        if len(clips) > 1:
            scanned = zip(clips, scan_all(readable), strict=True)
            digests = {spans: facts.digest for spans, facts in scanned if isinstance(facts, AudioFacts)}
            if len(set(digests.values())) > 1:
                return None
            readable = list(digests) or readable
        seconds[second] = clips[readable[0]]
    return seconds


def _runs(seconds: dict[int, Recording]) -> Iterator[Recording]:
    """One recording for each stretch with no second missing."""
    for _, run in groupby(enumerate(sorted(seconds)), key=lambda pair: pair[1] - pair[0]):
        clips = [seconds[second] for _, second in run]
        yield clips[0]._replace(spans=tuple(clip.spans[0] for clip in clips), partition="")

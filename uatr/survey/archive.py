"""An archive as stations, each with its unbroken streams, and with the same audio counted once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from uatr.audio.times import FileTime, is_date_folder
from uatr.survey.probes import Index, Probe
from uatr.survey.same_audio import digest_of
from uatr.survey.streams import Stream, Stretch, join

_LOSSY = (".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".ts")
# A lossy encoder pads the audio by less than this.
_PADDING_S = 0.25


class Station(NamedTuple):
    """One recorder. An undated file has no known neighbours, so each is a station of its own."""

    name: str
    streams: list[Stream]


@dataclass
class Archive:
    stations: list[Station] = field(default_factory=list)
    copies: dict[str, str] = field(default_factory=dict)
    """For each file that is left out because another holds all of its audio, the sentence that says so."""
    warnings: list[str] = field(default_factory=list)


def arrange(names: Mapping[str, str], times: Mapping[str, FileTime], index: Index) -> Archive:
    """`names` has the files to use, each with its name within the archive."""
    stretches = {path: _stretches(path, index.probes[path], times[path]) for path in names}
    originals = _originals({path: own[0] for path, own in stretches.items()}, index)
    by_station: dict[tuple[str, bool], list[Stretch]] = defaultdict(list)
    undated = []
    for path, name in names.items():
        if path in originals:
            continue
        is_undated = stretches[path][0].unix_s is None
        if is_undated:
            undated.append(path)
        by_station[name if is_undated else station_name(path, name, times[path]), is_undated] += stretches[path]

    archive, overlapping, clashing = Archive(), [], []
    for (name, _), own in sorted(by_station.items()):
        joined = join(own, index)
        archive.stations.append(Station(name, joined.streams))
        originals |= joined.contained
        overlapping += joined.overlapping
        clashing += joined.clashing
    for path, original in originals.items():
        archive.copies[path] = f"{path} repeats audio that is in {original}, so it is counted once."
    named = [path for path in names if not index.probes[path].inner_times]
    cases = {
        "Undated files, which get no times and are not joined (--time-format can date them)": undated,
        "Files whose times are in doubt": [f"{path} ({times[path].doubt})" for path in named if times[path].doubt],
        "Files that begin with the end of the one before, which is counted once": overlapping,
        "Files that start before the last one ends but hold other audio, so both are counted": clashing,
        "Damaged files, of which the rest is read": [
            problem for path in names if (problem := index.probes[path].problem)
        ],
    }
    archive.warnings = [
        f"{case}: {len(found)}. The first: {found[0].rstrip('.')}." for case, found in cases.items() if found
    ]
    return archive


def _stretches(path: str, probe: Probe, time: FileTime) -> list[Stretch]:
    """A file is one stretch, unless a table inside it dates several."""
    marks = {round(start_s * probe.rate_hz): unix_s for start_s, unix_s in probe.inner_times}
    starts = sorted({0, *(start for start in marks if start < probe.samples)})
    return [
        Stretch(path, probe.rate_hz, start, end, marks.get(start, time.start_unix_s))
        for start, end in pairwise([*starts, probe.samples])
    ]


def station_name(path: str, name: str, time: FileTime) -> str:
    parts = [*undated_folders(name.rpartition("/")[0]), time.recorder.strip("_-. ")]
    return "/".join(filter(None, parts)) or "".join(undated_folders(path.rpartition("/")[0])[-1:])


@cache
def undated_folders(folder: str) -> list[str]:
    return [part for part in folder.split("/") if not is_date_folder(part)]


def _originals(firsts: dict[str, Stretch], index: Index) -> dict[str, str]:
    """For each file that is a copy of another, that other. `firsts` has each file's first stretch."""

    def preference(path: str) -> tuple[object, ...]:
        return firsts[path].unix_s is None, path.lower().endswith(_LOSSY), Path(path).is_symlink(), len(path), path

    originals: dict[str, str] = {}
    # One dated name with two endings needs no comparing, and could not be compared if one is lossy.
    for paths in _shared({path: path.rpartition(".")[0] for path in firsts if firsts[path].unix_s is not None}):
        best, *others = sorted(paths, key=preference)
        lengths_s = {path: index.probes[path].samples / index.probes[path].rate_hz for path in paths}
        originals |= {path: best for path in others if abs(lengths_s[path] - lengths_s[best]) < _PADDING_S}

    probes = {path: index.probes[path] for path in firsts if path not in originals}
    for paths in _shared({path: (probe.rate_hz, probe.samples, probe.opening) for path, probe in probes.items()}):
        # Files with different times are different recordings, but an undated one may be a copy of any.
        kept: dict[float | None, list[str]] = defaultdict(list)
        digests: dict[str, str] = {}
        for path in sorted(paths, key=preference):
            unix_s = firsts[path].unix_s
            if probes[path].opening is None and not Path(path).is_symlink():
                rivals = []
            elif unix_s is None:
                rivals = [rival for same_time in kept.values() for rival in same_time]
            else:
                rivals = kept[unix_s]
            if original := _first_equal(path, rivals, digests, index):
                originals[path] = original
            else:
                kept[unix_s].append(path)
    return originals


def _first_equal(path: str, rivals: list[str], digests: dict[str, str], index: Index) -> str | None:
    for rival in rivals:
        for file in (path, rival):
            if file not in digests:
                digests[file] = index.remembered(digest_of, [file]) or file
        if digests[path] == digests[rival]:
            return rival
    return None


def _shared(keys: Mapping[str, object]) -> Iterator[list[str]]:
    """The groups of two or more paths that have one key."""
    groups = defaultdict(list)
    for path, key in keys.items():
        groups[key].append(path)
    return (paths for paths in groups.values() if len(paths) > 1)

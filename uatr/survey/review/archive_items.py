"""The items in a folder that `uatr analyze` wrote. No audio is opened until an item is looked at."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

from uatr.audio.files import AudioFile
from uatr.audio.spans import Span
from uatr.audio.stamps import iso_time
from uatr.base.cells import from_text
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, NO_SIGNAL
from uatr.survey.parts import parts_of
from uatr.survey.review.channels import Channels
from uatr.survey.review.items import UNDETECTED_EVERY, Audio, Found, Item
from uatr.survey.review.window_table import Row, open_window_table
from uatr.survey.tables import unix_s

_UNDETECTED_S = 30.0
_SAMPLED_WINDOWS = 2_000
_FEWEST_UNDETECTED = 3


def archive_items(folder: Path, channel: int | None = None) -> Found:
    try:
        with open_window_table(folder / "windows.csv") as windows:
            archive = _Archive(list(windows.first_rows()), Channels(folder, channel))
            sampled = list(windows.spread_rows(_SAMPLED_WINDOWS))
            types = [name.removeprefix("score_") for name in windows.columns if name.startswith("score_")]
        with (folder / "events.csv").open(newline="", encoding="utf-8-sig") as file:
            passages = [archive.passage(row) for row in csv.DictReader(file)]
        wanted = max(_FEWEST_UNDETECTED, len(passages) // (UNDETECTED_EVERY - 1))
        return Found(passages, archive.undetected(sampled, wanted), [from_text(name) for name in types])
    except (KeyError, ValueError, TypeError, csv.Error):
        raise UatrError(
            f"events.csv or windows.csv in {folder} is not as `uatr analyze` wrote it.",
            "Move the edited table away, and run `uatr analyze` again.",
        ) from None


class _Archive:
    def __init__(self, first_windows: Sequence[Row], channels: Channels) -> None:
        self._channels = channels
        self._files = [row["file"] for row in first_windows]
        self._places = {file: place for place, file in enumerate(self._files)}
        self._origins_s = {row["file"]: _origin_s(row) for row in first_windows}
        self._detected: dict[str, list[tuple[float, float]]] = defaultdict(list)
        """By file, where its passages start and end. They may run past its end."""

    def passage(self, row: Row) -> Item:
        files = self._files_from(from_text(row["file"]), from_text(row["end_file"]))
        start_s, end_s = float(row["start_s"]), float(row["end_s"])
        self._channels.add(row.get("station", ""), files[0])
        last_origin_s = self._origins_s.get(files[-1])
        last_end_s = None
        if len(files) == 1:
            last_end_s = end_s
        elif row["end_time"] and last_origin_s is not None:
            last_end_s = unix_s(row["end_time"]) - last_origin_s
        for file in files:
            until_s = last_end_s if file == files[-1] and last_end_s is not None else end_s
            self._detected[file].append((start_s if file == files[0] else 0, until_s))
        return Item(
            label=from_text(row["label"]),
            confidence=float(row["confidence"] or 1),
            station=from_text(row.get("station", "")),
            time=iso_time(unix_s(row["time"])) if row["time"] else None,
            file=files[0],
            start_s=start_s,
            seconds=end_s - start_s,
            mmsi=row.get("mmsi", ""),
            vessel_name=from_text(row.get("vessel_name", "")),
            simulated=bool(row["simulated"]),
            was_checked=bool(row.get("checked")),
            names=files,
            open_audio=partial(self._audio, row, files, start_s, end_s, last_end_s),
        )

    def undetected(self, windows: Sequence[Row], count: int) -> list[Item]:
        """The stretches round those of `windows` that are most like a vessel, yet are in no passage."""
        found: dict[tuple[str, float], Item] = {}
        for row in sorted(windows, key=lambda row: float(row.get("presence") or 0), reverse=True):
            file, start_s = row["file"], float(row["start_s"]) // _UNDETECTED_S * _UNDETECTED_S
            end_s = start_s + _UNDETECTED_S
            if row["label"] == NO_SIGNAL or any(one < end_s and start_s < other for one, other in self._detected[file]):
                continue
            origin_s = _origin_s(row)
            found[file, start_s] = Item(
                label=BACKGROUND,
                confidence=None,
                station=from_text(row.get("station", "")),
                time=None if origin_s is None else iso_time(origin_s + start_s),
                file=file,
                start_s=start_s,
                seconds=_UNDETECTED_S,
                simulated=bool(row["simulated"]),
                names=(file,),
                open_audio=partial(self._audio, row, (file,), start_s, end_s, end_s),
            )
            if len(found) == count:
                break
        return list(found.values())

    def _files_from(self, first: str, last: str) -> tuple[str, ...]:
        if first == last:
            return (first,)
        is_listed = first in self._places and last in self._places
        between = self._files[self._places[first] + 1 : self._places[last]] if is_listed else []
        return first, *between, last

    def _audio(self, row: Row, files: Sequence[str], start_s: float, end_s: float, last_end_s: float | None) -> Audio:
        """`start_s` and `end_s` count from the first file's start, and `last_end_s` from the last one's."""
        lengths_s = [_length_s(file) for file in files]
        offsets_s = [0.0, *accumulate(lengths_s[:-1])]
        ends_s = [*lengths_s[:-1], min(lengths_s[-1], end_s - offsets_s[-1] if last_end_s is None else last_end_s)]
        channel = self._channels.of(row.get("station", ""), files[0])
        first_origin_s = _origin_s(row)
        spans, starts_s = [], []
        for place, (file, offset_s, until_s) in enumerate(zip(files, offsets_s, ends_s, strict=True)):
            from_s = 0.0 if place else start_s
            if first_origin_s is not None:
                offset_s = (self._origins_s.get(file) if place else None) or first_origin_s + offset_s
            if until_s > from_s:
                spans.append(Span(file, from_s, until_s, channel))
                starts_s.append(offset_s + from_s)
        if not spans:
            raise UatrError(f"{files[0]} is shorter than when it was analysed.", "Run `uatr analyze` again.")
        peak_s = (first_origin_s or 0) + float(row["peak_s"]) if row.get("peak_s") else None
        return Audio(parts_of(spans), tuple(spans), tuple(starts_s), first_origin_s is not None, peak_s)


def _origin_s(row: Row) -> float | None:
    """The Unix time at which the row's file starts."""
    return unix_s(row["time"]) - float(row["start_s"]) if row["time"] else None


def _length_s(file: str) -> float:
    if not Path(file).exists():
        raise UatrError(
            f"{file} is not there.",
            "If the archive has moved, run `uatr analyze` on its new place with the same --output.",
        )
    with AudioFile(Path(file)) as audio:
        return audio.seconds

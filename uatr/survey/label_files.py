"""Raven selection tables and Audacity label files. One that a person has checked is never written over."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from uatr.base.cells import tabbed
from uatr.base.labels import SOURCES_TABLE
from uatr.base.ownership import Written
from uatr.base.storage import fingerprint, flush, write_text
from uatr.frontend.settings import FrontEnd
from uatr.survey.label_record import KINDS, REMOVED, Entry, LabelRecord, kind_of
from uatr.survey.parts import stem_of
from uatr.survey.probes import Probe

_RAVEN = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
_RAVEN_MORE = ("Begin Path", "File Offset (s)", "Confidence", "Annotation")
_RAVEN_HEADINGS = tabbed([[*_RAVEN, *_RAVEN_MORE]])
_ENDINGS = {"raven": ".Table.1.selections.txt", "audacity": ".txt"}
_STEM_BYTES = 230  # with the longest ending, within the 255 that file systems allow
_FLUSHED_SINGLY = 200


class Selection(NamedTuple):
    start_s: float
    end_s: float
    label: str
    confidence: float


def stems_of(names: dict[str, str]) -> dict[str, str]:
    """By path, the name for a file's own results: without its ending, unless two files would then share it."""
    bare = {path: str(PurePosixPath(name).with_suffix("")) for path, name in names.items()}
    counts = Counter(stem.lower() for stem in bare.values())
    return {path: _fitted(bare[path] if counts[bare[path].lower()] == 1 else name) for path, name in names.items()}


def _fitted(stem: str) -> str:
    folder, slash, name = stem.rpartition("/")
    return stem if len(os.fsencode(name)) <= _STEM_BYTES else f"{folder}{slash}{name[:50]}-{fingerprint(name)}"


def _shared_ending(path: str, other: str) -> int:
    """How many of two paths' last parts agree."""
    pairs = zip(reversed(path.split("/")), reversed(other.split("/")), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


class LabelFiles:
    """There may be very many, so they go to the disk together at the end. Until then, `written` knows them."""

    def __init__(self, written: Written, settings: FrontEnd, probes: Mapping[str, Probe]) -> None:
        """`probes` has every file that is analysed now."""
        self._journal, self._folder, self._settings = written, written.folder, settings
        self._record = LabelRecord(written)
        if self._record.is_outdated:  # before we change any file, since an old record is read by which are left
            self._record.save(self._record.entries)
        self._marks = {path: f"{probe.samples}-{probe.opening}" for path, probe in probes.items()}
        self._by_stem = defaultdict(list)
        for path in probes:
            self._by_stem[stem_of(path)].append(path)
        checked = self._record.checked()
        self._deleted = set(filter(self._record.is_deleted, self._record.entries.keys() - self._record.unchanged))
        self._written = {name: self._followed(self._record.entries[name]) for name in (*checked, *self._deleted)}
        self._left_alone = {(kind_of(name), entry.audio) for name, entry in self._written.items()}
        self.edited = list(checked)
        self._new: list[Path] = []

    def _followed(self, entry: Entry) -> Entry:
        """The entry with its audio's new place, if the archive has moved."""
        if entry.audio in self._marks:
            return entry._replace(mark=self._marks[entry.audio])
        alike = self._by_stem.get(stem_of(entry.audio), [])
        if entry.mark:
            alike = [path for path in alike if self._marks[path] == entry.mark]
        elif Path(entry.audio).exists():
            return entry
        shared = {path: _shared_ending(path, entry.audio) for path in alike}
        best = [path for path in alike if shared[path] == max(shared.values())]
        return entry._replace(audio=best[0], mark=self._marks[best[0]]) if len(best) == 1 else entry

    def checked(self) -> dict[Path, str]:
        """The label files that a person has checked, with their audio, where that is analysed now."""
        audio_of = {self._folder / name: self._written[name].audio for name in self.edited}
        return {path: audio for path, audio in audio_of.items() if audio in self._marks and path.is_file()}

    def write(self, audio: str, stem: str, channel: int, selections: list[Selection]) -> None:
        band = self._settings.low_hz, self._settings.top_hz
        raven: list[list[object]] = [
            [
                number,
                "Spectrogram 1",
                channel,
                f"{start_s:.4f}",
                f"{end_s:.4f}",
                *band,
                audio,
                f"{start_s:.4f}",
                "" if math.isnan(confidence) else f"{confidence:.3f}",
                label,
            ]
            for number, (start_s, end_s, label, confidence) in enumerate(selections, 1)
        ]
        audacity: list[list[object]] = [[f"{one.start_s:.6f}", f"{one.end_s:.6f}", one.label] for one in selections]
        for kind, headings, rows in (("raven", _RAVEN_HEADINGS, raven), ("audacity", "", audacity)):
            name = f"{kind}/{stem}{_ENDINGS[kind]}"
            if (kind, audio) in self._left_alone or self._is_taken(name):
                continue
            text = (headings + tabbed(rows)).encode(errors="backslashreplace").decode()
            digest = fingerprint(text)
            self._written[name] = Entry(audio, digest, self._marks[audio])
            self._deleted.discard(name)
            if self._record.unchanged.get(name) == digest or (found := self._record.read(name)) == text:
                continue
            if found is None or self._record.is_guess(name, found):
                self._journal.note(name, digest)
                write_text(self._folder / name, text, durable=False)
                self._new.append(self._folder / name)
            else:
                self.edited.append(name)

    def _is_taken(self, name: str) -> bool:
        return name in self._written and name not in self._deleted

    def finish(self) -> None:
        """Remove our guesses about files that are no longer analysed, and list each table's audio."""
        outdated = self._record.entries.keys() - self._written.keys()
        for name in outdated:
            if (text := self._record.read(name)) is not None and self._record.is_guess(name, text):
                self._journal.note(name, REMOVED)
                (self._folder / name).unlink()
        for kind in KINDS:
            rows: list[list[object]] = [
                [name.partition("/")[2], entry.audio, entry.digest]
                for name, entry in sorted(self._written.items())
                if kind_of(name) == kind
            ]
            write_text(self._folder / kind / SOURCES_TABLE, tabbed([["labels", "audio", "guess"], *rows]))
        if len(self._new) > _FLUSHED_SINGLY:
            os.sync()
        else:
            for path in self._new:
                flush(path)
        self._record.save(self._written)
        self._journal.forget([*self._written, *outdated])

"""Raven selection tables and Audacity label files. One that a person has edited is never written over."""

import os
import stat
from collections import Counter
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from uatr.base.cells import tabbed
from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE
from uatr.base.ownership import Written, head
from uatr.base.storage import fingerprint, flush, read_json, write_json, write_text
from uatr.frontend.settings import FrontEnd

FORMAT = 1
_RAVEN = ("Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)")
_RAVEN_MORE = ("Begin Path", "File Offset (s)", "Confidence", "Annotation")
_ENDINGS = {"raven": ".Table.1.selections.txt", "audacity": ".txt"}
KINDS = tuple(_ENDINGS)
LABEL_RECORD = ".tables.json"
_RECORD_START = b'{"format": 1, "written": '
_NOT_A_FILE = "not a plain file"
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


def is_label_record(path: Path) -> bool:
    """Whether it is our record, even if it has been cut short or zeroed."""
    return _RECORD_START.startswith(head(path, len(_RECORD_START)).partition(b"\0")[0])


def _read_record(path: Path) -> dict[str, list[str]]:
    """Without its record, a label file is ours only if it is just what we would write."""
    try:
        written = read_json(path, version=FORMAT)["written"]
        return {name: [audio, digest] for name, (audio, digest) in written.items()}
    except (FileNotFoundError, UatrError, ValueError):
        return {}


class LabelFiles:
    """There may be very many, so they go to the disk together at the end. Until then, `written` knows them."""

    def __init__(self, written: Written, settings: FrontEnd) -> None:
        self._record, self._folder, self._settings = written, written.folder, settings
        self._before = _read_record(self._folder / LABEL_RECORD)
        """For each table, its audio and the digest of what was written."""
        self._written = {
            name: entry for name, entry in self._before.items() if not self._is_ours(name, self._read(name))
        }
        self.edited = list(self._written)
        self._edited_audio = {(name.partition("/")[0], audio) for name, (audio, _) in self._written.items()}
        self._new: list[Path] = []

    def _read(self, name: str) -> str | None:
        path = self._folder / name
        try:
            is_plain = stat.S_ISREG(path.lstat().st_mode)
            return path.read_text(encoding="utf-8", errors="replace") if is_plain else _NOT_A_FILE
        except FileNotFoundError:
            return None
        except OSError:
            return _NOT_A_FILE

    def _is_ours(self, name: str, text: str | None) -> bool:
        if text is None:
            return True
        unflushed = self._record.digests(name)
        if unflushed and not text.strip("\0"):  # the power failed before it reached the disk
            return True
        return fingerprint(text) in (*unflushed, *self._before.get(name, [])[1:])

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
                f"{confidence:.3f}",
                label,
            ]
            for number, (start_s, end_s, label, confidence) in enumerate(selections, 1)
        ]
        audacity: list[list[object]] = [[f"{one.start_s:.6f}", f"{one.end_s:.6f}", one.label] for one in selections]
        raven.insert(0, [*_RAVEN, *_RAVEN_MORE])
        for kind, rows in (("raven", raven), ("audacity", audacity)):
            name = f"{kind}/{stem}{_ENDINGS[kind]}"
            if (kind, audio) in self._edited_audio or name in self._written:
                continue
            text, found = tabbed(rows).encode(errors="backslashreplace").decode(), self._read(name)
            self._written[name] = [audio, fingerprint(text)]
            if found == text:
                continue
            if self._is_ours(name, found):
                self._record.note(name, fingerprint(text))
                write_text(self._folder / name, text, durable=False)
                self._new.append(self._folder / name)
            else:
                self.edited.append(name)

    def finish(self) -> None:
        """Remove unedited tables of files that are no longer analysed, and list each table's audio."""
        for name in self._before.keys() - self._written.keys():
            if self._is_ours(name, self._read(name)):
                (self._folder / name).unlink(missing_ok=True)
        for kind in _ENDINGS:
            own = sorted((name, entry[0]) for name, entry in self._written.items() if name.startswith(f"{kind}/"))
            rows: list[list[object]] = [[name.partition("/")[2], audio] for name, audio in own]
            write_text(self._folder / kind / SOURCES_TABLE, tabbed([["labels", "audio"], *rows]))
        if len(self._new) > _FLUSHED_SINGLY:
            os.sync()
        else:
            for path in self._new:
                flush(path)
        write_json(self._folder / LABEL_RECORD, {"written": self._written}, version=FORMAT, indent=None)
        self._record.forget(self._written)

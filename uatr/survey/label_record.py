"""Which of the label files that `uatr analyze` wrote are still the model's guesses, and which a person has checked."""

import os
import stat
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from uatr.base.errors import UatrError
from uatr.base.labels import SOURCES_TABLE
from uatr.base.ownership import Written, head
from uatr.base.storage import fingerprint, parse_json, write_json

FORMAT = 2
WRITER = "`uatr analyze`"
LABEL_RECORD = ".tables.json"
KINDS = ("raven", "audacity")
CHECKED = "checked"
"""The folder, within each kind's, for label files that were found right."""
REMOVED = "removed"
"""Noted in place of a digest when we remove a file, so that a kill does not make it look deleted by the user."""
_RECORD_STARTS = [b'{"format": %d, "written": ' % version for version in range(1, FORMAT + 1)]
_NOT_A_FILE = "not a plain file"


class Entry(NamedTuple):
    audio: str
    digest: str
    """Of what was written. Empty once the file counts as checked whatever it holds."""
    mark: str = ""
    """The audio's length and first samples, by which it is known after a move. Release 0.2.0 kept none."""


def is_label_record(path: Path) -> bool:
    """Whether it is our record, even if it has been cut short or zeroed."""
    found = head(path, len(_RECORD_STARTS[0])).partition(b"\0")[0]
    return any(start.startswith(found) for start in _RECORD_STARTS)


def kind_of(name: str) -> str:
    return name.partition("/")[0]


def listed_in(folder: Path) -> dict[str, Entry]:
    """The entries in a folder's `SOURCES_TABLE`, which stand in for a record that is lost or was not copied."""
    from uatr.base.tables import read_table  # slow to import, and seldom needed

    try:
        rows = read_table(folder / SOURCES_TABLE, {"labels": (), "audio": ()}, {"guess": ()})
    except (UatrError, OSError):
        return {}
    return {row["labels"]: Entry(row["audio"], row["guess"]) for row in rows}


class LabelRecord:
    """Label files go by their names within the output folder."""

    def __init__(self, journal: Written) -> None:
        self.folder, self._journal = journal.folder, journal
        self.entries: dict[str, Entry] = {}
        self.unchanged: dict[str, str] = {}
        """The digest of each file that is as the record has it."""
        self._kinds_there = {kind for kind in KINDS if (self.folder / kind / SOURCES_TABLE).exists()}
        path = self.folder / LABEL_RECORD
        try:
            version, content = parse_json(path.read_bytes(), path, version=FORMAT)
            self.entries = {name: Entry(*entry) for name, entry in content["written"].items()}
        except (FileNotFoundError, UatrError, ValueError):
            version = FORMAT
            for kind in self._kinds_there:
                listed = listed_in(self.folder / kind)
                self.entries |= {f"{kind}/{name}": entry for name, entry in listed.items() if entry.digest}
        self.is_outdated = version < FORMAT
        if self.is_outdated:
            self._keep_survivors()
        self._add_moved()

    def _keep_survivors(self) -> None:
        """Release 0.2.0 had users delete the files that they had not checked. Where they did, the rest are checked."""
        weeded = {kind_of(name) for name in self.entries if self.is_deleted(name) and not self._was_moved(name)}
        for name, entry in self.entries.items():
            if kind_of(name) in weeded and self.read(name) is not None:
                self.entries[name] = entry._replace(digest="")

    def _was_moved(self, name: str) -> bool:
        return any(path.name == Path(name).name for path in self._moved_files(kind_of(name)))

    def _moved_files(self, kind: str) -> list[Path]:
        return sorted((self.folder / kind / CHECKED).rglob("[!.]*.txt"))

    def _add_moved(self) -> None:
        """Give each file in a `CHECKED` folder the audio of the one that it was."""
        for kind in KINDS:
            moved = [path.relative_to(self.folder).as_posix() for path in self._moved_files(kind)]
            if not (new := [name for name in moved if name not in self.entries and not self._journal.digests(name)]):
                continue
            by_file_name = defaultdict(list)
            for name in self.entries:
                if kind_of(name) == kind:
                    by_file_name[Path(name).name].append(name)
            for name in new:
                if original := self._original_of(name, by_file_name[Path(name).name]):
                    self.entries[name] = self.entries[original]._replace(digest="")

    def _original_of(self, moved: str, alike: list[str]) -> str | None:
        same_folders = [name for name in alike if name == moved.replace(f"/{CHECKED}/", "/", 1)]
        found = same_folders or alike
        if len({self.entries[name].audio for name in found}) > 1:
            raise UatrError(
                f"{self.folder / moved} could be {found[0]} or {found[1]}.",
                f"Give it the same folders inside {CHECKED}/ as it had before.",
            )
        return found[0] if found else None

    def read(self, name: str) -> str | None:
        """None if there is no such file."""
        path = f"{self.folder}/{name}"  # pathlib would double the time, for two files to each recording
        try:
            if not stat.S_ISREG(os.lstat(path).st_mode):
                return _NOT_A_FILE
            with open(path, encoding="utf-8", errors="replace") as file:  # noqa: PTH123
                return file.read()
        except FileNotFoundError:
            return None
        except OSError:
            return _NOT_A_FILE

    def is_guess(self, name: str, text: str) -> bool:
        """Whether the file is as we wrote it, even in a run that was killed."""
        unflushed = self._journal.digests(name)
        if unflushed and not text.strip("\0"):  # the power failed before it reached the disk
            return True
        recorded = [self.entries[name].digest] if name in self.entries else []
        return fingerprint(text) in (*unflushed, *recorded)

    def is_deleted(self, name: str) -> bool:
        """Whether the user took the file away. Deleting a whole folder of them asks for a fresh start instead."""
        was_there = name in self.entries and kind_of(name) in self._kinds_there
        return was_there and REMOVED not in self._journal.digests(name) and not (self.folder / name).exists()

    def checked(self) -> dict[str, Entry]:
        """This reads every file, and so also finds which are `unchanged`."""
        checked = {}
        for name, entry in self.entries.items():
            if (text := self.read(name)) is None:
                continue
            if fingerprint(text) == entry.digest:
                self.unchanged[name] = entry.digest
            elif not self.is_guess(name, text):
                checked[name] = entry
        return checked

    def save(self, entries: dict[str, Entry]) -> None:
        write_json(self.folder / LABEL_RECORD, {"written": entries}, version=FORMAT, indent=None)

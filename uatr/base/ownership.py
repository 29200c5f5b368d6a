"""Which files in a folder are ours. A command replaces or removes no others, and refuses before it starts.

A command lists its outputs by name and works inside `writing`. `replacing` then notes each one's digest in the
folder's record before it renames the file into place, so that a kill never makes our own file look like another's.
"""

import hashlib
import json
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from uatr.base.errors import UatrError
from uatr.base.storage import LOCK, check_format, flush, locked, watched, write_text

FORMAT = 1
RECORD = ".uatr-written.jsonl"
Test = Callable[[Path], bool]


class Output(NamedTuple):
    """How to tell that a file is ours. `Output()` leaves it to the record, which suits any new kind of file."""

    recognise: Test | None = None
    """For a file that the record does not list, such as one of release 0.2.0."""
    recorded: bool = True
    """False for a file that says itself what wrote it, and that is not for editing."""


FOLDER = Output(Path.is_dir, recorded=False)
"""For a name that ends in a slash: we add files there, beside any others."""


class _Entry(NamedTuple):
    name: str
    writer: str
    digest: str

    def line(self) -> str:
        # The line break comes first, so that a line that was cut short does not spoil the next.
        return "\n" + json.dumps({"format": FORMAT, **self._asdict()})


class Written:
    """A folder's record of what was written there, as one writer sees it. Damaged lines prove nothing."""

    def __init__(self, folder: Path, writer: str) -> None:
        self.folder, self._writer, self._path = folder, writer, folder / RECORD
        self._entries: dict[str, list[_Entry]] = defaultdict(list)
        self._noted: set[str] = set()
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else []:
            with suppress(ValueError, KeyError, TypeError):
                content = json.loads(line)
                check_format(content["format"], self._path, version=FORMAT)
                self._entries[content["name"]].append(_Entry(content["name"], content["writer"], content["digest"]))

    def digests(self, name: str) -> list[str]:
        return [entry.digest for entry in self._entries.get(name, []) if entry.writer == self._writer]

    def may_replace(self, name: str, output: Output) -> bool:
        """Whether the name is free, or the file is as this writer left it."""
        path = self.folder / name
        try:
            mode = path.lstat().st_mode
        except FileNotFoundError:
            return True
        except NotADirectoryError:
            return False
        if not (stat.S_ISREG(mode) or name.endswith("/")):
            return False
        if output.recorded and name in self._entries:
            return _digest(path) in self.digests(name)
        return bool(output.recognise and output.recognise(path))

    def require(self, outputs: Mapping[str, Output]) -> None:
        """Refuse unless all of `outputs` may be replaced."""
        taken = [name for name, output in outputs.items() if not self.may_replace(name, output)]
        if not taken:
            return
        others = {entry.writer for entry in self._entries.get(taken[0], [])} - {self._writer}
        origin = f"was written by {min(others)}" if others else f"is not as this release of {self._writer} wrote it"
        more = f" The same goes for {', '.join(taken[1:6])}." if taken[1:] else ""
        raise UatrError(
            f"{self.folder / taken[0]} {origin}, so it is not replaced.{more}", "Move it away, or name another folder."
        )

    def note(self, name: str, digest: str) -> None:
        """Say what is about to be written. What the file holds now stays ours too."""
        entry = _Entry(name, self._writer, digest)
        with self._path.open("a") as file:
            file.write(entry.line())
        self._entries[name].append(entry)
        self._noted.add(name)

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self._entries.pop(name, None)

    def before_rename(self, name: str, output: Output, scratch: Path) -> None:
        self.require({name: output})  # again, since the work may have taken hours
        if output.recorded:
            if name not in self._entries and (self.folder / name).exists():
                self.note(name, _digest(self.folder / name))
            self.note(name, _digest(scratch))
            flush(self._path)

    def compact(self) -> None:
        """Keep only the last digest of each file that has now been written."""
        if self._noted:
            kept = (entries[-1:] if name in self._noted else entries for name, entries in self._entries.items())
            write_text(self._path, "".join(entry.line() for entries in kept for entry in entries))


@contextmanager
def writing(folder: Path, writer: str, outputs: Mapping[str, Output]) -> Iterator[Written]:
    """Lock `folder`, refuse if any of `outputs` is another's, and record those that the block writes."""
    if not (folder / LOCK).exists():  # so that a refusal does not even leave a lock file
        Written(folder, writer).require(outputs)
    with locked(folder):
        written = Written(folder, writer)
        written.require(outputs)
        with watched({folder / name: partial(written.before_rename, name, one) for name, one in outputs.items()}):
            yield written
        written.compact()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def head(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def starts_with(text: bytes) -> Test:
    return lambda path: head(path, len(text)) == text


def json_with(*keys: str, version: int) -> Test:
    """A test for one of our JSON documents, in a format that this release knows."""

    def test(path: Path) -> bool:
        try:
            content = json.loads(path.read_bytes()) if path.is_file() else {}
            return bool(content["format"] <= version and content.keys() >= set(keys))
        except (ValueError, KeyError, TypeError):
            return False

    return test


def lists_causes(path: Path) -> bool:
    """Whether a skipped.txt reads like ours, in which each line is a sentence."""
    return all(line.endswith(b".") for line in path.read_bytes().splitlines())

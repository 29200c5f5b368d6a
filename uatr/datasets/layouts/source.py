"""What the layout readers share: the listing of a data set, and the reading of paths and names in it."""

import os
import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from uatr.audio.files import is_audio, unread_cause, visible_files
from uatr.base.labels import tidy
from uatr.base.tables import Row

PARTITION_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "validate", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_NO_NAME = {"", "0", "unknown", "unidentified", "none", "null", "nan", "na", "n/a", "#n/a", "?", "-", "–", "—"}


@dataclass
class Source:
    """A folder to be read as a data set."""

    root: Path
    unlabelled: str = ""
    """The class for the time that annotations leave out, if it is wanted."""
    keep_clips: bool = False
    """Whether the set's own split is wanted, even where that means not joining its clips."""
    ignore: Path | None = None
    channel: int = 1
    label_column: str = ""
    no_vessel: tuple[str, ...] = ()

    @cached_property
    def files(self) -> list[str]:
        ignored = self.relative(f"{self.ignore}/") or "/"
        return [name for name in visible_files(self.root) if not name.startswith(ignored)]

    @cached_property
    def audio(self) -> list[str]:
        return [name for name in self.files if is_audio(name)]

    def unread(self) -> list[str]:
        """Why each recording of a kind that cannot be read is skipped, unless it lies beside its conversion."""
        causes = {name: cause for name in self.files if (cause := unread_cause(name))}
        converted = {name.rpartition(".")[0] for name in self.audio} if causes else set()
        return [cause for name, cause in causes.items() if name.rpartition(".")[0] not in converted]

    def named(self, pattern: str) -> list[Path]:
        """The files whose relative path matches `pattern` in any letter case."""
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        return [self.root / name for name in self.files if matches(name)]

    def locate(self, written: str, row: Row) -> str:
        """The file that a table's cell means, even if it was written on another machine.

        A path that leads nowhere comes back as written, to be reported with the other unreadable files.
        """
        cleaned = written.replace("\\", "/")
        direct = os.path.normpath(f"{row.table.path.parent}/{cleaned}" if cleaned[0] != "/" else cleaned)
        if os.path.isfile(direct):  # noqa: PTH113 - several times as fast as Path, for every row
            return direct
        parts = [part for part in _folded(cleaned).split("/") if part not in ("", ".", "..")]
        # The folders that both paths name must agree: cargo/1.wav is never tug/1.wav.
        whole, endings = self._by_ending
        shorter = filter(None, map(whole.get, _endings(parts)))
        best = endings.get("/".join(parts)) or next(shorter, [])
        if len(best) > 1:
            raise row.error(f"{written} could be {best[0]} or {best[1]}", "Write the path with its folder.")
        return f"{self.root}/{best[0]}" if best else direct

    @cached_property
    def _by_ending(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        """The audio by its whole path, and by every ending of its path."""
        whole, endings = defaultdict(list), defaultdict(list)
        for name in self.audio:
            whole[_folded(name)].append(name)
            for ending in _endings(_folded(name).split("/")):
                endings[ending].append(name)
        return whole, endings

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).lower()


def _endings(parts: list[str]) -> list[str]:
    """The longest first."""
    return ["/".join(parts[first:]) for first in range(len(parts))]


def identity(text: str) -> str:
    """A vessel's or group's name in one spelling, or nothing where the cell says that it is not known."""
    name = tidy(text)
    if re.fullmatch(r"\d{1,3}([ ,.']\d{3}){2,}", name):  # an MMSI that a spreadsheet has grouped
        name = re.sub(r"\D", "", name)
    name = re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", name)
    return "" if name in _NO_NAME else name


def day_of(text: str) -> str:
    """A date cell without its time, and with dashes if it was all digits."""
    day = identity(re.split(r"[ T]\d\d?:", text)[0])
    return f"{day[:4]}-{day[4:6]}-{day[6:8]}" if re.fullmatch(r"\d{8}(t.*)?", day) else day

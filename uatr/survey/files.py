"""Which files an archive holds, and which of them follow one another."""

import os
import re
from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from uatr.audio.files import is_audio, visible_files
from uatr.audio.times import date_files, start_time
from uatr.base.errors import UatrError

_DATE_FOLDERS = re.compile(r"/(19|20)\d\d([-_/]?[01]\d([-_/]?[0-3]\d)?)?(?=/|$)")


class ArchiveFile(NamedTuple):
    series: str
    """The same for every file of one recorder."""
    start_unix_s: float | None
    path: str
    name: str
    """Its path within the archive, for naming its own tables."""


def find_files(paths: list[Path], zone: tzinfo, skip: Callable[[str], object]) -> list[ArchiveFile]:
    """Each file once, by recorder and then by time. `skip` is told of each folder that cannot be read."""
    found: dict[str, None] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise UatrError(f"{path} does not exist.", "Name audio files, or folders of them.")
        if path.is_dir():
            root = path.resolve()
            found |= dict.fromkeys(f"{root}/{name}" for name in visible_files(root, skip) if is_audio(name))
        else:
            found[str(path.parent.resolve() / path.name)] = None
    if not found:
        raise UatrError(f"There is no audio in {', '.join(map(str, paths))}.", "Name audio files, or folders of them.")
    shared = os.path.commonpath([one.rpartition("/")[0] or "/" for one in found]).rstrip("/")
    files = []
    for one in found:
        folder, _, base = one.rpartition("/")
        stamp = start_time(base, zone)
        series = f"{_DATE_FOLDERS.sub('', folder)}/{date_files([base], zone)[base].recorder}" if stamp else one
        files.append(ArchiveFile(series, stamp.timestamp() if stamp else None, one, one[len(shared) + 1 :]))
    return sorted(files, key=lambda file: (file.series, file.start_unix_s or 0, file.path))

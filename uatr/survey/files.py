"""Which recordings an archive holds."""

import os
from collections.abc import Callable
from pathlib import Path

from uatr.audio.files import is_audio, unread_cause, visible_files
from uatr.base.errors import UatrError

_REMEDY = "Name audio files, or folders of them."


def find_files(paths: list[Path], skip: Callable[[str], object]) -> dict[str, str]:
    """Each audio file's name within the archive, by its full path.

    `skip` is told of each folder that cannot be read, and of each recording of a kind that cannot.
    """
    found: set[str] = set()
    unread: dict[str, str] = {}
    for path in paths:
        if not os.path.lexists(path):
            raise UatrError(f"{path} does not exist.", _REMEDY)
        is_folder = path.is_dir()
        root = path.resolve() if is_folder else path.parent.resolve()
        for name in visible_files(root, skip) if is_folder else [path.name]:
            file = f"{str(root).rstrip('/')}/{name}"
            if cause := unread_cause(file):
                unread[file] = cause
            elif is_audio(name) or not is_folder:
                found.add(file)
    for cause in unread.values():
        skip(cause)
    if not found:
        remedy = next(iter(unread.values()), _REMEDY)
        raise UatrError(f"There is no audio that can be read in {', '.join(map(str, paths))}.", remedy)
    shared = os.path.commonpath([file.rpartition("/")[0] or "/" for file in found]).rstrip("/")
    return {file: file[len(shared) + 1 :] for file in sorted(found)}

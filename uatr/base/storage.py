"""Files that are whole or absent, and that say which format version they are in."""

import fcntl
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from uatr.base.errors import UatrError

LOCK = ".lock"
DIGEST = "[0-9a-f]{20}"
"""The pattern of a `fingerprint`. A file that is named by one, with one of our endings, is ours."""
_SCRATCH = re.compile(rf"\.partial-\d+-{DIGEST}\.(uatr(\.\w+)?|tfrecord|windows)")
_watchers: dict[Path, Callable[[Path], None]] = {}


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes.

    A file that is not `durable` may be cut or zeroed by a power failure, so its reader must be able to tell.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps its ending, by which Keras and soundfile choose a format.
    scratch = path.with_name(f".partial-{os.getpid()}-{fingerprint(path.name)}.uatr{path.suffix}")
    try:
        yield scratch
        if durable:
            flush(scratch)
            if _watchers and (watcher := _watchers.get(_place(path))):
                watcher(scratch)
        scratch.replace(path)
        if durable:
            with suppress(OSError):  # some network file systems cannot flush a folder
                flush(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def watched(watchers: Mapping[Path, Callable[[Path], None]]) -> Iterator[None]:
    """Within the block, `replacing` calls a path's watcher with the finished scratch file, just before the rename."""
    added = {_place(path): watcher for path, watcher in watchers.items()}
    _watchers.update(added)
    try:
        yield
    finally:
        for place in added:
            del _watchers[place]


def _place(path: Path) -> Path:
    return path.parent.resolve() / path.name


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep a second command out of `folder`, and clear away what a killed one left half written."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as file:  # never emptied, in case another program has put something in it
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UatrError(f"Another command is working in {folder}.", "Wait for it, or use another folder.") from None
        remove_scratch(folder)
        yield


def remove_scratch(folder: Path) -> None:
    for leftover in folder.glob(".partial-*"):
        if _SCRATCH.fullmatch(leftover.name):
            leftover.unlink()


def write_text(path: Path, text: str, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: dict[str, Any], *, version: int, indent: int | None = 1) -> None:
    write_text(path, json.dumps({"format": version, **content}, indent=indent) + "\n")


def check_format(found: int, name: object, *, version: int) -> None:
    if found > version:
        raise UatrError(f"{name} is in format {found}, and this release reads up to format {version}.", "Upgrade uatr.")


def parse_json(text: bytes, name: object, *, version: int) -> tuple[int, dict[str, Any]]:
    """The format of a versioned JSON document, and the rest of it."""
    try:
        content: dict[str, Any] = json.loads(text)
        found = int(content.pop("format"))
    except (ValueError, KeyError, AttributeError, TypeError):
        raise UatrError(
            f"{name} is damaged, or uatr did not write it.", "Move it away, and run the stage that makes it again."
        ) from None
    check_format(found, name, version=version)
    return found, content


def read_json(path: Path, *, version: int) -> dict[str, Any]:
    return parse_json(path.read_bytes(), path, version=version)[1]


def fingerprint(*parts: object) -> str:
    """A short digest of JSON-like values, by which a stage knows that its inputs have changed."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()

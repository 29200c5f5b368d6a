"""Finding logs in folders and archives, and opening them as text."""

import gzip
import io
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple, TextIO

from bs4.dammit import EncodingDetector

from uatr.base.errors import UatrError

# zstd, bzip2, xz, 7-Zip and RAR
_OTHER_ARCHIVES = (b"\x28\xb5\x2f\xfd", b"BZh", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!")


class LogFile(NamedTuple):
    name: str
    open_bytes: Callable[[], IO[bytes]]

    def text(self, raw: Any) -> TextIO:
        """`raw` is what `open_bytes` gave. AIS itself is ASCII, so only a byte-order mark changes the encoding."""
        if raw.peek(2).startswith(b"\x1f\x8b"):
            raw = gzip.GzipFile(fileobj=raw)
        start = raw.peek(512)[:512]
        if start.startswith(_OTHER_ARCHIVES) or start[257:262] == b"ustar":
            raise UatrError(
                "it is packed in a way that is not read.", "Unpack it. Only .gz and .zip are read as they are."
            )
        rest, encoding = EncodingDetector.strip_byte_order_mark(start)
        raw.read(len(start) - len(rest))
        return io.TextIOWrapper(raw, encoding or "utf-8", errors="replace")


def find_logs(path: Path) -> Iterator[LogFile]:
    if not path.exists():
        raise UatrError(f"There is no AIS log at {path}.", "Name a file, a zip or a folder of them.")
    if not path.is_dir():
        yield from _unpacked(path)
        return
    for file in sorted(path.rglob("*")):
        if file.is_file() and not _is_hidden(file.relative_to(path).parts):
            yield from _unpacked(file)


def _unpacked(path: Path) -> Iterator[LogFile]:
    if not zipfile.is_zipfile(path):
        yield LogFile(str(path), lambda: path.open("rb"))
        return
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and not _is_hidden(PurePosixPath(member.filename).parts):
                yield LogFile(f"{path}/{member.filename}", partial(archive.open, member))


def _is_hidden(parts: tuple[str, ...]) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in parts)

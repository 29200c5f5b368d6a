"""Files that are whole or absent, and that say which format version they are in."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uatr.errors import UatrError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps its ending, by which Keras and soundfile choose a format.
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, content: dict[str, Any], *, version: int, indent: int | None = 1) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps({"format": version, **content}, indent=indent) + "\n", encoding="utf-8")


def parse_json(text: bytes, name: object, *, version: int) -> dict[str, Any]:
    """The content of a versioned JSON document, without its `format` key."""
    try:
        content: dict[str, Any] = json.loads(text)
        found = int(content.pop("format"))
    except (ValueError, KeyError, AttributeError, TypeError):
        raise UatrError(f"{name} is damaged.", "Delete it, and run the stage that made it again.") from None
    if found > version:
        raise UatrError(
            f"{name} is in format {found}, and this release reads up to format {version}.", "Upgrade uatr."
        )
    return content


def read_json(path: Path, *, version: int) -> dict[str, Any]:
    return parse_json(path.read_bytes(), path, version=version)


def fingerprint(*parts: object) -> str:
    """A short digest of JSON-like values, by which a stage knows that its inputs have changed."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.blake2b(text.encode(), digest_size=10).hexdigest()

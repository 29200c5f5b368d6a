"""Writing tables in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from uatr.base.storage import replacing

_FORMULA = re.compile(r"(^|[;\t\r\n])([ \"]*[=+@-])")
_GUARDED = re.compile(r"(^|[;\t\r\n])'([ \"]*[=+@-])")


@contextmanager
def csv_rows(path: Path, header: Iterable[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes one row."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(_guarded(header))
        yield lambda cells: writer.writerow(_guarded(cells))


def tabbed(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_guarded, rows))
    return text.getvalue()


def _guarded(cells: Iterable[object]) -> list[object]:
    return [as_text(cell) if isinstance(cell, str) else cell for cell in cells]


def as_text(cell: str) -> str:
    """With an apostrophe before what a spreadsheet would run, also where it splits cells at ; or a tab."""
    return _FORMULA.sub(r"\1'\2", cell)


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return _GUARDED.sub(r"\1\2", cell) if "'" in cell else cell

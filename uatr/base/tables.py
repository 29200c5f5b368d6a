"""Tables as people save them: CSV with any common separator, or a spreadsheet."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from uatr.base.cells import from_text
from uatr.base.errors import UatrError
from uatr.base.labels import tidy

MAX_BYTES = 512 << 20
_HEADER_SEARCH_ROWS = 30
_SEPARATORS = ",;\t|"

Line = tuple[int, list[str]]
Columns = Mapping[str, Sequence[str]]
"""For each column that a reader wants, the other headings that people give it."""


class MissingColumn(UatrError):
    """The file is not the kind of table that was looked for."""


@dataclass
class Table:
    path: Path
    places: dict[str, int]
    lines: list[Line]
    header: Sequence[str] = ()

    def __iter__(self) -> Iterator["Row"]:
        return (Row(self, number, cells) for number, cells in self.lines)

    def column(self, place: int) -> Iterator[str]:
        return (cells[place] for _, cells in self.lines if place < len(cells))

    @cached_property
    def has_decimal_commas(self) -> bool:
        """Whether some number here can only be read with the comma as its decimal mark."""
        pattern = re.compile(r"\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d{3}")
        return any(pattern.fullmatch(cell) for _, cells in self.lines for cell in cells)


@dataclass(slots=True)
class Row:
    table: Table
    line: int
    cells: list[str]

    def __getitem__(self, column: str) -> str:
        """The cell's text, or nothing where the table or this row lacks the column."""
        place = self.table.places.get(column, len(self.cells))
        return from_text(self.cells[place]) if place < len(self.cells) else ""

    def error(self, cause: str, remedy: str) -> UatrError:
        return UatrError(f"{self.table.path}, line {self.line}: {cause}.", remedy)

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"{column} is empty", "Fill it in, or delete the row.")
        return self[column]

    def seconds(self, column: str) -> float:
        """A time written as `90.5`, `90,5` or `0:01:30.5`."""
        text = self.required(column)
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) and ("," in text) != self.table.has_decimal_commas:
            raise self.error(
                f"{column} is {text}, which could be thousands or a decimal",
                "Write every number with the same decimal mark, and with no thousands separator.",
            )
        clock = re.fullmatch(r"(\d+):(\d\d):(.+)", text)
        hours, minutes, rest = clock.groups() if clock else ("0", "0", text)
        try:
            seconds = int(hours) * 3600 + int(minutes) * 60 + float(rest.replace(",", "."))
        except ValueError:
            seconds = math.nan
        if not 0 <= seconds < 1e10:
            raise self.error(f"{column} is {text!r}, not a time", "Write seconds, such as 90.5, or h:mm:ss.")
        return seconds


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> Table:
    """The rows under the first line that names every `required` column."""
    wanted = {**required, **(optional or {})}
    # The line that comes nearest to being the header is named in the error.
    fewest_missing = list(required)
    nearest_header: list[str] = []
    for lines in _readings(path):
        for _, cells in islice(lines, _HEADER_SEARCH_ROWS):
            places = _places(cells, wanted)
            missing = [column for column in required if column not in places]
            if not missing:
                return _table(path, cells, places, lines)
            if len(missing) < len(fewest_missing):
                fewest_missing = missing
                nearest_header = cells
    headings = f": its headings are {', '.join(nearest_header)}" if nearest_header else ""
    raise MissingColumn(
        f"{path} has no {' or '.join(fewest_missing)} column{headings}.",
        f"Give it a header row with {', '.join(required)}.",
    )


def _table(path: Path, header: list[str], places: dict[str, list[int]], lines: Iterator[Line]) -> Table:
    # Tables pasted together repeat their header.
    table = Table(path, {}, [(number, cells) for number, cells in lines if cells != header], header)
    for column, candidates in places.items():
        place = table.places[column] = next((one for one in candidates if any(table.column(one))), candidates[0])
        if sum(tidy(cell) == tidy(header[place]) for cell in header) > 1:
            raise UatrError(f"{path} has two {column} columns.", "Delete or rename one.")
    for row in table:
        if any(row.cells[len(header) :]):
            raise row.error("it has more cells than the header", "Put quotes round a cell that holds a comma.")
    return table


def _places(header: list[str], wanted: Columns) -> dict[str, list[int]]:
    """For each column, the places of the headings that it may have, the likeliest first."""

    def bare(heading: str) -> str:
        return re.sub(r"[\W_]", "", tidy(heading))

    headings = [bare(cell) for cell in header]
    places = {}
    for column, others in wanted.items():
        if found := [headings.index(name) for name in map(bare, (column, *others)) if name in headings]:
            places[column] = found
    return places


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UatrError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a table.", "Split the data set.")
    if len(data := path.read_bytes()) <= 3:  # at most a byte-order mark, which the library would complain of
        return ""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def split_lines(path: Path, text: str, separator: str) -> Iterator[Line]:
    """Numbered rows with their cells stripped, leaving out empty rows and comments."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not cells[0].startswith("# "):
                if any("\n" in cell and separator in cell for cell in cells) and text.count('"') % 2:
                    raise csv.Error("a quotation mark is never closed")
                yield reader.line_num, cells
    except csv.Error as error:
        raise UatrError(f"{path}, line {reader.line_num}: {error}.", "Mend it, or save it as CSV again.") from None


def _readings(path: Path) -> Iterator[Iterator[Line]]:
    """Each way to read the file as rows: its sheets, or its possible separators."""
    if path.suffix.lower() != ".xlsx":
        text = read_text(path)
        yield from (split_lines(path, text, separator) for separator in _SEPARATORS if separator in text)
        return
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError):
        raise UatrError(f"{path} is not a readable spreadsheet.", "Save it again as .xlsx or CSV.") from None
    for sheet in book.worksheets:
        rows = (["" if cell is None else str(cell).strip() for cell in row] for row in sheet.values)
        yield ((number, cells) for number, cells in enumerate(rows, 1) if any(cells))

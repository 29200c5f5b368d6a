"""Numbers and tables for a terminal."""

from collections.abc import Iterable, Sequence


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def printable(text: str) -> str:
    """With no control character, by which a name could break a line or drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns of numbers are set to the right."""
    cells = [list(header), *([printable(str(cell)) for cell in row] for row in rows)]
    columns = []
    for column in zip(*cells, strict=True):
        is_numeric = all(cell[:1] in "0123456789–-+" for cell in column[1:])
        width = max(map(len, column))
        columns.append([cell.rjust(width) if is_numeric else cell.ljust(width) for cell in column])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))

"""Giving each passage in a log one `close`, whatever kills and damage have done to it."""

from collections.abc import Iterable, Iterator

from uatr.live.outputs.log.table import Entry, Loss
from uatr.runtime.lines import EventLine, UpdateLine, WindowLine
from uatr.runtime.open_passage import OpenPassage


def with_cut_passages_closed(rows: Iterable[Entry | Loss]) -> Iterator[Entry]:
    """The entries in order, and a `close` marked as cut short for each `open` that has none."""
    passage, source = OpenPassage(), ""
    # Lost rows may have held the passage's close, so the windows after them say nothing of its length.
    after_loss = False
    last_window: WindowLine | None = None
    # A stored close that was cut short waits too, since the true one may follow in a later file.
    stored_close: EventLine | None = None
    for row in rows:
        if isinstance(row, Loss):
            after_loss |= row.may_hide_event
            continue
        if isinstance(row.line, EventLine):
            if closing := stored_close or passage.closing_line():
                is_same = row.source == source and _identity(row.line) == _identity(closing)
                # A log begun in mid-passage, in place of a damaged one, repeats the `open`.
                if not (is_same and (after_loss or row.line.state == "close")):
                    yield Entry(source, closing)
            passage, source, after_loss = OpenPassage(), row.source, False
            stored_close = row.line if row.line.cut_short else None
            if stored_close:
                continue
            if last_window:  # by which it can tell when time starts again
                passage.follow(last_window)
            passage.follow(row.line)
        elif isinstance(row.line, WindowLine):
            last_window = row.line
            if row.source == source and not after_loss:
                passage.follow(row.line)
        elif isinstance(row.line, UpdateLine) and row.source == source and not after_loss:
            passage.follow(row.line)
        yield row
    if closing := stored_close or passage.closing_line():
        yield Entry(source, closing)


def _identity(event: EventLine) -> tuple[object, ...]:
    return event.boot_id, event.event, event.start_s

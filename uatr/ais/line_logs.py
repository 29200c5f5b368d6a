"""Logs with a message on each line: NMEA and JSON."""

import math
from collections.abc import Iterator
from typing import TextIO

from uatr.ais.nearby import Area
from uatr.ais.sentences import MAX_LINE, Decoder
from uatr.ais.traffic import Report, Ship, Traffic, add_ships, thinned

_BATCH = 40_000


def read_lines(text: TextIO, area: Area) -> Iterator[Traffic]:
    decoder = Decoder()
    reports: list[Report] = []
    heard_s: list[float] = []
    ships: dict[int, Ship] = {}
    untimed_lines = 0
    follows_untimed = False
    while line := text.readline(2 * MAX_LINE):
        message = decoder.feed(line)
        if not message or not message.is_received:
            continue
        if message.ship:
            add_ships(ships, [message.ship])
        if math.isnan(message.time_s):
            untimed_lines += 1
            follows_untimed = True
            continue
        # Where only some lines have times, ships are missing, so the log must not vouch for an empty sea.
        if not follows_untimed:
            heard_s.append(message.time_s)
        follows_untimed = False
        if message.report:
            reports.append(message.report)
        if len(heard_s) + len(reports) >= _BATCH:
            yield area.keep(Traffic.of(reports, heard_s=thinned(heard_s)))
            reports, heard_s = [], []
    yield area.keep(Traffic.of(reports, heard_s=thinned(heard_s)))
    yield Traffic(ships=ships, bad_lines=decoder.bad_lines, untimed_lines=untimed_lines)

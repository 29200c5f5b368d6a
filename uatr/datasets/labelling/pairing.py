"""Pairing one station's audio with the stretches that its AIS gives."""

from bisect import bisect_left
from collections.abc import Iterator

from uatr.ais.periods import Period, merged, within, without
from uatr.ais.ship_types import type_name
from uatr.ais.stretches import Ranges, Stretch, find_stretches
from uatr.ais.tracks import Tracks
from uatr.base.labels import BACKGROUND, UNKNOWN
from uatr.datasets.labelling.manifest import Labelled
from uatr.datasets.labelling.site import Site

SHORTEST_S = 8.0
# A table gives its times in hundredths of a second.
_SHORTEST_ROW_S = 0.02


def pair(site: Site, tracks: Tracks, covered: list[Period], ranges: Ranges) -> Iterator[Labelled]:
    """A row for each file's part of each stretch."""
    not_background = merged([*site.no_signal, *site.vessel_heard])
    usable = [
        Stretch(part, stretch.mmsi)
        for stretch in find_stretches([audio.period for audio in site.audio], covered, tracks, ranges)
        for part in without(stretch.period, not_background if stretch.mmsi is None else site.no_signal)
        if part.seconds >= SHORTEST_S
    ]
    periods = [stretch.period for stretch in usable]
    ends_s = [period.end_s for period in periods]
    for audio in site.audio:
        for part in within(audio.period, periods):
            if part.seconds < _SHORTEST_ROW_S:
                continue
            mmsi = usable[bisect_left(ends_s, part.end_s)].mmsi
            if mmsi is None:
                yield Labelled(site.name, audio.during(part), BACKGROUND)
                continue
            ship = tracks.ship(mmsi)
            label = type_name(ship.type_code) if ship.type_code else UNKNOWN
            ranges_m = [one.range_m for one in tracks.closest(part.start_s, part.end_s) if one.mmsi == mmsi]
            yield Labelled(site.name, audio.during(part), label, ship, min(ranges_m, default=None))

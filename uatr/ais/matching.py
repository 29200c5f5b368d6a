"""Which ship made a passage, if any that sent AIS could have."""

import math
from dataclasses import dataclass
from typing import Literal

from uatr.ais.coverage import Coverage
from uatr.ais.ship_types import type_name
from uatr.ais.tracks import Approach, Tracks
from uatr.ais.traffic import Ship
from uatr.audio.stamps import iso_time

FARTHEST_M = 8000
"""No ship is given as the cause of a sound from further than this."""
KEPT_WITHIN_M = 20_000
"""Reports this near are enough to follow a fast ship into that range."""
SLACK_S = 120
"""How far a sound's peak may be from the closest approach: ships are loudest astern, and clocks drift."""
_ALWAYS_AUDIBLE_M = 2000
_PASS_S = 900
_CLEARLY_NEARER = 2  # 6 dB, with spherical spreading


@dataclass(frozen=True)
class AisMatch:
    """With `several`, the ship is the likeliest of them."""

    state: Literal["matched", "several", "none", "no_coverage"]
    mmsi: int | None = None
    vessel_name: str | None = None
    ais_type: str | None = None
    cpa_m: int | None = None
    """The range at the closest point of approach."""
    cpa_time: str | None = None


NO_COVERAGE = AisMatch("no_coverage")


def ais_type(ship: Ship) -> str | None:
    """None for a ship that has not said."""
    return type_name(ship.type_code) if ship.type_code else None


def reach_m(ship: Ship) -> float:
    """How far a ship may be heard: 3, 5 or 8 km, by its length or else its type."""
    if ship.length_m:
        return 3000 if ship.length_m < 30 else 5000 if ship.length_m < 100 else FARTHEST_M
    by_type = {"pleasurecraft": 3000, "sailing": 3000, "cargo": FARTHEST_M, "tanker": FARTHEST_M}
    return by_type.get(type_name(ship.type_code), 5000)


def match_passage(
    tracks: Tracks,
    coverage: Coverage,
    start_s: float,
    peak_s: float,
    end_s: float,
    *,
    recorded_s: tuple[float, float] = (-math.inf, math.inf),
) -> AisMatch:
    """All times are Unix times. `recorded_s` is when the recording began and ended, either of which may hide a peak."""

    def share_of_reach(approach: Approach) -> float:
        return approach.range_m / reach_m(tracks.ship(approach.mmsi))

    around_peak = peak_s - SLACK_S, peak_s + SLACK_S
    # A distant ship that was much nearer before or after would have been loudest then.
    whole_pass = tracks.closest(max(peak_s - _PASS_S, recorded_s[0]), min(peak_s + _PASS_S, recorded_s[1]))
    limit_m = {one.mmsi: max(_ALWAYS_AUDIBLE_M, _CLEARLY_NEARER * one.range_m) for one in whole_pass}
    causes = [
        one
        for one in sorted(tracks.closest(*around_peak), key=share_of_reach)
        if share_of_reach(one) <= 1 and one.range_m <= limit_m.get(one.mmsi, math.inf)
    ]
    unseen = min(map(share_of_reach, tracks.closest_while_silent(peak_s, peak_s)), default=math.inf)
    if not causes:
        return AisMatch("none") if coverage.covers(start_s, end_s) and unseen > 1 else NO_COVERAGE

    likeliest, *others = causes
    if not coverage.covers(peak_s, peak_s) or unseen < share_of_reach(likeliest):
        return NO_COVERAGE
    rival = min([unseen, *map(share_of_reach, others)])
    is_alone = rival > 1 or rival > _CLEARLY_NEARER * share_of_reach(likeliest)
    closest = _closest_approach(tracks, likeliest, *around_peak)
    ship = tracks.ship(closest.mmsi)
    return AisMatch(
        state="matched" if is_alone else "several",
        mmsi=closest.mmsi,
        vessel_name=ship.name or None,
        ais_type=ais_type(ship),
        cpa_m=round(closest.range_m),
        cpa_time=iso_time(closest.time_s),
    )


def _closest_approach(tracks: Tracks, found: Approach, start_s: float, end_s: float) -> Approach:
    """Looks beyond the two times only where the ship was nearest at one, so that a ferry's next pass is not taken."""
    if start_s < found.time_s < end_s:
        return found
    wider = (start_s - _PASS_S, end_s) if found.time_s <= start_s else (start_s, end_s + _PASS_S)
    return next(one for one in tracks.closest(*wider) if one.mmsi == found.mmsi)

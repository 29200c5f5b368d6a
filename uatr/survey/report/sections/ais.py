"""The passages beside the AIS log: which had none, which ships went unheard, and how good the model's types are."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from uatr.ais.ship_types import TYPE_NAMES
from uatr.survey.report.station import ShipPass, Station

_RANGE_EDGES_M = (0, 500, 1000, 2000, 4000, 8000)
_UNHEARD_WITHIN_M = 2000
_LISTED = 10


class RangeRow(NamedTuple):
    name: str
    passed: int
    heard: int


class Ais(NamedTuple):
    states: Counter[str]
    covered: int
    ranges: list[RangeRow]
    masked: int
    unheard: int
    nearest_unheard: list[ShipPass]
    types: Counter[tuple[str, str]]
    """Matched passages, by the ship's type and the model's."""
    ship_types: list[str]
    model_types: list[str]
    agreeing: int
    typed: int
    """Those to which the model gives one of AIS's types. Other names cannot be compared."""


def facts(station: Station) -> Ais | None:
    if not (station.ais_states or station.ships):
        return None
    judged = [ship for ship in station.ships if ship.heard != "masked"]
    unheard = [ship for ship in judged if ship.heard == "no" and ship.cpa_m <= _UNHEARD_WITHIN_M]
    types = station.ais_types
    return Ais(
        states=station.ais_states,
        covered=station.ais_covered,
        ranges=[row for near_m, far_m in pairwise(_RANGE_EDGES_M) if (row := _row(judged, near_m, far_m)).passed],
        masked=len(station.ships) - len(judged),
        unheard=len(unheard),
        nearest_unheard=sorted(unheard, key=lambda ship: ship.cpa_m)[:_LISTED],
        types=types,
        ship_types=sorted({ship_type for ship_type, _ in types}),
        model_types=sorted({label for _, label in types}),
        agreeing=sum(count for (ship_type, label), count in types.items() if ship_type == label),
        typed=sum(count for (_, label), count in types.items() if label in TYPE_NAMES),
    )


def _row(ships: list[ShipPass], near_m: int, far_m: int) -> RangeRow:
    own = [ship for ship in ships if near_m < max(ship.cpa_m, 1) <= far_m]
    return RangeRow(f"{near_m / 1000:g} to {far_m / 1000:g} km", len(own), sum(ship.heard == "yes" for ship in own))

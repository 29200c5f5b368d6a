"""What an AIS log says: where ships were, what they are, and when the receiver was working."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from uatr.base.text import printable

HEARD_STEP_S = 10.0
MOORED_STATUSES = (1, 5, 6)  # at anchor, moored and aground
_MAX_NAME = 64
_COLUMNS = {"time_s": float, "mmsi": np.int64, "latitude": float, "longitude": float, "speed_kn": float, "moored": bool}


@dataclass(frozen=True)
class Ship:
    mmsi: int
    name: str = ""
    type_code: int | None = None
    length_m: float | None = None

    def updated(self, newer: "Ship") -> "Ship":
        """With whatever `newer` knows. Small craft send their name and their type in separate messages."""
        return Ship(
            self.mmsi, newer.name or self.name, newer.type_code or self.type_code, newer.length_m or self.length_m
        )


class Report(NamedTuple):
    """One row of `Traffic`."""

    time_s: float
    mmsi: int
    latitude: float
    longitude: float
    speed_kn: float
    moored: bool


def _empty(dtype: type) -> Any:
    return field(default_factory=lambda: np.empty(0, dtype))


@dataclass(frozen=True, eq=False)
class Traffic:
    """Vessels' position reports, as columns. After `join` they are in order of time."""

    time_s: NDArray[np.float64] = _empty(float)  # noqa: RUF009
    """Seconds since 1970, in UTC."""
    mmsi: NDArray[np.int64] = _empty(np.int64)  # noqa: RUF009
    latitude: NDArray[np.float64] = _empty(float)  # noqa: RUF009
    longitude: NDArray[np.float64] = _empty(float)  # noqa: RUF009
    speed_kn: NDArray[np.float64] = _empty(float)  # noqa: RUF009
    """NaN where unknown."""
    moored: NDArray[np.bool_] = _empty(bool)  # noqa: RUF009
    """The status that the crew set: moored, at anchor or aground. Crews forget it, so look at the speed too."""
    ships: dict[int, Ship] = field(default_factory=dict)
    """By MMSI. A ship that never sent its name or type may be missing."""
    heard_s: NDArray[np.float64] = _empty(float)  # noqa: RUF009
    """Sorted times of good messages from any station, near or far: the first in every `HEARD_STEP_S`."""
    bad_lines: int = 0
    untimed_lines: int = 0
    """Good messages that were skipped for having no time."""
    nearest_left_out_m: float = math.inf
    """The range of the nearest report that was too far away to keep."""

    def __len__(self) -> int:
        return len(self.time_s)

    @classmethod
    def of(cls, reports: Sequence[Report], **others: Any) -> "Traffic":
        columns: dict[str, Any] = {
            name: np.array([getattr(report, name) for report in reports], dtype) for name, dtype in _COLUMNS.items()
        }
        return cls(**columns, **others)

    def rows(self, chosen: NDArray[Any]) -> "Traffic":
        """With only the reports that a mask or a list of places picks."""
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    def ship(self, mmsi: int) -> Ship:
        return self.ships.get(mmsi) or Ship(int(mmsi))


def join(parts: Iterable[Traffic]) -> Traffic:
    """All of them in order of time. A report that two logs or two receivers share is kept once."""
    parts = [Traffic(), *parts]
    ships: dict[int, Ship] = {}
    for part in parts:
        add_ships(ships, part.ships.values())
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
    whole = Traffic(
        **columns,
        ships=ships,
        heard_s=thinned(np.concatenate([part.heard_s for part in parts])),
        bad_lines=sum(part.bad_lines for part in parts),
        untimed_lines=sum(part.untimed_lines for part in parts),
        nearest_left_out_m=min(part.nearest_left_out_m for part in parts),
    )
    order = np.lexsort((whole.mmsi, whole.time_s))
    is_new = np.ones(len(order), bool)
    is_new[1:] = (np.diff(whole.time_s[order]) != 0) | (np.diff(whole.mmsi[order]) != 0)
    return whole.rows(order[is_new])


def ship_name(written: str) -> str:
    """On one line, and without the padding: AIS pads with @, and some tables with NUL."""
    return printable(" ".join(written.rstrip("@\0 ").split()))[:_MAX_NAME]


def add_ships(ships: dict[int, Ship], newer: Iterable[Ship]) -> None:
    for ship in newer:
        ships[ship.mmsi] = ships[ship.mmsi].updated(ship) if ship.mmsi in ships else ship


def thinned(times_s: ArrayLike) -> NDArray[np.float64]:
    """In order, and only the first in every `HEARD_STEP_S`."""
    ordered = np.unique(np.asarray(times_s, float))
    _, firsts = np.unique(ordered // HEARD_STEP_S, return_index=True)
    return ordered[firsts]


def is_vessel(mmsi: Any) -> Any:
    """False for aircraft (111…), distress beacons (97…) and aids to navigation (99…). Takes arrays too.

    A number that is too short counts as a vessel's: a transponder that was set up wrongly is still on a ship.
    """
    return (mmsi // 1_000_000 != 111) & (mmsi // 10_000_000 != 97) & (mmsi // 10_000_000 != 99)


def is_on_earth(latitude: Any, longitude: Any) -> Any:
    """AIS sends 91° and 181° for no position. Takes arrays too."""
    return (abs(latitude) <= 90) & (abs(longitude) <= 180)

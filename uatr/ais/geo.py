"""Ranges on a spherical Earth, which are within 0.6% of those on the WGS 84 ellipsoid."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

EARTH_RADIUS_M = 6_371_008.8


class Position(NamedTuple):
    """In degrees north and east."""

    latitude: float
    longitude: float


def range_m(origin: tuple[ArrayLike, ArrayLike], latitude: ArrayLike, longitude: ArrayLike) -> NDArray[np.float64]:
    """The great-circle distance from `origin`, which is a latitude and a longitude."""
    east, north, up = _seen_from(origin, latitude, longitude)
    return EARTH_RADIUS_M * np.arctan2(np.hypot(east, north), up)


def east_north_m(
    origin: tuple[ArrayLike, ArrayLike], latitude: ArrayLike, longitude: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Metres east and north of `origin`, on a flat map that keeps the range and bearing from there."""
    east, north, up = _seen_from(origin, latitude, longitude)
    distance_m = EARTH_RADIUS_M * np.arctan2(np.hypot(east, north), up)
    bearing = np.arctan2(east, north)
    return distance_m * np.sin(bearing), distance_m * np.cos(bearing)


def _seen_from(
    origin: tuple[ArrayLike, ArrayLike], latitude: ArrayLike, longitude: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """The unit vector from the Earth's centre to each place, along the origin's east, north and up."""
    origin_latitude, origin_longitude = map(np.radians, origin)
    latitude = np.radians(latitude)
    turn = np.radians(longitude) - origin_longitude
    along_meridian = np.cos(latitude) * np.cos(turn)
    east = np.cos(latitude) * np.sin(turn)
    north = np.cos(origin_latitude) * np.sin(latitude) - np.sin(origin_latitude) * along_meridian
    up = np.sin(origin_latitude) * np.sin(latitude) + np.cos(origin_latitude) * along_meridian
    return east, north, up

"""A position as users type it."""

from uatr.ais.geo import Position
from uatr.ais.traffic import is_on_earth
from uatr.base.errors import UatrError
from uatr.base.text import printable


def position_from(text: str) -> Position:
    """From `LAT,LON` in decimal degrees."""
    try:
        latitude, longitude = map(float, text.replace("−", "-").split(","))
        if is_on_earth(latitude, longitude):
            return Position(latitude, longitude)
    except ValueError:
        pass
    raise UatrError(
        f"{printable(text)} is not a position.",
        "Write the latitude and then the longitude in degrees, with south and west negative, such as 48.558,-123.173.",
    )

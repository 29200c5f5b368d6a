"""Times as results write them."""

from datetime import timedelta

from uatr.audio.name_times import EPOCH
from uatr.audio.times import start_time

__all__ = ["iso_time", "start_time"]


def iso_time(unix_s: float | None) -> str | None:
    """`2027-01-02T10:00:12.000Z`, or None for an unknown time."""
    if unix_s is None:
        return None
    # `datetime.fromtimestamp` fails after 2038 where the C library counts seconds in 32 bits.
    return (EPOCH + timedelta(0, round(unix_s, 3))).isoformat(timespec="milliseconds") + "Z"

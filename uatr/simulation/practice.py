"""The practice site of the demo and the tutorial: five days of unlabelled recordings, and an AIS log.

To keep it small, the recorder wakes only briefly, and each ship comes closest just then.
"""

from pathlib import Path

import numpy as np

from uatr.base.ownership import Output
from uatr.simulation.demo import simulate, write_wav
from uatr.simulation.traffic import LATITUDE, LONGITUDE, Transit, recording_name, write_ais

RECORDINGS, AIS_LOG = "recordings", "ais.csv"
POSITION = f"{LATITUDE},{LONGITUDE}"
_STATION = "simulated-buoy"
_WAKES_EVERY_S, _AWAKE_S = 2 * 3600, 24
_SHIPS = ("cargo", "tanker", "tug") * 11
_SHIPS_WITHOUT_AIS = 3
_FIRST_MMSI = 227_000_100
_STARTS_S = range(0, 5 * 24 * 3600, _WAKES_EVERY_S)


def _name(start_s: int) -> str:
    return f"{RECORDINGS}/{_STATION}/{recording_name(start_s)}"


def site_outputs(folder: Path) -> dict[str, Output]:
    """What is still to be written in `folder`. The AIS log comes last, and a site that has it is left as it is."""
    if (folder / AIS_LOG).exists():
        return {}
    return {name: Output() for name in (*map(_name, _STARTS_S), AIS_LOG)}


def _transits() -> dict[int, Transit]:
    """Each ship, by the start of the recording that holds it."""
    random = np.random.default_rng(0)
    starts_s = random.choice(_STARTS_S, len(_SHIPS), replace=False).tolist()
    return {
        start_s: Transit(
            mmsi=_FIRST_MMSI + number,
            kind=kind,
            closest_s=start_s + _AWAKE_S / 2,
            north_m=random.uniform(200, 1200),
            name=f"SIMULATED {number + 1}",
        )
        for number, (kind, start_s) in enumerate(zip(_SHIPS, starts_s, strict=True))
    }


def write_site(folder: Path) -> None:
    transits = _transits()
    for start_s in _STARTS_S:
        if ship := transits.get(start_s):
            sound = simulate(ship.kind, vessel=ship.mmsi, passage=0, seconds=_AWAKE_S)
        else:
            sound = simulate("background", vessel=start_s, passage=0, seconds=_AWAKE_S)
        write_wav(folder / _name(start_s), sound)
    sending = list(transits.values())[:-_SHIPS_WITHOUT_AIS]
    write_ais(folder / AIS_LOG, sending, until_s=_STARTS_S.stop)

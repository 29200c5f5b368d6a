"""When vessels were there, how many and how loud, in plain sentences."""

import math
from collections import Counter
from collections.abc import Sequence

from uatr.survey.report import wording
from uatr.survey.report.station import Station


def period_of(stations: Sequence[Station]) -> str:
    """Empty if none is dated."""
    if not (dated := [station for station in stations if station.dated]):
        return ""
    first = min(station.clock(station.start_s) for station in dated)
    last = max(station.clock(station.end_s - 1) for station in dated)
    return wording.period(first, last)


def summary_of(stations: Sequence[Station]) -> list[str]:
    listened_s = sum(station.listened_s for station in stations)
    if not listened_s:
        return ["No usable audio was heard, so nothing is known of vessels."]
    effort = f"{wording.duration(listened_s)} of listening"
    if len(stations) > 1:
        effort += f" at {len(stations)} stations"
    if period := period_of(stations):
        effort += f" ({period})"
    if not (passages := sum(len(station.passages) for station in stations)):
        return [f"No vessel passed in {effort}."]
    share = wording.share(sum(station.vessel_s for station in stations) / listened_s)
    sentences = [
        f"{wording.counted(passages, 'passage')} in {effort}.",
        f"A vessel was there for {share} of that time.",
    ]
    if checks := sum((station.checks for station in stations), Counter[str]()):
        kinds = ", ".join(f"{count:,} {check}" for check, count in checks.most_common())
        sentences.append(f"A person has checked {checks.total():,} of the passages ({kinds}).")
    if covered := sum(station.ais_covered for station in stations):
        without = sum(station.ais_states["none"] for station in stations)
        sentences.append(
            f"Of the {wording.counted(covered, 'passage')} that the AIS log covers, {without:,} had no AIS."
        )
    visited = [station for station in stations if len(station.passages)]
    busiest = max(visited, key=lambda station: (station.dated, station.vessel_share or 0))
    if len(stations) > 1:
        sentences.append(f"The busiest station was {busiest.name}, at {wording.share(busiest.vessel_share)}.")
    return sentences + _loudness(busiest, "Its" if len(stations) > 1 else "The")


def _loudness(station: Station, owner: str) -> list[str]:
    if not station.levels or math.isnan(with_db := station.levels.median_db(with_vessel=True)):
        return []
    level = f"{wording.decibels(with_db)}\xa0{wording.unit(station.unit)}"
    sentence = f"{owner} median broadband level with a vessel was {level}"
    if math.isnan(rise_db := with_db - station.levels.median_db(with_vessel=False)):
        return [f"{sentence}."]
    if round(rise_db, 1) == 0:
        return [f"{sentence}, the same as without."]
    return [f"{sentence}, which is {abs(rise_db):.1f}\xa0dB {'more' if rise_db >= 0 else 'less'} than without."]

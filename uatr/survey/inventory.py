"""What an archive with no labels holds: its stations, dates, rates, duty cycles and gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from pathlib import Path
from statistics import median, median_low

from uatr.audio.stamps import iso_time
from uatr.audio.times import date_files
from uatr.base.text import table
from uatr.base.workers import Workers
from uatr.survey.archive import Station, arrange
from uatr.survey.files import find_files
from uatr.survey.probes import Index

# A recorder wakes a little early or late.
_JITTER_S = 2.0
_GAPS_SHOWN = 5


@dataclass
class DutyCycle:
    on_s: float
    every_s: float


@dataclass
class Gap:
    time: str | None
    seconds: float


@dataclass
class StationSummary:
    station: str
    files: int
    time: str | None
    end_time: str | None
    seconds: float
    rates_hz: list[int]
    duty_cycle: DutyCycle | None
    gaps: list[Gap]
    """Pauses other than the duty cycle's own."""


@dataclass
class Inventory:
    stations: list[StationSummary]
    undated_files: int
    undated_seconds: float
    undated_rates_hz: list[int]
    warnings: list[str]
    skipped: list[str]


def take_inventory(path: Path, zone: tzinfo, time_format: str | None, channel: int, workers: Workers) -> Inventory:
    skipped: list[str] = []
    names, index = find_files([path], skipped.append), Index(None, zone, channel)
    times = date_files(list(names), zone, time_format)
    index.probe(names, workers)
    archive = arrange({file: name for file, name in names.items() if file in index.probes}, times, index)
    summaries = list(map(_summarise, archive.stations))
    undated = [summary for summary in summaries if summary.time is None]
    return Inventory(
        stations=[summary for summary in summaries if summary.time is not None],
        undated_files=len(undated),
        undated_seconds=sum(summary.seconds for summary in undated),
        undated_rates_hz=sorted({rate_hz for summary in undated for rate_hz in summary.rates_hz}),
        warnings=archive.warnings,
        skipped=[*skipped, *sorted(index.failures.values()), *archive.copies.values()],
    )


def _summarise(station: Station) -> StationSummary:
    streams, duty_cycle = station.streams, duty_cycle_of(station)
    usual_pause_s = duty_cycle.every_s - duty_cycle.on_s + _JITTER_S if duty_cycle else 0
    end_times = [stream.stretches[-1].unix_time(stream.stretches[-1].end / stream.rate_hz) for stream in streams]
    gaps = [
        Gap(iso_time(end_time), round(pause_s, 3))
        for (earlier, later), end_time in zip(pairwise(streams), end_times, strict=False)
        if (pause_s := earlier.pause_before(later)) > usual_pause_s
    ]
    return StationSummary(
        station=station.name,
        files=len({stretch.path for stream in streams for stretch in stream.stretches}),
        time=iso_time(streams[0].stretches[0].unix_s),
        end_time=iso_time(max(filter(None, end_times), default=None)),
        seconds=round(sum(stream.seconds for stream in streams), 3),
        rates_hz=sorted({stream.rate_hz for stream in streams}),
        duty_cycle=duty_cycle,
        gaps=gaps,
    )


def duty_cycle_of(station: Station) -> DutyCycle | None:
    """The length and period that most of a station's streams share, if at least two cycles do."""
    cycles = [DutyCycle(one.seconds, one.seconds + one.pause_before(later)) for one, later in pairwise(station.streams)]
    if not cycles:
        return None
    on_s, every_s = median(cycle.on_s for cycle in cycles), median_low(cycle.every_s for cycle in cycles)
    usual = sum(max(abs(cycle.on_s - on_s), abs(cycle.every_s - every_s)) <= _JITTER_S for cycle in cycles)
    is_regular = usual >= max(2, len(cycles) / 2) and every_s > on_s
    return DutyCycle(round(on_s, 1), round(every_s, 1)) if is_regular else None


def describe(inventory: Inventory) -> Iterator[str]:
    """The table of stations, and then their longest gaps."""
    rows = [
        [
            one.station,
            one.files,
            _to_the_second(one.time),
            _to_the_second(one.end_time),
            f"{one.seconds / 3600:.2f}",
            _kilohertz(one.rates_hz),
            f"{one.duty_cycle.on_s:g} s in {one.duty_cycle.every_s:g} s" if one.duty_cycle else "none",
            len(one.gaps),
        ]
        for one in inventory.stations
    ]
    if inventory.undated_files:
        hours, rates = f"{inventory.undated_seconds / 3600:.2f}", _kilohertz(inventory.undated_rates_hz)
        rows.append(["(undated)", inventory.undated_files, "–", "–", hours, rates, "–", "–"])
    yield table(["station", "files", "from (UTC)", "to (UTC)", "hours", "kHz", "duty cycle", "gaps"], rows)
    longest = [
        [one.station, _to_the_second(gap.time), f"{gap.seconds:.0f}"]
        for one in inventory.stations
        for gap in sorted(one.gaps, key=lambda gap: -gap.seconds)[:_GAPS_SHOWN]
    ]
    if longest:
        yield "\n" + table(["longest gaps", "from (UTC)", "seconds"], longest)


def _to_the_second(time: str | None) -> str:
    return (time or "").partition(".")[0].replace("T", " ")


def _kilohertz(rates_hz: list[int]) -> str:
    return ", ".join(f"{rate_hz / 1000:g}" for rate_hz in rates_hz)

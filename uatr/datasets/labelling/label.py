"""From recordings and AIS to a manifest. None is written if their clocks or places disagree."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from uatr.ais.clocks import Listening, check_stations
from uatr.ais.coverage import Coverage
from uatr.ais.logs import WITHIN_M, read_ais
from uatr.ais.periods import Period, within
from uatr.ais.stretches import Ranges, covered_periods
from uatr.ais.tracks import Tracks
from uatr.ais.traffic import Traffic
from uatr.audio.stamps import iso_time
from uatr.base.errors import UatrError
from uatr.base.ownership import Output, writing
from uatr.base.workers import Workers
from uatr.datasets.checks import some
from uatr.datasets.labelling.from_archive import Archive
from uatr.datasets.labelling.from_log import read_buoy
from uatr.datasets.labelling.manifest import Labelled, write_manifest
from uatr.datasets.labelling.pairing import pair
from uatr.datasets.labelling.site import Site
from uatr.survey.log_ais import is_runner_log
from uatr.survey.stations import StationTable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    ais: list[Path]
    stations: StationTable
    time_format: str | None
    ranges: Ranges


def label(paths: list[Path], manifest: Path, options: Options, workers: Workers) -> list[Labelled]:
    """`paths` are audio files, folders of them, and runners' logs."""
    logs = [path for path in paths if is_runner_log(path)]
    audio = [path for path in paths if path not in logs]
    if manifest.suffix.lower() != ".csv":
        raise UatrError(f"{manifest} is not the name of a CSV file.", "Give --output a name such as labels.csv.")
    if audio and not options.ais:
        raise UatrError("Audio needs an AIS log to label it.", "Name the log, or a folder of logs, with --ais.")
    if options.ais and not audio:
        raise UatrError("A runner's clips are labelled from the AIS in its own log.", "Leave out --ais.")

    with writing(manifest.parent, "`uatr label`", {manifest.name: Output()}):
        rows = _label_archive(audio, manifest, options, workers) if audio else []
        for place in logs:
            site, traffic = read_buoy(place, options.stations)
            rows += _label_sites([site], traffic, options.ranges)
        if not rows:
            raise UatrError(
                "No audio can be labelled: no vessel was alone near the hydrophone, and the sea was never empty.",
                "In busy water, lower --alone-within and --empty-within. Otherwise raise --within.",
            )
        write_manifest(manifest, rows)
    return rows


def _label_archive(paths: list[Path], manifest: Path, options: Options, workers: Workers) -> list[Labelled]:
    stations, ranges = options.stations, options.ranges
    positions = {one.position for one in (stations.defaults, *stations.rows.values()) if one.position}
    if not positions:
        raise UatrError(
            "The hydrophone's position is not known.",
            "Give --position LAT,LON, or --stations with a table that has latitude and longitude.",
        )
    archive = Archive(paths, stations, options.time_format, manifest)
    # Twice the range, so that a ship's track is known before it comes within it.
    kept_within_m = max(WITHIN_M, 2 * ranges.alone_within_m, 2 * ranges.empty_within_m)
    traffic = read_ais(options.ais, sorted(positions), kept_within_m)
    _check_positions(positions, traffic)
    return _label_sites(archive.sites(workers), traffic, ranges)


def _check_positions(positions: Collection[tuple[float, float]], traffic: Traffic) -> None:
    """Before hours of work on the audio, refuse a log that is far from every station."""
    mismatches = check_stations([Listening(str(position), [], Tracks(traffic, position)) for position in positions])
    if len(mismatches) == len(positions):
        first = next(iter(mismatches.values()))
        raise UatrError(f"No labels are written. {first.cause}", first.remedy)


def _label_sites(sites: Sequence[Site], traffic: Traffic, ranges: Ranges) -> list[Labelled]:
    tracks = {position: Tracks(traffic, position) for position in {site.position for site in sites}}
    listening = [Listening(site.name, site.peaks_unix_s, tracks[site.position], site.zone) for site in sites]
    if mismatches := check_stations(listening):
        first = next(iter(mismatches.values()))
        names = [name for name, mismatch in mismatches.items() if mismatch.cause == first.cause]
        raise UatrError(f"No labels are written. {first.cause} Stations: {some(names)}.", first.remedy)
    covered = covered_periods(Coverage(traffic.heard_s))
    _check_coverage([audio.period for site in sites for audio in site.audio], covered)
    return [row for site in sites for row in pair(site, tracks[site.position], covered, ranges)]


def _check_coverage(recorded: list[Period], covered: list[Period]) -> None:
    recorded_s = sum(period.seconds for period in recorded)
    covered_s = sum(part.seconds for period in recorded for part in within(period, covered))
    if not covered_s:
        heard = f"only from {_extent(covered)}" if covered else "too seldom to show that its receiver was working"
        raise UatrError(
            f"No labels are written. The audio is from {_extent(recorded)}, and the AIS log has messages {heard}.",
            "Give a log of the same time, with every message that was received, and check --zone.",
        )
    if (minutes := round((recorded_s - covered_s) / 60)) > 0:
        log.warning("%d min of audio get no labels, because the AIS receiver may have been down.", minutes)


def _extent(periods: list[Period]) -> str:
    return f"{iso_time(min(periods).start_s)} to {iso_time(max(periods).end_s)}"

"""A buoy's clips, with the AIS that its log kept."""

import logging
from pathlib import Path

from uatr.ais.periods import Period
from uatr.ais.traffic import Traffic
from uatr.audio.files import seconds_of
from uatr.audio.spans import Span
from uatr.base.errors import UatrError
from uatr.datasets.labelling.site import DatedAudio, Site
from uatr.survey.log_ais import read_logged_ais
from uatr.survey.stations import StationTable

log = logging.getLogger(__name__)


def read_buoy(place: Path, stations: StationTable) -> tuple[Site, Traffic]:
    """`place` is the log's folder, or the database in it."""
    place = place.resolve()
    name = (place if place.is_dir() else place.parent).name
    logged = read_logged_ais(place)
    position = stations.settings_of(stations.row_for(name)).position or logged.position
    if position is None:
        raise UatrError(f"{place} does not say where the buoy was.", "Give --position LAT,LON.")

    site, unreadable = Site(name, position), []
    for path, end_s in logged.clip_ends_s.items():
        if not path.exists():  # the runner removes its oldest clips
            continue
        try:
            seconds = seconds_of(str(path))
        except UatrError as error:
            unreadable.append(error.cause)
        else:
            site.audio.append(DatedAudio(Span(str(path), 0.0, seconds), Period(end_s - seconds, end_s)))
    if unreadable:
        log.warning("Clips that are skipped: %d. The first: %s", len(unreadable), unreadable[0])
    if not site.audio:
        raise UatrError(f"{place} has no clip with a known time.", "Copy the whole folder, with its clips.")
    # The runner keeps a clip only when it hears a vessel.
    site.vessel_heard = [audio.period for audio in site.audio]
    return site, logged.traffic

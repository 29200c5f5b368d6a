"""The page, from its stations and sections."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import jinja2

import uatr
from uatr.survey.report import sections, wording
from uatr.survey.report.about import About
from uatr.survey.report.reading import read_stations
from uatr.survey.report.station import Station
from uatr.survey.report.summary import period_of, summary_of

_LISTED_SKIPS = 50


def render(folder: Path, about: About) -> str:
    stations = read_stations(folder, about)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("uatr.survey", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters.update(wording.FILTERS)
    return templates.get_template("page.html").render(
        about=about,
        stations=stations,
        summary=summary_of(stations),
        simulated=about.card.simulated if about.card else any(station.simulated for station in stations),
        uncalibrated=any(station.unit == "dBFS" for station in stations),
        listed_skips=_LISTED_SKIPS,
        version=uatr.__version__,
        period_of=period_of,
        summary_of=summary_of,
        sections_of=_sections_of,
    )


def _sections_of(station: Station) -> Iterator[tuple[str, object]]:
    for name in sections.SECTIONS:
        if facts := import_module(f"{sections.__name__}.{name}").facts(station):
            yield name, facts

"""The report and the passages' pictures, which need the `report` extra."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from uatr.base.ownership import Output, writing
from uatr.base.progress import progress_bar
from uatr.base.storage import replacing
from uatr.base.workers import Workers
from uatr.runtime.passage_track import Passage
from uatr.survey.report import REPORT, About, write_report
from uatr.survey.stations import StationSettings
from uatr.survey.timeline import Timeline

if TYPE_CHECKING:
    from uatr.survey import pictures

log = logging.getLogger(__name__)
PICTURES = "pictures"
# A picture also shows the sea before and after its passage.
_MARGIN_S = 30.0


def report_if_possible(folder: Path, about: About) -> None:
    """Call it inside `writing`, which has found that any earlier report is ours."""
    (folder / REPORT).unlink(missing_ok=True)  # it describes other tables
    try:
        write_report(folder, about)
    except ModuleNotFoundError as error:
        log.warning(
            'There is no %s, because %s is not installed. In a clone of uatr, run: pip install ".[report]"',
            REPORT,
            error.name,
        )


def picture_of(
    passage: Passage, title: str, timeline: Timeline, settings: StationSettings, stems: Mapping[str, str]
) -> tuple[str, "pictures.Passage"]:
    """Its name in the output folder, after its `file` and `start_s` in events.csv, and what to draw."""
    from uatr.survey import pictures

    first, start_s = timeline.starting_at(passage.start_s)
    loudest, peak_s = timeline.starting_at(passage.peak_s)
    spans = dict(timeline.spans(passage.start_s - _MARGIN_S, passage.end_s + _MARGIN_S, settings.channel))
    peak_unix_s = loudest.unix_time(peak_s)
    picture = pictures.Passage(
        title=title,
        spans=tuple(spans),
        starts_s=tuple(span.start_s if unix_s is None else unix_s for span, unix_s in spans.items()),
        dated=peak_unix_s is not None,
        peak_s=peak_s if peak_unix_s is None else peak_unix_s,
        full_scale_db=settings.full_scale_db,
    )
    return f"{PICTURES}/{stems[first.path]}-at-{start_s:.0f}s.png", picture


def draw_passages(folder: Path, writer: str, by_name: Mapping[str, "pictures.Passage"], workers: Workers) -> None:
    """Also removes our pictures of passages that are no longer found."""
    with writing(folder, writer, dict.fromkeys(by_name, Output())) as written:
        finished = workers.completed(_drawn, list(by_name.items()))
        for (name, _), png in progress_bar("pictures", len(by_name), finished):
            with replacing(folder / name) as scratch:
                scratch.write_bytes(png)
        for path in list(folder.glob(f"{PICTURES}/**/*.png")):
            name = path.relative_to(folder).as_posix()
            if name not in by_name and written.may_replace(name, Output()):
                path.unlink()
                written.forget([name])


def _drawn(job: tuple[str, "pictures.Passage"]) -> bytes:
    from uatr.survey.pictures import draw_passage

    _, picture = job
    return draw_passage(picture)

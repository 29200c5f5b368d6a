"""An archive's tables, report, label files and pictures."""

import importlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from uatr.base.errors import UatrError, log_skipped
from uatr.base.ownership import writing
from uatr.base.progress import progress_bar
from uatr.base.storage import write_text
from uatr.base.workers import Workers
from uatr.runtime.classifier import Classifier
from uatr.runtime.levels import band_names
from uatr.runtime.passage_settings import PassageSettings
from uatr.survey.ais import Recorded, SurveyAis, tally
from uatr.survey.cache import CACHE, Cache, read_entry
from uatr.survey.checks import Checks, Marked
from uatr.survey.chunks import Arrays
from uatr.survey.classify import classify_archive
from uatr.survey.decisions import Decision, Decisions
from uatr.survey.files import find_files
from uatr.survey.illustrate import draw_passages, picture_of, report_if_possible
from uatr.survey.label_files import LabelFiles, stems_of
from uatr.survey.label_record import WRITER
from uatr.survey.outputs import ANALYSIS_OUTPUTS
from uatr.survey.plan import Plan
from uatr.survey.report import SHIPS_TABLE, About
from uatr.survey.stations import StationTable
from uatr.survey.streams import Stream
from uatr.survey.tables import open_tables
from uatr.survey.tabulate import Tabulator

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    hop_s: float | None = None
    stations: StationTable = field(default_factory=StationTable)
    pictures: bool = False
    time_format: str | None = None
    passages: PassageSettings = field(default_factory=PassageSettings)
    model_name: str = ""
    """What the report calls the model."""
    ais: Sequence[Path] = ()
    """AIS logs, or folders of them. The positions are in `stations`."""


def _marked(tables: Mapping[Path, str], read_checked: Callable[[Mapping[Path, str]], Marked]) -> Marked:
    """A label file that cannot be read must not stop a survey, so each recording's files are read by themselves."""
    by_audio: dict[str, dict[Path, str]] = defaultdict(dict)
    for path, audio in tables.items():
        by_audio[audio][path] = audio
    marked: dict[str, Sequence[Decision]] = {}
    for own in by_audio.values():
        try:
            marked |= read_checked(own)
        except UatrError as error:
            log.warning("A label file is left out of the counts. %s", error.cause)
    return marked


def analyze(
    paths: list[Path],
    classifier: Classifier,
    output: Path,
    options: Options,
    workers: Workers,
    read_checked: Callable[[Mapping[Path, str]], Marked],
) -> str:
    """Write the tables into `output`, and return a line that sums them up.

    `read_checked` reads the label files that a person has checked, given each one's audio.
    """
    if options.pictures:
        importlib.import_module("matplotlib")  # so that its absence is known before hours of work
    card, hop_frames = classifier.card, classifier.hop_frames(options.hop_s)
    skipped: list[str] = []
    names = find_files(paths, skipped.append)
    stems = stems_of(names)
    cache = Cache(output.resolve() / CACHE, classifier.file, hop_frames / card.front_end.frame_rate_hz)
    plan = Plan(names, options.stations, options.time_format, cache.folder)
    ais = SurveyAis(options.ais, options.stations) if options.ais else None
    decisions = Decisions(output).all()
    with writing(output, WRITER, ANALYSIS_OUTPUTS) as written:
        done = classify_archive(plan, classifier, cache, hop_frames, workers)
        analysed = {path for station in done.stations for path in done.files_of(station)}
        skipped += [done.causes[path] for path in names if path not in analysed]
        log_skipped(skipped, output / "skipped.txt")
        write_text(output / "skipped.txt", "".join(f"{cause}\n" for cause in skipped))
        if not analysed:
            raise UatrError("No file could be analysed.", "Mend the files named above, or use a model made for them.")
        for warning in done.warnings:
            log.warning("%s", warning)

        probes = {path: probe for group in plan.groups for path, probe in group.index.probes.items()}
        label_files = LabelFiles(written, card.front_end, {path: probes[path] for path in analysed})
        checks = Checks(decisions, _marked(label_files.checked(), read_checked))
        to_draw = {}
        recorded: list[Recorded] = []
        steps = len(analysed) + sum(map(len, done.jobs.values()))
        with (
            open_tables(output, card.labels, band_names(card.front_end), waits_for_ais=bool(ais)) as tables,
            progress_bar("tables", steps) as bar,
        ):

            def results_of(stream: Stream) -> Iterator[tuple[Arrays, float]]:
                for chunk, entry in done.jobs.get(stream, []):
                    yield read_entry(entry), chunk.offset_s
                    bar.update()

            for station in done.stations:
                settings = plan.settings_of(station)
                with tables.station(station.name, settings.zone) as rows:
                    found = Tabulator(station, settings, card, cache.hop_s, options.passages, rows, checks)
                    found.write(results_of)
                if ais:
                    periods_s, dead_s = found.timeline.unix_periods(), found.dead_periods_s()
                    recorded.append(Recorded(station.name, settings, periods_s, dead_s, found.lines))
                selections = found.selections_by_file()
                for path in done.files_of(station):
                    label_files.write(path, stems[path], settings.channel, selections.get(path, []))
                    bar.update()
                for passage in found.passages if options.pictures else []:
                    title = f"{station.name}: {passage.label}" + (" (simulated model)" if card.simulated else "")
                    name, picture = picture_of(passage, title, found.timeline, settings, stems)
                    to_draw[name] = picture
            (output / SHIPS_TABLE).unlink(missing_ok=True)  # it describes other passages
            ais_warnings = ais.match(recorded, output) if ais else []
        for warning in ais_warnings:
            log.warning("%s", warning)
        label_files.finish()
        if edited := label_files.edited:
            log.warning("%d label files that you have edited or checked are kept, such as %s.", len(edited), edited[0])
        indexes = [group.index.path for group in plan.groups if group.index.path]
        cache.prune([*indexes, *(entry for own in done.jobs.values() for _, entry in own)])
        zones = {station.name: plan.settings_of(station).zone for station in done.stations}
        about = About(model_name=options.model_name, card=card, skipped=skipped, warnings=ais_warnings, zones=zones)
        report_if_possible(output, about)
    if options.pictures:  # their names were not known until now
        draw_passages(output, WRITER, to_draw, workers)
    return f"{len(analysed)} files analysed, {len(skipped)} skipped: {tables}" + (f" {tally(recorded)}" if ais else "")

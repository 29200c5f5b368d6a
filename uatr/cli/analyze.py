"""Classify files or whole archives into tables of windows and passages."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from uatr.base.defaults import DEFAULT_MODEL
from uatr.cli import options

if TYPE_CHECKING:
    from uatr.survey.checks import Marked


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=options.path, metavar="PATH", help="audio files, or folders of them")
    options.add_model(parser)
    options.add_output(parser)
    parser.add_argument("--hop", type=float, metavar="SECONDS", help="the step between windows (default: one window)")
    parser.add_argument("--pictures", action="store_true", help="also draw each passage")
    options.add_zone(parser, "the zone of the times in file names, and of the summary's days")
    options.add_time_format(parser)
    options.add_passages(parser)
    options.add_channel(parser)
    options.add_stations(parser)
    options.add_ais(parser)
    options.add_workers(parser)


def _read_checked(tables: Mapping[Path, str]) -> "Marked":
    from uatr.datasets.layouts.checked import decisions_in  # slow to import, and most surveys need none of it

    return decisions_in(tables)


def run(arguments: Namespace) -> None:
    from uatr.live.start import load_checked
    from uatr.runtime.model_file import BUILT_IN
    from uatr.survey.analyze import Options, analyze
    from uatr.survey.stations import StationSettings, read_stations

    defaults = StationSettings(
        position=arguments.position,
        full_scale_db=arguments.full_scale_db,
        zone=arguments.zone,
        channel=arguments.channel,
    )
    default = DEFAULT_MODEL if DEFAULT_MODEL.exists() else BUILT_IN
    chosen = Options(
        hop_s=arguments.hop,
        stations=read_stations(arguments.stations, defaults),
        pictures=arguments.pictures,
        time_format=arguments.time_format,
        passages=options.passage_settings(arguments),
        model_name=Path(arguments.model or default).name,
        ais=arguments.ais,
    )
    summary = analyze(
        arguments.paths,
        load_checked(arguments.model),
        arguments.output,
        chosen,
        options.workers(arguments),
        _read_checked,
    )
    print(f"{summary} The tables are in {arguments.output}.")

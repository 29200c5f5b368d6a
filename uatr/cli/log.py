"""Export the runner's log to the tables that `analyze` writes."""

import logging
from argparse import ArgumentParser, Namespace

from uatr.cli import options

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=options.path, metavar="LOG", help="the folder that the runner's --log was given")
    options.add_output(parser)
    options.add_zone(parser, "the zone of the summary's days")
    parser.add_argument("--station", metavar="NAME", help="the station's name (default: the name of the log's folder)")
    options.add_stations(parser)


def run(arguments: Namespace) -> None:
    from uatr.base.ownership import writing
    from uatr.survey.from_log import export_log
    from uatr.survey.outputs import LOG_OUTPUTS
    from uatr.survey.stations import StationSettings, read_stations

    place = arguments.log.resolve()
    station = arguments.station or (place if place.is_dir() else place.parent).name
    table = read_stations(
        arguments.stations, StationSettings(full_scale_db=arguments.full_scale_db, zone=arguments.zone)
    )
    row = table.row_for(station)
    for warning in table.warnings([row], without_row=[] if row else [station]):
        log.warning("%s", warning)
    with writing(arguments.output, "`uatr log`", LOG_OUTPUTS):
        summary = export_log(arguments.log, arguments.output, station, table.settings_of(row))
    print(f"{summary} The tables are in {arguments.output}.")

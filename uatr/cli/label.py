"""Label recordings from AIS, and write a manifest to train on."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options

_RANGES = (
    ("--within", 2000, "a vessel's stretch has one vessel under way this near"),
    ("--alone-within", 4000, "and no other this near"),
    ("--empty-within", 8000, "background has no vessel under way this near"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=options.path, metavar="PATH", help="audio files, folders of them, or a runner's log"
    )
    options.add_ais(parser)
    parser.add_argument("--output", type=options.path, required=True, metavar="FILE.csv", help="the manifest to write")
    for name, default, meaning in _RANGES:
        parser.add_argument(name, type=float, default=default, metavar="METRES", help=f"{meaning} (default: {default})")
    options.add_zone(parser, "the zone of the times in file names")
    options.add_time_format(parser)
    options.add_channel(parser)
    options.add_station_table(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.ais.stretches import Ranges
    from uatr.datasets.labelling.label import Options, label
    from uatr.datasets.labelling.manifest import describe
    from uatr.survey.stations import StationSettings, read_stations

    defaults = StationSettings(position=arguments.position, zone=arguments.zone, channel=arguments.channel)
    chosen = Options(
        ais=arguments.ais,
        stations=read_stations(arguments.stations, defaults),
        time_format=arguments.time_format,
        ranges=Ranges(arguments.within, arguments.alone_within, arguments.empty_within),
    )
    rows = label(arguments.paths, arguments.output, chosen, options.workers(arguments))
    print(*describe(rows), sep="\n")
    print(f"The manifest is {arguments.output}. Give it to `make features` as DATA.")

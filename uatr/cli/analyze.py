"""Classify files or whole archives into tables of windows and passages."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=options.path, metavar="PATH", help="audio files, or folders of them")
    options.add_model(parser)
    options.add_output(parser)
    parser.add_argument("--hop", type=float, metavar="SECONDS", help="the step between windows (default: one window)")
    parser.add_argument("--pictures", action="store_true", help="also draw each recording with its passages")
    options.add_zone(parser, "the zone of the times in file names, and of the summary's days")
    options.add_time_format(parser)
    options.add_passages(parser)
    options.add_channel(parser)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.live.start import load_checked
    from uatr.survey.analyze import Options, analyze

    chosen = Options(
        arguments.hop,
        arguments.channel,
        arguments.zone,
        arguments.pictures,
        arguments.time_format,
        options.passage_settings(arguments),
    )
    summary = analyze(
        arguments.paths, load_checked(arguments.model), arguments.output, chosen, options.workers(arguments)
    )
    print(f"{summary} The tables are in {arguments.output}.")

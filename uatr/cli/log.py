"""Export the runner's log to the tables that `analyze` writes."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("log", type=options.path, metavar="LOG", help="the folder that the runner's --log was given")
    options.add_output(parser)
    options.add_zone(parser, "the zone of the summary's days")


def run(arguments: Namespace) -> None:
    from uatr.base.ownership import writing
    from uatr.survey.from_log import export_log
    from uatr.survey.outputs import LOG_OUTPUTS

    with writing(arguments.output, "`uatr log`", LOG_OUTPUTS):
        summary = export_log(arguments.log, arguments.output, arguments.zone)
    print(f"{summary} The tables are in {arguments.output}.")

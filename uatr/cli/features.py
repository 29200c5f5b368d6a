"""Turn labelled audio into TFRecords, and split it."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="*", type=options.path, metavar="DATA", help="folders or manifests (default: the run's own)"
    )
    options.add_run(parser)
    options.add_recipe(parser, None)
    options.add_channel(parser, None)
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.workflow.features import make_features, requested

    request = requested(arguments.run, arguments.data, arguments.recipe, arguments.channel)
    print(make_features(arguments.run, request, options.workers(arguments)))

"""Train the run's network, or go on from where a killed training had got to."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument(
        "--from", dest="start", type=options.path, metavar="MODEL", help="train on from this model.keras or run folder"
    )
    parser.add_argument("--final", action="store_true", help="fit on all the data, with settings from cross-validation")
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.workflow.run import Run
    from uatr.workflow.train import train, train_final

    opened = Run.open(arguments.run)
    if arguments.final:
        print(train_final(opened, arguments.start, options.workers(arguments)))
    else:
        print(train(opened, arguments.start, options.workers(arguments)))

"""Train and test on every fold of the run's features, and add the pooled score to the report."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)
    parser.add_argument("--folds", type=options.count, metavar="N", help="default: as last time, or 5")
    options.add_workers(parser)


def run(arguments: Namespace) -> None:
    from uatr.evaluation.report_files import SCORES
    from uatr.workflow.folds import cross_validate
    from uatr.workflow.run import Run
    from uatr.workflow.run_files import FOLDING, STARTING, TRAINING, writing_run
    from uatr.workflow.train import train

    opened = Run.open(arguments.run)
    with writing_run(opened.folder, FOLDING | TRAINING | STARTING | SCORES):
        cross_validate(opened, arguments.folds, options.workers(arguments))
    train(opened, None, options.workers(arguments))  # the report also describes the run's own model

    from uatr.workflow.evaluate import evaluate

    with writing_run(opened.folder, SCORES):
        print(evaluate(opened).summary(opened.folder))

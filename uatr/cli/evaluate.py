"""Score the run's model on its test side, and write report.html and metrics.json."""

from argparse import ArgumentParser, Namespace

from uatr.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)


def run(arguments: Namespace) -> None:
    from uatr.run import Run

    opened = Run.open(arguments.run)
    opened.trained()  # refuses before TensorFlow is loaded

    from uatr.evaluation.evaluate import evaluate

    print(evaluate(opened).summary(opened.folder))

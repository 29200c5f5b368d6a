"""Score the run's model on its test side, and write report.html and metrics.json."""

import logging
from argparse import ArgumentParser, Namespace

from uatr.cli import options

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)


def run(arguments: Namespace) -> None:
    from uatr.run import Run
    from uatr.run_files import SCORES, writing_run

    opened = Run.open(arguments.run)
    with writing_run(opened.folder, SCORES):
        log.info("Loading %s.", opened.trained())  # which refuses before TensorFlow is loaded

        from uatr.evaluation.evaluate import evaluate

        print(evaluate(opened).summary(opened.folder))

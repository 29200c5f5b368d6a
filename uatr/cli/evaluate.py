"""Score the run's model on its test partition, and write report.html and metrics.json."""

import logging
from argparse import ArgumentParser, Namespace

from uatr.cli import options

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser)


def run(arguments: Namespace) -> None:
    from uatr.datasets.checks import has_no_vessels
    from uatr.evaluation.report_files import SCORES
    from uatr.workflow.run import Run
    from uatr.workflow.run_files import writing_run

    opened = Run.open(arguments.run)
    with writing_run(opened.folder, SCORES):
        log.info("Loading %s.", opened.trained())  # which refuses before TensorFlow is loaded

        if has_no_vessels(opened.store.labels, opened.recipe):
            from uatr.workflow import own_noise

            print(own_noise.evaluate(opened))
        else:
            from uatr.workflow.evaluate import evaluate

            print(evaluate(opened).summary(opened.folder))

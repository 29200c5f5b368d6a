"""Run the whole path on simulated audio."""

import logging
from argparse import ArgumentParser, Namespace

from uatr.base.commands import stages
from uatr.base.defaults import DEMO_RUN
from uatr.base.errors import UatrError
from uatr.cli import dispatch, options

log = logging.getLogger(__name__)
_EXAMPLE_BYTES = 1_280_044  # as release 0.2.0 wrote it, which kept no record


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, DEMO_RUN)
    options.add_recipe(parser, None)


def run(arguments: Namespace) -> None:
    import numpy as np

    from uatr.base.ownership import Output
    from uatr.evaluation.report_files import SCORES
    from uatr.simulation.demo import simulate, write_wav
    from uatr.workflow.recipe import FOLDER
    from uatr.workflow.request import Request
    from uatr.workflow.run_files import EXPORTING, STARTING, TFLITE, TRAINING, require_ours, writing_run

    folder = arguments.run
    if (request := Request.read(folder)) and request.data:
        raise UatrError(f"{folder} is a run on your own data, which the demo would replace.", "Name another folder.")
    parts = (("background", 8), ("tug", 24), ("background", 8))
    scene = np.concatenate([simulate(label, 99, 0, seconds) for label, seconds in parts])
    example = {"example.wav": Output(lambda path: request is not None and path.stat().st_size == _EXAMPLE_BYTES)}
    require_ours(folder, TRAINING | STARTING | EXPORTING | SCORES | example)
    dispatch("features", f"--run={folder}", f"--recipe={arguments.recipe or FOLDER / 'demo.toml'}")
    for stage in ("train", "export", "evaluate"):
        dispatch(stage, f"--run={folder}")
    with writing_run(folder, example):
        write_wav(folder / "example.wav", scene)
    log.info("Streaming a simulated tug that the model has not heard:")
    dispatch("stream", f"--model={folder / TFLITE}", f"--input={folder / 'example.wav'}", "--hop=2")
    log.info("That was all simulated. Next, with recordings of your own: %s", stages("features", data=True))

"""Run the whole path on simulated audio."""

import json
import logging
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from uatr.base.commands import stages
from uatr.base.defaults import DEMO_RUN
from uatr.base.errors import UatrError
from uatr.cli import dispatch, options

if TYPE_CHECKING:
    from uatr.base.ownership import Output

log = logging.getLogger(__name__)
_EXAMPLE, _PRACTICE, _SURVEY = "example.wav", "practice", "survey"
_EXAMPLE_BYTES = 1_280_044  # as release 0.2.0 wrote it, which kept no record


def add_arguments(parser: ArgumentParser) -> None:
    options.add_run(parser, DEMO_RUN)
    options.add_recipe(parser, None)


def run(arguments: Namespace) -> None:
    from uatr.workflow.recipe import FOLDER

    folder = arguments.run
    _require_free(folder)
    dispatch("features", f"--run={folder}", f"--recipe={arguments.recipe or FOLDER / 'demo.toml'}")
    for stage in ("train", "export", "evaluate"):
        dispatch(stage, f"--run={folder}")
    _write_audio(folder)
    _survey(folder)
    heard = ", ".join(_passages_streamed(folder)) or "none"
    print(
        "\nThe demo is done. All of its audio was simulated, so its scores say nothing about real vessels.",
        f"The runner was played a tug that the model had not heard. The passages that it found: {heard}.",
        f"To practise on {folder / _PRACTICE}, follow docs/tutorial.md.",
        f"To train on recordings of your own: {stages('features', data=True)}",
        f"The model's report is {folder / 'report.html'}",
        f"The survey report is {folder / _SURVEY / 'survey.html'}",
        sep="\n",
    )


def _audio_outputs(folder: Path) -> "dict[str, Output]":
    from uatr.base.ownership import Output
    from uatr.simulation.practice import site_outputs
    from uatr.workflow.request import Request
    from uatr.workflow.run_files import within

    is_run = Request.read(folder) is not None
    example = Output(lambda path: is_run and path.stat().st_size == _EXAMPLE_BYTES)
    return {_EXAMPLE: example} | within(_PRACTICE, site_outputs(folder / _PRACTICE))


def _require_free(folder: Path) -> None:
    """Refuse before the first stage, and not after minutes of training."""
    from uatr.base.ownership import Written
    from uatr.evaluation.report_files import SCORES
    from uatr.survey.label_record import WRITER
    from uatr.survey.outputs import ANALYSIS_OUTPUTS
    from uatr.workflow.request import Request
    from uatr.workflow.run_files import EXPORTING, STARTING, TRAINING, require_ours

    if (request := Request.read(folder)) and request.data:
        raise UatrError(f"{folder} is a run on your own data, which the demo would replace.", "Name another folder.")
    require_ours(folder, TRAINING | STARTING | EXPORTING | SCORES | _audio_outputs(folder))
    Written(folder / _SURVEY, WRITER).require(ANALYSIS_OUTPUTS)


def _write_audio(folder: Path) -> None:
    import numpy as np

    from uatr.simulation.demo import simulate, write_wav
    from uatr.simulation.practice import site_outputs, write_site
    from uatr.workflow.run_files import writing_run

    parts = (("background", 8), ("tug", 24), ("background", 8))
    with writing_run(folder, _audio_outputs(folder)):
        write_wav(folder / _EXAMPLE, np.concatenate([simulate(label, 99, 0, seconds) for label, seconds in parts]))
        if site_outputs(folder / _PRACTICE):
            write_site(folder / _PRACTICE)


def _survey(folder: Path) -> None:
    from uatr.simulation.practice import AIS_LOG, POSITION, RECORDINGS
    from uatr.workflow.run_files import TFLITE

    log.info("Surveying five days at a simulated site with that model.")
    site = folder.absolute() / _PRACTICE
    ais = f"--ais={site / AIS_LOG}", f"--position={POSITION}"
    # So little audio is done before further workers would have started.
    dispatch(
        "analyze",
        str(site / RECORDINGS),
        f"--model={folder / TFLITE}",
        *ais,
        f"--output={folder / _SURVEY}",
        "--jobs=1",
    )


def _passages_streamed(folder: Path) -> list[str]:
    """Play the example through the runner, as a board would hear it, and describe each passage that it closes."""
    import subprocess

    from uatr.workflow.run_files import TFLITE

    options = f"--model={folder / TFLITE}", f"--input={folder / _EXAMPLE}", "--hop=2"
    runner = subprocess.run([sys.executable, "-m", "uatr", "stream", *options], capture_output=True, text=True)
    if runner.returncode:
        raise UatrError(f"The runner failed: {runner.stderr.strip()}", "Mend that, and run the demo again.")
    lines = map(json.loads, runner.stdout.splitlines())
    closed = [line for line in lines if line["type"] == "event" and line["state"] == "close"]
    return [f"{line['label']} from {line['start_s']:.0f} to {line['end_s']:.0f} s" for line in closed]

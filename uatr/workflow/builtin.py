"""`make builtin`: simulate the examples, train the student, and export it. A killed run goes on where it stopped."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import uatr
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, VESSEL
from uatr.base.ownership import FOLDER, Output, writing
from uatr.base.progress import progress_bar
from uatr.base.settings import require_range
from uatr.base.storage import fingerprint, replacing
from uatr.base.workers import Workers
from uatr.frontend.inputs import input_versions
from uatr.frontend.stream import stream_versions
from uatr.runtime.decision import Calibration
from uatr.runtime.model_file import BUILT_IN_FOLDER, ModelCard
from uatr.simulation.recorders import SLOWEST_RATE_HZ
from uatr.training.builtin.examples import FRONT_END, SHARD_WINDOWS, Shard, example, inputs_of, read_shards, write_shard
from uatr.training.builtin.teacher import Teacher
from uatr.workflow.run_files import KERAS, TFLITE

log = logging.getLogger(__name__)

_EXAMPLES = "examples"
_RANGE_WINDOWS = 512
_STAMP_WINDOWS = 40


@dataclass(frozen=True)
class Plan:
    teacher: Path
    seed: int
    windows: int
    epochs: int

    def __post_init__(self) -> None:
        # Each window takes 31 KB, on the disk and in memory.
        require_range(self, seed=(0, 2**31 - 1), windows=(64, 1_000_000), epochs=(1, 100))


def make_builtin(folder: Path, plan: Plan, workers: Workers) -> str:
    if not plan.teacher.is_file():
        raise UatrError(f"There is no teacher at {plan.teacher}.", "Name YAMNet's TFLite file: see docs/builtin.md.")
    teacher = Teacher(plan.teacher)
    with writing(folder, "`uatr builtin`", {KERAS: Output(), TFLITE: Output(), f"{_EXAMPLES}/": FOLDER}):
        shards = _shards(folder.resolve() / _EXAMPLES, plan, teacher)
        missing = [shard for shard in shards if not shard.path.exists()]
        log.info("%d of %d shards of examples are still to be simulated.", len(missing), len(shards))
        for _ in progress_bar("simulating", len(missing), workers.completed(write_shard, missing)):
            pass

        from uatr.training.builtin.student import fit_student, presence_network
        from uatr.training.convert import model_file

        examples = read_shards(shards)
        checkpoint = folder / _EXAMPLES / f"{fingerprint([shard.path.name for shard in shards], plan.epochs)}.npz"
        network = presence_network(fit_student(examples, epochs=plan.epochs, seed=plan.seed, checkpoint=checkpoint))
        ranges = [inputs_of(examples, np.array([row])) for row in range(min(_RANGE_WINDOWS, plan.windows))]
        model = model_file(network, _card(plan, teacher, network.count_params()), ranges)
        with replacing(folder / KERAS) as scratch:
            network.save(scratch)
        with replacing(folder / TFLITE) as scratch:
            scratch.write_bytes(model.to_bytes())
    return (
        f"Wrote {folder / TFLITE} ({(folder / TFLITE).stat().st_size / 1000:.0f} KB) and {folder / KERAS}.\n"
        f"Score it with `python -m benchmarks.presence`, which can put both in {BUILT_IN_FOLDER}."
    )


def _shards(folder: Path, plan: Plan, teacher: Teacher) -> list[Shard]:
    """Named after what they hold. The first examples stand for the simulator, so a change to it makes new ones."""
    first = [round(float(example(teacher, plan.seed, number)["vehicle"]), 2) for number in range(_STAMP_WINDOWS)]
    stamp = fingerprint(first, teacher.digest, plan.seed, stream_versions(FRONT_END), input_versions(FRONT_END))
    shards = []
    for start in range(0, plan.windows, SHARD_WINDOWS):
        numbers = range(start, min(start + SHARD_WINDOWS, plan.windows))
        shards.append(Shard(folder / f"{fingerprint(stamp, numbers)}.npz", plan.teacher.resolve(), plan.seed, numbers))
    return shards


def _card(plan: Plan, teacher: Teacher, parameters: int) -> ModelCard:
    return ModelCard(
        labels=(BACKGROUND, VESSEL),
        no_vessel=(BACKGROUND,),
        front_end=FRONT_END,
        min_sample_rate_hz=SLOWEST_RATE_HZ,
        calibration=Calibration(),
        simulated=False,  # the mark is for a model whose labels mean nothing at sea
        precision="int8",
        provenance={
            "uatr": uatr.__version__,
            "learnt_from": f"{plan.windows * FRONT_END.window_s / 3600:.0f} hours of simulated audio, and no recording",
            "teacher": "YAMNet (Google, Apache 2.0), which was trained on AudioSet",
            "teacher_sha256": teacher.digest,
            "seed": plan.seed,
            "windows": plan.windows,
            "epochs": plan.epochs,
            "parameters": parameters,
            "heard": [],
        },
    )

"""The built-in model's training examples: simulated windows as network inputs, with the teacher's view of each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uatr.base.storage import replacing
from uatr.frontend.inputs import Tensors, network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream, stream_names
from uatr.frontend.windows import WindowCutter
from uatr.simulation.recorders import at_some_rate
from uatr.simulation.scenes import soundscape
from uatr.simulation.signals import RATE_HZ, sample_count
from uatr.training.builtin.teacher import Teacher

FRONT_END = FrontEnd(texture=True, modulation=True, lines_hz=1000)
SHARD_WINDOWS = 500
# A little over a window, so that most windows can have sound before them, as they do in a stream.
_SAMPLES = sample_count(4.32)
_SPARE_FRAMES = 30
_AT_START_SHARE = 0.2
# The cochleagram is nine tenths of an example, and lies within ±4, so it is kept as int8.
_COCHLEAGRAM_STEP = np.float32(4 / 127)

Examples = dict[str, np.ndarray]
"""The network's inputs by name, and `has_vessel`, `vehicle` and `features`. The first axis is the example."""


@dataclass(frozen=True)
class Shard:
    path: Path
    teacher: Path
    seed: int
    numbers: range


def example(teacher: Teacher, seed: int, number: int) -> Examples:
    """The same arguments always give the same example. Odd numbers have a vessel."""
    random = np.random.default_rng([seed, number])
    has_vessel = number % 2 == 1
    samples = soundscape(random, _SAMPLES, with_vessel=has_vessel)
    # The teacher is given the whole band, so that the network learns to say the same from a part of it.
    lesson = teacher(samples[sample_count(0.125) :])
    samples = at_some_rate(random, samples)

    start_frame = 0 if random.random() < _AT_START_SHARE else int(random.integers(1, _SPARE_FRAMES))
    cutter = WindowCutter(FRONT_END, max(1, start_frame), stream_names(FRONT_END))
    windows = dict(cutter.cut(FeatureStream(FRONT_END, RATE_HZ).over([samples])))
    inputs = network_inputs(windows[start_frame], FRONT_END)
    return {
        **{name: values.astype(np.float16) for name, values in inputs.items()},
        "cochleagram": np.rint(inputs["cochleagram"] / _COCHLEAGRAM_STEP).astype(np.int8),
        "has_vessel": np.array(has_vessel, np.float32),
        "vehicle": np.array(lesson.vehicle, np.float32),
        "features": lesson.features.astype(np.float16),
    }


def write_shard(shard: Shard) -> None:
    teacher = Teacher(shard.teacher)
    rows = [example(teacher, shard.seed, number) for number in shard.numbers]
    with replacing(shard.path) as scratch:
        np.savez(scratch, allow_pickle=False, **{name: np.array([row[name] for row in rows]) for name in rows[0]})


def read_shards(shards: list[Shard]) -> Examples:
    count, start, examples = sum(len(shard.numbers) for shard in shards), 0, Examples()
    for shard in shards:
        with np.load(shard.path) as file:
            for name, rows in file.items():
                if name not in examples:
                    examples[name] = np.empty((count, *rows.shape[1:]), rows.dtype)
                examples[name][start : start + len(rows)] = rows
        start += len(shard.numbers)
    return examples


def inputs_of(examples: Examples, rows: np.ndarray) -> Tensors:
    inputs = {
        name: examples[name][rows].astype(np.float32) for name in ("cochleagram", "profile", "modulation", "lines")
    }
    inputs["cochleagram"] *= _COCHLEAGRAM_STEP
    return inputs

"""What the input pipeline adds to a training step, and the stages as Make runs them."""

import multiprocessing
import os
import statistics
import time
from typing import Any

from benchmarks.tools import UATR, Bench, Rows, watched
from uatr.base.defaults import DEMO_RUN
from uatr.base.workers import cores
from uatr.workflow.recipe import recipe_from
from uatr.workflow.run import Run

_STEPS = {"edge": 60, "paper": 3}


def _step_times(name: str, count: int) -> tuple[float, float]:
    """On `count` cores: a step as training takes it, and one on a batch that is ready."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])  # before TensorFlow starts its threads
    from uatr.training.fit import compiled_trainer
    from uatr.training.sampler import Sampler, batches
    from uatr.training.transfer import starting_network

    run, recipe = Run.open(DEMO_RUN), recipe_from({"base": name})
    sampler = Sampler(run.store, run.split.train, recipe)
    trainer = compiled_trainer(starting_network(recipe, sampler.shapes, run.store.labels, None), recipe, 100)
    real = batches([sampler], 0, 1 << 30)

    def step_s(data: Any) -> float:
        start_s = time.perf_counter()
        trainer.fit(data, steps_per_epoch=_STEPS[name], verbose=0, shuffle=False)
        return (time.perf_counter() - start_s) / _STEPS[name]

    step_s(ready := real.take(1).cache().repeat())
    turns = [(step_s(real), step_s(ready)) for _ in range(3)]
    return statistics.median(one for one, _ in turns), statistics.median(other for _, other in turns)


def input_share(bench: Bench) -> Rows:
    for name, count in (("edge", cores()), ("edge", 1), ("paper", 1)):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            real_s, ready_s = pool.apply(_step_times, (name, count))
        where = "one core" if count == 1 else f"{count} cores"
        result = f"{max(0, 1 - ready_s / real_s):.0%} of {1000 * real_s:.0f} ms"
        yield f"Input's share of a training step of `{name}`, on {where}", result, "20%"


def stages(bench: Bench) -> Rows:
    """The default recipe on the demo's 27 minutes of audio, on all cores."""
    yield "`uatr --help`", f"{min(watched(*UATR, '--help').wall_s for _ in range(3)):.2f} s", "no TensorFlow"
    # Make hands its own ARGS on to a Make below it, and those of `make bench` mean nothing to a stage.
    settings = f"RUN={bench.folder / 'run'}", f"DATA={DEMO_RUN / 'simulated'}", "ARGS="
    for target in ("features", "train", "export-tflite", "evaluate"):
        yield f"`make {target}` on 27 minutes of audio", f"{watched('make', target, *settings).wall_s:.1f} s", ""

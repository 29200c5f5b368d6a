"""The two networks in int8, and how much of a training step is spent waiting for input."""

import time
from functools import partial

from benchmarks.tools import Bench, Rows
from uatr.defaults import DEMO_RUN
from uatr.recipe import recipe_from
from uatr.run import Run
from uatr.runtime.classifier import Classifier
from uatr.runtime.network import Network
from uatr.timing import median_s
from uatr.training.convert import to_flatbuffer
from uatr.training.fit import compiled_trainer
from uatr.training.networks import build_network
from uatr.training.sampler import Sampler, batches


def speed(bench: Bench) -> Rows:
    """The paper's network is untrained here, which does not change its speed."""
    run = Run.open(DEMO_RUN)
    inputs = {name: values[0] for name, values in Sampler(run.store, run.split.train, run.recipe).batch(0)[0].items()}
    image = inputs["cochleagram"]
    paper = build_network(recipe_from({"base": "paper"}).network, {"cochleagram": image.shape}, 5)
    networks = (Classifier(bench.model).network, Network(to_flatbuffer(paper, "int8", [{"cochleagram": image[None]}])))
    edge_s, paper_s = (median_s(partial(network, inputs), for_s=1) for network in networks)
    yield (
        "`edge` network in int8, against `paper` in int8",
        f"{paper_s / edge_s:.0f}× ({1000 * edge_s:.2f} ms)",
        "10×",
    )
    yield "`edge` model file", f"{bench.model.stat().st_size / 1000:.0f} KB", "200 KB"


def waiting(bench: Bench) -> Rows:
    run = Run.open(DEMO_RUN)
    sampler = Sampler(run.store, run.split.train, run.recipe)
    network = build_network(run.recipe.network, sampler.shapes, sampler.outputs)
    trainer = compiled_trainer(network, run.recipe, 100)
    for number in range(300):  # past the simulating of other sounds, which happens once
        sampler.batch(number)
    data, waits_s, steps_s = iter(batches([sampler], 0, 1 << 30)), [], []
    for _ in range(110):
        start_s = time.perf_counter()
        batch = next(data)
        waits_s.append(time.perf_counter() - start_s)
        trainer.train_on_batch(*batch)
        steps_s.append(time.perf_counter() - start_s)
    wait_s, step_s = sum(waits_s[10:]) / 100, sum(steps_s[10:]) / 100
    work_s = median_s(partial(sampler.batch, 0))
    result = f"{wait_s / step_s:.0%} of {1000 * step_s:.0f} ms; a batch takes {1000 * work_s:.0f} ms beside it"
    yield "Share of a training step spent waiting for input, on all cores", result, "20%"

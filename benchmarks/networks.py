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
from uatr.training import tf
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

    def step_s(data: object) -> float:
        trainer.fit(data, steps_per_epoch=5, verbose=0, shuffle=False)
        start_s = time.perf_counter()
        trainer.fit(data, steps_per_epoch=100, verbose=0, shuffle=False)
        return (time.perf_counter() - start_s) / 100

    fed_s, ready_s = (
        step_s(batches([sampler], 0, 1 << 30)),
        step_s(tf.data.Dataset.from_tensors(sampler.batch(0)).repeat()),
    )
    yield (
        "Share of a training step that input adds, on all cores",
        f"{1 - ready_s / fed_s:.0%} of {1000 * fed_s:.0f} ms",
        "20%",
    )

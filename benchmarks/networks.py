"""The two recipes' networks in int8."""

import dataclasses
from functools import partial

from benchmarks.tools import Bench, Rows, against
from uatr.base.timing import median_s
from uatr.frontend.inputs import network_inputs
from uatr.frontend.whole import first_window
from uatr.runtime.classifier import Classifier
from uatr.simulation.signals import RATE_HZ
from uatr.workflow.recipe import recipe_from


def speed(bench: Bench) -> Rows:
    """The paper's network is untrained here, which does not change its speed."""
    from uatr.training.convert import model_file
    from uatr.training.networks import build_network

    edge, recipe, minute = Classifier(bench.model), recipe_from({"base": "paper"}), bench.audio[: 60 * RATE_HZ]
    inputs = network_inputs(first_window(minute, RATE_HZ, edge.card.front_end), edge.card.front_end)
    image = inputs["cochleagram"]
    network = build_network(recipe.network, {"cochleagram": image.shape}, len(edge.card.labels) + 1)
    card = dataclasses.replace(edge.card, front_end=recipe.front_end)
    paper = Classifier(model_file(network, card, [{"cochleagram": image[None]}]))
    edge_s, paper_s = (median_s(partial(one.network, inputs), for_s=1) for one in (edge, paper))
    yield "`edge` network in int8, against `paper` in int8", f"{paper_s / edge_s:.0f}× ({1000 * edge_s:.2f} ms)", "10×"
    yield "`edge` model file", f"{bench.model.stat().st_size / 1000:.0f} KB", "300 KB"
    result = against(bench.gtgram_s, partial(paper.classify, minute, RATE_HZ), 60)
    yield "`classify` with the `paper` network, against `gtgram`", result, ""

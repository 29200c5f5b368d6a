"""Training and evaluating on a data set that has no vessel: only presence learns, and any types stay as they are."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uatr.base.arrays import Floats, evenly
from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.labels import BACKGROUND, VESSEL
from uatr.base.storage import write_json
from uatr.base.text import percent
from uatr.datasets.catalogue import Piece
from uatr.datasets.protocol import training_fingerprints
from uatr.evaluation import report_files
from uatr.frontend.filterbank import Streams
from uatr.frontend.inputs import network_inputs
from uatr.runtime.classifier import Classifier
from uatr.runtime.decision import Calibration
from uatr.runtime.network import PRESENCE, TYPE
from uatr.training.backend import keras
from uatr.training.presence import has_built_in_inputs, presence_of, takes_built_in_presence, with_taught_presence
from uatr.training.record import ModelRecord
from uatr.training.teaching import mixed, simulated_vessel
from uatr.training.trained import Scorer, Trained, digest_of
from uatr.workflow.run import Run
from uatr.workflow.run_files import KERAS, START, TFLITE

_TESTED_WINDOWS = 500
_TESTED_VESSELS = range(10_000, 10_100)  # far past those that teaching uses
_RATIO_DB = 10

Listener = Callable[[list[Streams]], Floats]
"""From windows to their presence logits."""


@dataclass(frozen=True)
class Shares:
    """Of the windows in which a model hears a vessel."""

    background: float
    vessels: float


def teach(run: Run, pieces: list[Piece], held_out: list[Piece], folder: Path) -> str:
    """Write the model that has learnt to ignore `pieces`."""
    start = _start(run)
    earlier, no_vessel = run.start(), run.recipe.data.no_vessel
    presence = presence_of(start.network if start else None)
    types = None
    if start and TYPE in start.network.output:
        outputs = {name: tensor for name, tensor in start.network.output.items() if name != PRESENCE}
        types = keras.Model(start.network.input, outputs, name=start.network.name)
    network = with_taught_presence(types, presence, run.store, pieces, run.recipe)
    empty_sea = BACKGROUND if BACKGROUND in no_vessel else run.store.labels[0]
    record = ModelRecord(
        stamp=run.stamp,
        weights=digest_of(network),
        start=run.start_weights(),
        labels=earlier.labels if earlier else (empty_sea, VESSEL),
        recipe=run.recipe,
        calibration=earlier.calibration if earlier else Calibration(),
        history=(),
        best_epoch=0,
        simulated=run.simulated or bool(earlier and earlier.simulated),
        heard=tuple(sorted(training_fingerprints(run.store, pieces).union(earlier.heard if earlier else ()))),
    )
    findings = ["Nothing was held out, so nothing is known of how it does."]
    if held_out:
        before, after = (_shares(run, held_out, _in_keras(one, run)) for one in (presence, network))
        findings = _sentences(before, after)
    Trained(network, record).save(folder / KERAS)
    says = f"keeps the types of {run.folder / START}" if types else f"says {empty_sea} or {VESSEL}"
    return "\n".join([f"Wrote {folder / KERAS}. The data has no vessels, so the model {says}.", *findings])


def _start(run: Run) -> Trained | None:
    recipe, earlier = run.recipe, run.start()
    if not has_built_in_inputs(recipe) or (earlier and not takes_built_in_presence(earlier.recipe, earlier.labels)):
        raise UatrError(
            "The data has no vessels. That teaches only the built-in model's presence, which this model does not use.",
            "Use the edge recipe with its own [front_end], or add recordings of vessels.",
        )
    if not earlier:
        return None
    changed = set(earlier.labels) & (set(earlier.recipe.data.no_vessel) ^ set(recipe.data.no_vessel))
    if changed or recipe.min_sample_rate_hz < earlier.recipe.min_sample_rate_hz:
        raise UatrError(
            "The model's types are kept as they are, but this recipe changes their no_vessel or min_sample_rate_hz.",
            "Make this run's features with the recipe that the model was trained with.",
        )
    return Trained.load(run.folder / START)


def evaluate(run: Run) -> str:
    """Write metrics.json, from the exported file if it is up to date."""
    trained, path = Trained.load(run.trained()), run.folder / TFLITE
    if not run.split.test:
        raise UatrError("Nothing was held out to test on.", "Give it a minute of background or more.")
    classifier = Classifier(path) if path.exists() else None
    if classifier and classifier.card.provenance.get("weights") == trained.record.weights:
        listener, scored = _in_runner(classifier), f"Scored {path}."
    else:
        listener = _in_keras(trained.network, run)
        scored = f"This model is not exported yet. `{stages('export-tflite evaluate', run.folder)}` scores that file."
    presence = presence_of(Trained.load(run.folder / START).network if run.start() else None)
    before, after = (_shares(run, run.split.test, one) for one in (_in_keras(presence, run), listener))
    notes = [scored, *run.split.notes, *_sentences(before, after)]
    metrics = {
        "balanced_accuracy": (1 - after.background + after.vessels) / 2,
        "simulated": True,
        "heard_as_vessel": {"before": dataclasses.asdict(before), "after": dataclasses.asdict(after)},
        "notes": notes,
        "model": {"weights": trained.record.weights},
    }
    write_json(run.folder / report_files.METRICS, metrics, version=report_files.FORMAT)
    return "\n".join([*notes, f"Wrote {run.folder / report_files.METRICS}."])


def _in_keras(network: keras.Model, run: Run) -> Listener:
    score = Scorer(network, run.recipe.front_end)
    return lambda windows: score(windows)[PRESENCE]


def _in_runner(classifier: Classifier) -> Listener:
    settings = classifier.card.front_end
    return lambda windows: np.array([classifier.network(network_inputs(one, settings))[PRESENCE] for one in windows])


def _shares(run: Run, pieces: list[Piece], listener: Listener) -> Shares:
    store = run.store
    backgrounds = [store.read(one.recording, one.start) for one in evenly(store.windows(pieces), _TESTED_WINDOWS)]
    beds = evenly(backgrounds, len(_TESTED_VESSELS))
    vessels = [
        mixed(simulated_vessel(number, store.settings), beds[number % len(beds)], _RATIO_DB)
        for number in _TESTED_VESSELS
    ]
    return Shares(float(np.mean(listener(backgrounds) >= 0)), float(np.mean(listener(vessels) >= 0)))


def _sentences(before: Shares, after: Shares) -> list[str]:
    return [
        f"It takes {percent(after.background)} of the held-out background's windows for a vessel. "
        f"Before teaching, that was {percent(before.background)}.",
        f"It finds {percent(after.vessels)} of simulated vessels that are {_RATIO_DB} dB above that background. "
        f"Before teaching, that was {percent(before.vessels)}. Real vessels may be found less often.",
    ]

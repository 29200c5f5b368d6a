"""What starting from the built-in network is worth to a site that has two vessels of each type.

python -m benchmarks.few_vessels RUN [--draws 20]

RUN holds the default recipe's features. Each draw trains on two vessels or groups of each class, and tests on the rest.
"""

import argparse
import dataclasses
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Literal

import numpy as np

from uatr.datasets.splits import Split, units_of
from uatr.evaluation.predictions import from_outputs
from uatr.runtime.decision import Calibration
from uatr.training.backend import keras
from uatr.training.calibrate import balanced_accuracy
from uatr.training.fit import Job, fit
from uatr.workflow.run import Run


def drawn_split(run: Run, draw: int) -> Split:
    units, by_class = units_of(run.store, "vessel"), defaultdict(list)
    for place in np.random.default_rng(draw).permutation(len(units)):
        by_class[run.store.classes(units[place])[0]].append(units[place])
    train = sorted(piece for members in by_class.values() for unit in members[:2] for piece in unit)
    return Split(train, [], sorted(set(run.store.whole()) - set(train)))


def score(run: Run, split: Split, start: Literal["built-in", "nothing"]) -> float:
    recipe = dataclasses.replace(run.recipe, network=dataclasses.replace(run.recipe.network, start=start))
    with tempfile.TemporaryDirectory() as folder:
        no_validation = recipe.training.epochs, Calibration()
        trained = fit(Job(run.store, split, recipe, start, Path(folder, "checkpoint.npz"), from_folds=no_validation))
    windows = run.store.windows(split.test)
    found = from_outputs(run.store, windows, trained.score.stored(run.store, windows), trained.record.decider)
    keras.backend.clear_session()
    return 100 * balanced_accuracy(found.truth, found.predicted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    arguments = parser.parse_args()
    run, scores = Run.open(arguments.run), []
    for draw in range(arguments.draws):
        split = drawn_split(run, draw)
        built_in, nothing = score(run, split, "built-in"), score(run, split, "nothing")
        scores.append((built_in, nothing))
        print(f"Draw {draw}: from the built-in network {built_in:.1f}%, from nothing {nothing:.1f}%", flush=True)
    built_ins, nothings = np.array(scores).T
    gains = built_ins - nothings
    print(f"Means: {built_ins.mean():.1f}% and {nothings.mean():.1f}%")
    print(f"Gain: {gains.mean():.1f} points, with a standard error of {gains.std(ddof=1) / len(gains) ** 0.5:.1f}")


if __name__ == "__main__":
    main()

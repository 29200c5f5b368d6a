"""What docs/figures.md says of the default recipe beyond `make compare`, from that comparison's fold models.

python -m benchmarks.accuracy SHIPSEAR [--run runs/default]
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uatr.base.workers import Workers
from uatr.evaluation import robustness
from uatr.evaluation.metrics import scores
from uatr.evaluation.passages import PassageCounts, count_passages
from uatr.evaluation.predictions import Predictions, from_outputs, pooled
from uatr.evaluation.waveforms import through_runner
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import ModelFile
from uatr.runtime.network import EMBEDDING, TYPE
from uatr.training.convert import convert
from uatr.training.networks import branch_masks
from uatr.training.trained import Trained
from uatr.workflow.compare import Plan, rows_of
from uatr.workflow.folds import Fold, run_folds
from uatr.workflow.run_files import COMPARE, KERAS


def exported(fold: Fold, trained: Trained) -> Classifier:
    path = fold.folder / "unchecked.tflite"
    if not path.exists():
        path.write_bytes(convert(trained, fold.store, fold.split.train, "int8").to_bytes())
    return Classifier(ModelFile.read(path))


def without_each_branch(fold: Fold, trained: Trained) -> Iterator[tuple[str, Predictions]]:
    """Branches are trained apart, so leaving one's vote out stands in for training without it."""
    windows = fold.store.windows(fold.split.test)
    outputs, decider = trained.score.stored(fold.store, windows), trained.record.decider
    points = outputs[EMBEDDING]
    kernel, bias = trained.network.get_layer("logits").get_weights()
    masks = branch_masks(trained.network) > 0
    shares = 1 / branch_masks(trained.network).max(axis=1)
    for name, mask, share in zip(("cochleagram", "profile", "modulation", "lines"), masks, shares, strict=True):
        logits = (points * ~mask) @ kernel / (1 - share) + bias
        yield f"without {name}", from_outputs(fold.store, windows, outputs | {TYPE: logits}, decider)
    alone = (points * masks[0]) @ kernel / shares[0] + bias
    yield "cochleagram alone", from_outputs(fold.store, windows, outputs | {TYPE: alone}, decider)


def report(folds: list[Fold]) -> None:
    found: dict[str, list[Predictions]] = defaultdict(list)
    counts = PassageCounts()
    for fold in folds:
        store, trained = fold.store, Trained.load(fold.folder / KERAS)
        classifier, windows = exported(fold, trained), store.windows(fold.split.test)
        found["Keras"].append(fold.predictions())
        found["int8"].append(through_runner(classifier, store, windows))
        found["8 kHz"].append(robustness.at_rate(trained, store, windows, 8_000))
        for name, predictions in without_each_branch(fold, trained):
            found[name].append(predictions)
        count_passages(classifier, store, fold.split.test, counts)
    whole = {name: pooled(parts) for name, parts in found.items()}
    result = scores(whole["int8"], folds[0].recipe.data.no_vessel)
    print(f"Seed {folds[0].recipe.training.seed}")
    for name, one in whole.items():
        own = scores(one, folds[0].recipe.data.no_vessel)
        print(f"  {name}: balanced accuracy {own['balanced_accuracy']:.1%}, vessel recall {own['vessel_recall']:.1%}")
    print(f"  int8 agrees with Keras on {np.mean(whole['int8'].predicted == whole['Keras'].predicted):.1%}")
    print(f"  calibration error {result['calibration_error']:.3f}")
    print("  passages:", counts.figures(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shipsear", type=Path)
    parser.add_argument("--run", type=Path, default=Path("runs/default"))
    arguments = parser.parse_args()
    plan = Plan.read(Path(__file__).parents[1] / "pipelines/edge-shipsear.toml")
    runs = rows_of(plan, arguments.shipsear, 1, arguments.run / COMPARE, Workers())[0].runs
    run_folds([fold for folds in runs for fold in folds], Workers())
    for folds in runs:
        report(folds)


if __name__ == "__main__":
    main()

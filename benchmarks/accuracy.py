"""What docs/figures.md says of a recipe beyond `make compare`, from that comparison's fold models.

python -m benchmarks.accuracy SHIPSEAR [--plan pipelines/edge-shipsear.toml] [--run runs/default]
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from uatr.base.workers import Workers
from uatr.evaluation import robustness
from uatr.evaluation.metrics import passage_labels, scores
from uatr.evaluation.predictions import Predictions, pooled
from uatr.evaluation.waveforms import through_runner
from uatr.runtime.classifier import Classifier
from uatr.training.convert import convert
from uatr.training.trained import Trained
from uatr.workflow.compare import Plan, rows_of
from uatr.workflow.folds import Fold, pooled_predictions, run_folds
from uatr.workflow.run_files import COMPARE, KERAS


def report(folds: list[Fold]) -> None:
    found: dict[str, list[Predictions]] = defaultdict(list)
    recipe, largest_bytes = folds[0].recipe, 0
    for fold in folds:
        store, trained = fold.store, Trained.load(fold.folder / KERAS)
        model, windows = convert(trained, store, fold.split.train, "int8"), store.windows(fold.split.test)
        largest_bytes = max(largest_bytes, len(model.to_bytes()))
        found["int8"].append(through_runner(Classifier(model), store, windows))
        if recipe.min_sample_rate_hz <= 8_000:
            found["8 kHz"].append(robustness.at_rate(trained, store, windows, 8_000))
    whole = {"Keras": pooled_predictions(folds)} | {name: pooled(parts) for name, parts in found.items()}
    print(f"Split by {recipe.split.by}, with a file of {largest_bytes / 1000:.0f} KB")
    for name, one in whole.items():
        own = scores(one, recipe.data.no_vessel)
        shown = ", ".join(f"{key} {own[key]:.1%}" for key in ("accuracy", "balanced_accuracy", "vessel_recall"))
        print(f"  {name}: {shown}")
    print(f"  int8 agrees with Keras on {np.mean(whole['int8'].predicted == whole['Keras'].predicted):.1%}")
    print(f"  mean confidence {whole['Keras'].confidence.mean():.1%}")
    print("  passages:", passage_labels(whole["Keras"], recipe.data.no_vessel), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shipsear", type=Path)
    parser.add_argument("--run", type=Path, default=Path("runs/default"))
    parser.add_argument("--plan", type=Path, default=Path(__file__).parents[1] / "pipelines/edge-shipsear.toml")
    arguments = parser.parse_args()
    rows = rows_of(Plan.read(arguments.plan), arguments.shipsear, 1, arguments.run / COMPARE, Workers())
    runs = [folds for row in rows for folds in row.runs if not folds[0].is_control]
    run_folds([fold for folds in runs for fold in folds], Workers())
    for folds in runs:
        report(folds)


if __name__ == "__main__":
    main()

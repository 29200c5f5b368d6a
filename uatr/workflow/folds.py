"""Training and testing on each fold, with every finished fold kept so that a killed run resumes."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uatr.base.arrays import Floats
from uatr.base.progress import progress_bar
from uatr.base.storage import DIGEST, fingerprint, read_json, remove_scratch, write_json
from uatr.base.workers import Workers
from uatr.datasets.splits import Split, make_folds
from uatr.evaluation.predictions import Predictions, from_logits, pooled
from uatr.features.store import FeatureStore
from uatr.runtime.decision import Calibration
from uatr.training.settings import Recipe
from uatr.workflow.run import Run
from uatr.workflow.run_files import CHECKPOINT, FOLD_PLAN, FOLDS, FORMAT, KERAS, START, is_fold_plan

log = logging.getLogger(__name__)
_RESULT = "result.json"


class FoldResult(NamedTuple):
    logits: Floats
    """Of the test side's windows, in order."""
    calibration: Calibration
    best_epoch: int


@dataclass(frozen=True)
class Fold:
    folder: Path
    """Named after all that decides the result."""
    store: FeatureStore
    split: Split
    recipe: Recipe
    simulated: bool
    start: Path | None = None
    is_control: bool = False
    """Whether trees stand in for the network."""

    @property
    def is_done(self) -> bool:
        return (self.folder / _RESULT).exists()

    def result(self) -> FoldResult:
        saved = read_json(self.folder / _RESULT, version=FORMAT)
        return FoldResult(
            np.array(saved["logits"], np.float32), Calibration.from_json(saved["calibration"]), saved["best_epoch"]
        )

    def predictions(self) -> Predictions:
        return from_logits(self.store, self.store.windows(self.split.test), *self.result()[:2])


def run_fold(fold: Fold) -> None:
    windows = fold.store.windows(fold.split.test)
    if fold.is_control:
        from uatr.training.control import tree_logits

        logits, calibration, best_epoch = (
            tree_logits(fold.store, fold.split, fold.recipe.training.seed),
            Calibration(),
            0,
        )
    else:
        from uatr.training.fit import Job, fit
        from uatr.training.trained import Trained

        start = Trained.load(fold.start) if fold.start else None
        job = Job(
            fold.store, fold.split, fold.recipe, fold.folder.name, fold.folder / CHECKPOINT, fold.simulated, start
        )
        trained = fit(job)
        trained.save(fold.folder / KERAS)
        logits, calibration, best_epoch = (
            trained.score.stored(fold.store, windows),
            trained.record.calibration,
            trained.record.best_epoch,
        )
    content = {
        "logits": logits.astype(float).round(5).tolist(),
        "calibration": [calibration.temperature, calibration.unknown_above],
        "best_epoch": best_epoch,
    }
    write_json(fold.folder / _RESULT, content, version=FORMAT, indent=None)
    (fold.folder / CHECKPOINT).unlink(missing_ok=True)


def run_folds(folds: list[Fold], workers: Workers) -> None:
    waiting = list({fold.folder: fold for fold in folds if not fold.is_done}.values())
    log.info("%d of %d folds are still to be trained.", len(waiting), len(folds))
    if waiting and not (workers.jobs or workers.scheduler):
        from uatr.training.backend import tf

        workers = Workers(1) if tf.config.list_physical_devices("GPU") else workers  # one fold uses every GPU
    for _ in progress_bar("folds", len(waiting), workers.completed(run_fold, waiting)):
        pass


def folds_of(run: Run, count: int) -> list[Fold]:
    start = run.folder.resolve() / START if run.start() else None
    stamp = _stamp(run, count)
    return [
        Fold(run.folder.resolve() / FOLDS / f"{stamp}-{number}", run.store, split, run.recipe, run.simulated, start)
        for number, split in enumerate(make_folds(run.store, run.recipe.split, count))
    ]


def remembered_count(run: Run) -> int | None:
    path = run.folder / FOLD_PLAN
    return int(read_json(path, version=FORMAT)["count"]) if is_fold_plan(path) else None


def cross_validate(run: Run, count: int | None, workers: Workers) -> list[Fold]:
    """By default with as many folds as last time, or five."""
    count = count or remembered_count(run) or 5
    folds = folds_of(run, count)
    write_json(run.folder / FOLD_PLAN, {"count": count}, version=FORMAT)
    run_folds(folds, workers)
    for outdated in set(folds[0].folder.parent.iterdir()) - {fold.folder for fold in folds}:
        _remove_fold(outdated)
    return folds


def _remove_fold(folder: Path) -> None:
    """Ours are named by a digest. Whatever else the user has put there stays."""
    if re.fullmatch(rf"{DIGEST}-\d+", folder.name) and not folder.is_symlink():
        for name in (_RESULT, KERAS, CHECKPOINT):
            (folder / name).unlink(missing_ok=True)
        remove_scratch(folder)
        with suppress(OSError):
            folder.rmdir()


def finished_folds(run: Run) -> list[Fold]:
    """The run's cross-validation, if that is whole and up to date."""
    if not (count := remembered_count(run)) or not any((run.folder / FOLDS).glob(f"{_stamp(run, count)}-*")):
        return []
    folds = folds_of(run, count)
    return folds if all(fold.is_done for fold in folds) else []


def _stamp(run: Run, count: int) -> str:
    return fingerprint(run.stamp, run.start_weights(), count)


def pooled_predictions(folds: list[Fold]) -> Predictions:
    return pooled([fold.predictions() for fold in folds])

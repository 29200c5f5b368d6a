"""Training and testing on each fold, with every finished fold kept so that a killed run resumes."""

import logging
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.storage import DIGEST, fingerprint, remove_scratch
from uatr.base.workers import Workers
from uatr.datasets.catalogue import Piece
from uatr.datasets.checks import has_no_vessels
from uatr.datasets.splits import Split, make_folds, most_folds
from uatr.evaluation.predictions import Predictions, from_outputs, pooled
from uatr.features.store import FeatureStore
from uatr.runtime.decision import Calibration, Decider
from uatr.runtime.network import EMBEDDING, PRESENCE, TYPE
from uatr.training.calibrate import calibrate_types
from uatr.training.settings import Recipe
from uatr.workflow.fold_files import FOLDS, RESULT, FoldResult, StoredFolds, remember_count, remembered_count
from uatr.workflow.run import Run
from uatr.workflow.run_files import CHECKPOINT, KERAS, START

log = logging.getLogger(__name__)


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
        return (self.folder / RESULT).exists()

    def result(self) -> FoldResult:
        return FoldResult.read(self.folder)

    def predictions(self, calibration: Calibration | None = None) -> Predictions:
        result = self.result()
        decider = Decider(self.store.labels, self.recipe.data.no_vessel, calibration or result.calibration)
        return from_outputs(self.store, self.store.windows(self.split.test), result.outputs, decider)


def run_fold(fold: Fold) -> None:
    if fold.is_control:
        from uatr.training.control import tree_logits

        logits = tree_logits(fold.store, fold.split, fold.recipe.training.seed)
        result = FoldResult({TYPE: logits}, Calibration(), best_epoch=0)
    else:
        from uatr.training.fit import Job, fit
        from uatr.training.trained import Trained

        start = Trained.load(fold.start) if fold.start else None
        job = Job(
            fold.store, fold.split, fold.recipe, fold.folder.name, fold.folder / CHECKPOINT, fold.simulated, start
        )
        trained = fit(job)
        trained.save(fold.folder / KERAS)
        outputs = trained.score.stored(fold.store, fold.store.windows(fold.split.test))
        del outputs[EMBEDDING]
        result = FoldResult(outputs, trained.record.calibration, trained.record.best_epoch)
    result.write(fold.folder, fold.recipe)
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


def usual_count(run: Run) -> int:
    """The recipe's number of folds, or as many as the data allows. 0 if there are to be none."""
    if not run.recipe.training.folds or run.recipe.split.by == "given":
        return 0
    count = min(run.recipe.training.folds, most_folds(run.store, run.recipe.split))
    return count if count >= 2 else 0


def cross_validate(run: Run, count: int | None, workers: Workers) -> list[Fold]:
    """By default with as many folds as last time, or the recipe's number, or five."""
    if has_no_vessels(run.store.labels, run.recipe):
        raise UatrError("The data has no vessels to cross-validate on.", f"Run `{stages('evaluate', run.folder)}`.")
    count = count or remembered_count(run.folder) or usual_count(run) or 5
    folds = folds_of(run, count)
    remember_count(run.folder, count)
    run_folds(folds, workers)
    for outdated in set(folds[0].folder.parent.iterdir()) - {fold.folder for fold in folds}:
        _remove_fold(outdated)
    return folds


def _remove_fold(folder: Path) -> None:
    """Ours are named by a digest. Whatever else the user has put there stays."""
    if re.fullmatch(rf"{DIGEST}-\d+", folder.name) and not folder.is_symlink():
        for name in (RESULT, KERAS, CHECKPOINT):
            (folder / name).unlink(missing_ok=True)
        remove_scratch(folder)
        with suppress(OSError):
            folder.rmdir()


def finished_folds(run: Run) -> list[Fold]:
    """The run's cross-validation, if that is whole and up to date."""
    if not (count := remembered_count(run.folder)) or not any((run.folder / FOLDS).glob(f"{_stamp(run, count)}-*")):
        return []
    folds = folds_of(run, count)
    return folds if all(fold.is_done for fold in folds) else []


def _stamp(run: Run, count: int) -> str:
    start = run.start_weights()
    stored = StoredFolds(run.folder / FOLDS)
    return stored.stamp_for(run.recipe, lambda table: fingerprint(run.stamp_of(table), start, count))


def calibration_from(folds: list[Fold], leave_out: Collection[Piece] = ()) -> Calibration | None:
    """From what the folds said of vessels that they had not heard. None if that is too little."""
    store, no_vessel = folds[0].store, folds[0].recipe.data.no_vessel
    results, left_out = [fold.result() for fold in folds], set(store.windows(list(leave_out)))
    # A network with presence of its own uses the logits only to choose among the types.
    has_presence = PRESENCE in results[0].outputs
    chosen = [place for place, label in enumerate(store.labels) if not (has_presence and label in no_vessel)]
    windows: list[Piece] = []
    logits = []
    for fold, result in zip(folds, results, strict=True):
        tested = store.windows(fold.split.test)
        learnt = np.intersect1d(store.classes(fold.split.train), chosen)
        rows = np.isin(store.classes(tested), learnt) & [window not in left_out for window in tested]
        windows += compress(tested, rows)
        logits.append(result.outputs[TYPE][rows][:, chosen])
    classes = np.searchsorted(chosen, store.classes(windows))
    if len(set(classes)) < 2:
        return None
    return calibrate_types(np.concatenate(logits), classes, np.array([window.recording for window in windows]))


def pooled_predictions(folds: list[Fold]) -> Predictions:
    """Each fold is calibrated on the others, so its confidence is tested on vessels that did not set it."""
    parts = []
    for fold in folds:
        is_calibrated_by_folds = fold.recipe.training.folds > 0 and not fold.is_control
        parts.append(fold.predictions(calibration_from(folds, fold.split.test) if is_calibrated_by_folds else None))
    return pooled(parts)

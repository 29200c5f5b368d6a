"""Training and testing on each fold, with every finished fold kept so that a killed run resumes."""

import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from uatr.base.progress import progress_bar
from uatr.base.storage import DIGEST, fingerprint, remove_scratch
from uatr.base.workers import Workers
from uatr.datasets.splits import Split, make_folds
from uatr.evaluation.predictions import Predictions, from_outputs, pooled
from uatr.features.store import FeatureStore
from uatr.runtime.decision import Calibration, Decider
from uatr.runtime.network import EMBEDDING, TYPE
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

    def predictions(self) -> Predictions:
        result = self.result()
        decider = Decider(self.store.labels, self.recipe.data.no_vessel, result.calibration)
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


def cross_validate(run: Run, count: int | None, workers: Workers) -> list[Fold]:
    """By default with as many folds as last time, or five."""
    count = count or remembered_count(run.folder) or 5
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


def pooled_predictions(folds: list[Fold]) -> Predictions:
    return pooled([fold.predictions() for fold in folds])

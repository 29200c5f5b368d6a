"""`make train` and `make final`."""

import dataclasses
import logging
import shutil
import statistics
from pathlib import Path

import numpy as np

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.storage import replacing
from uatr.base.workers import Workers
from uatr.datasets.splits import Split
from uatr.runtime.decision import Calibration
from uatr.runtime.network import TYPE
from uatr.training.record import check_compatible, read_record
from uatr.workflow.run import Run
from uatr.workflow.run_files import (
    CHECKPOINT,
    FINAL,
    FOLDING,
    KERAS,
    START,
    STARTING,
    TFLITE,
    TRAINING,
    within,
    writing_run,
)

log = logging.getLogger(__name__)


def train(run: Run, start: Path | None) -> str:
    with writing_run(run.folder, TRAINING | STARTING):
        _start_from(run, start)
        done = _fit(run, run.split, run.folder, None)
    return f"{done} Next: {stages('export-tflite evaluate', run.folder)}"


def train_final(run: Run, start: Path | None, workers: Workers) -> str:
    """Fit on everything. With nothing left to validate on, the folds give the epoch, temperature and threshold."""
    from uatr.training.calibrate import calibrate
    from uatr.workflow.folds import cross_validate

    with writing_run(run.folder, within(FINAL, TRAINING) | STARTING | FOLDING):
        _start_from(run, start)
        folds = cross_validate(run, None, workers)
        results = [fold.result() for fold in folds]
        classes = run.store.classes(window for fold in folds for window in run.store.windows(fold.split.test))
        logits = np.concatenate([one.outputs[TYPE] for one in results])
        calibration = calibrate(logits[:, : len(run.store.labels)], classes)
        from_folds = statistics.median_high(one.best_epoch for one in results), calibration
        return _fit(run, Split(run.store.whole(), [], []), run.model_folder(final=True), from_folds)


def _start_from(run: Run, start: Path | None) -> None:
    """The run keeps its own copy of the model to start from, so later stages need no argument."""
    if start:
        path = start / KERAS if start.is_dir() else start
        if not path.exists():
            raise UatrError(f"There is no model to start from at {path}.", "Name a model.keras, or its run folder.")
        check_compatible(read_record(path), run.recipe, run.store.labels)
        with replacing(run.folder / START) as scratch:
            shutil.copyfile(path, scratch)
    elif record := run.start():
        log.info("Training on from %s. Delete that file to start afresh.", run.folder / START)
        check_compatible(record, run.recipe, run.store.labels)


def _fit(run: Run, split: Split, folder: Path, from_folds: tuple[int, Calibration] | None) -> str:
    path = folder / KERAS
    if (record := run.current_record(path)) and from_folds in (None, (record.best_epoch, record.calibration)):
        return f"{path} is up to date."
    log.info("Training on %d windows.", len(run.store.windows(split.train)))

    from uatr.training.fit import Job, fit
    from uatr.training.presence import takes_built_in_presence
    from uatr.training.trained import Trained

    if run.recipe.network.kind == "edge" and not takes_built_in_presence(run.recipe):
        log.warning(
            "This recipe's [front_end] is not the built-in model's, so presence will come from this data's classes "
            "alone, and may not hold at another site."
        )

    job = Job(run.store, split, run.recipe, run.stamp, folder / CHECKPOINT, run.simulated, from_folds=from_folds)
    trained = fit(
        dataclasses.replace(job, start=Trained.load(run.folder / START)) if run.start() else job, verbose=True
    )
    trained.save(path)
    job.checkpoint.unlink()
    run.forget_outdated_scores()
    if (folder / TFLITE).exists():
        log.warning("%s still holds the earlier model, until you export again.", folder / TFLITE)
    mark = " (simulated)" if trained.record.simulated else ""
    return f"Wrote {path}{mark}, with {trained.network.count_params():,} parameters."

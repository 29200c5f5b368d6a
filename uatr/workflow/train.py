"""`make train` and `make final`."""

import dataclasses
import logging
import shutil
import statistics
from pathlib import Path

from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.labels import VESSEL
from uatr.base.storage import replacing
from uatr.base.workers import Workers
from uatr.datasets.checks import has_no_vessels
from uatr.datasets.splits import Split
from uatr.runtime.decision import Calibration
from uatr.training.record import KEEP_THE_OLD, ModelRecord, check_compatible, read_record
from uatr.workflow.folds import Fold, calibration_from, cross_validate, usual_count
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


def train(run: Run, start: Path | None, workers: Workers) -> str:
    with writing_run(run.folder, TRAINING | STARTING | FOLDING):
        _start_from(run, start)
        path = run.folder / KERAS
        if run.current_record(path):
            said = f"{path} is up to date."
        elif has_no_vessels(run.store.labels, run.recipe):
            said = _teach(run, run.split, run.folder)
        else:
            folds = cross_validate(run, None, workers) if usual_count(run) else []
            said = _fit(run, run.split, run.folder, folds)
    return f"{said}\nNext: {stages('export-tflite evaluate', run.folder)}"


def train_final(run: Run, start: Path | None, workers: Workers) -> str:
    """Fit on everything. With nothing left to validate on, the folds give the epoch."""
    with writing_run(run.folder, within(FINAL, TRAINING) | STARTING | FOLDING):
        _start_from(run, start)
        if has_no_vessels(run.store.labels, run.recipe):
            return _teach(run, Split(run.store.whole(), [], []), run.model_folder(final=True))
        folds, folder = cross_validate(run, None, workers), run.model_folder(final=True)
        best_epoch = statistics.median_high(fold.result().best_epoch for fold in folds)
        from_folds = best_epoch, calibration_from(folds) or Calibration()
        record = run.current_record(folder / KERAS)
        if record and from_folds == (record.best_epoch, record.calibration):
            return f"{folder / KERAS} is up to date."
        return _fit(run, Split(run.store.whole(), [], []), folder, folds, from_folds)


def _start_from(run: Run, start: Path | None) -> None:
    """The run keeps its own copy of the model to start from, so later stages need no argument."""
    if start:
        path = start / KERAS if start.is_dir() else start
        if not path.exists():
            raise UatrError(f"There is no model to start from at {path}.", "Name a model.keras, or its run folder.")
        _check_start(run, read_record(path))
        with replacing(run.folder / START) as scratch:
            shutil.copyfile(path, scratch)
    elif record := run.start():
        log.info("Training on from %s. Delete that file to start afresh.", run.folder / START)
        _check_start(run, record)


def _check_start(run: Run, start: ModelRecord) -> None:
    keeps_types = has_no_vessels(run.store.labels, run.recipe)
    check_compatible(start, run.recipe, list(start.labels) if keeps_types else [*run.store.labels, VESSEL])


def _teach(run: Run, split: Split, folder: Path) -> str:
    from uatr.workflow.own_noise import teach

    said = teach(run, split.train + split.validation, split.test, folder)
    _after_saving(run, folder)
    return said


def _after_saving(run: Run, folder: Path) -> None:
    run.forget_outdated_scores()
    if (folder / TFLITE).exists():
        log.warning("%s still holds the earlier model, until you export again.", folder / TFLITE)


def _fit(
    run: Run, split: Split, folder: Path, folds: list[Fold], from_folds: tuple[int, Calibration] | None = None
) -> str:
    path = folder / KERAS
    log.info("Training on %d windows.", len(run.store.windows(split.train)))

    from uatr.training.fit import Job, fit
    from uatr.training.presence import has_built_in_inputs
    from uatr.training.trained import Trained
    from uatr.workflow import verdict

    if run.recipe.network.kind != "paper" and not has_built_in_inputs(run.recipe):
        log.warning(
            "This recipe's [front_end] is not the built-in model's, so presence will come from this data's classes "
            "alone, and may not hold at another site."
        )

    start = Trained.load(run.folder / START) if run.start() else None
    job = Job(run.store, split, run.recipe, run.stamp, folder / CHECKPOINT, run.simulated, start, from_folds)
    trained = fit(job, verbose=True)
    if folds and (calibration := calibration_from(folds, leave_out=split.test)):
        trained.record = dataclasses.replace(trained.record, calibration=calibration)
    findings = ["Nothing was held out, so nothing is known of how it does on other vessels."]
    if tested := verdict.held_out(run, trained, folds):
        result, windows = tested
        findings = verdict.sentences(run, result)
        if start and (comparison := verdict.against_start(run, start, result.found, windows)):
            trained.record = dataclasses.replace(trained.record, against_start=comparison)
            findings.append(f"{comparison} {KEEP_THE_OLD if comparison.is_worse else ''}".strip())
    trained.save(path)
    job.checkpoint.unlink()
    _after_saving(run, folder)
    mark = " (simulated)" if trained.record.simulated else ""
    return "\n".join([f"Wrote {path}{mark}, with {trained.network.count_params():,} parameters.", *findings])

"""Everything that can be said of a run's model, gathered into its report."""

import logging
from pathlib import Path

from uatr.base.arrays import evenly
from uatr.base.commands import stages
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.timing import median_s
from uatr.datasets.checks import ENOUGH_VESSELS
from uatr.datasets.protocol import EvaluationProtocol
from uatr.datasets.splits import Split
from uatr.evaluation import figures, robustness
from uatr.evaluation.passages import PassageCounts, count_passages
from uatr.evaluation.plain_words import in_plain_words
from uatr.evaluation.predictions import from_outputs
from uatr.evaluation.report import Report, Result
from uatr.evaluation.waveforms import has_audio, through_runner
from uatr.features.front_ends import centres_hz
from uatr.features.store import FeatureStore
from uatr.frontend.filterbank import ENVELOPE
from uatr.frontend.inputs import compress, network_inputs
from uatr.runtime.classifier import Classifier
from uatr.runtime.network import EMBEDDING
from uatr.training.calibrate import balanced_accuracy
from uatr.training.trained import Trained
from uatr.workflow.folds import Fold, finished_folds, pooled_predictions
from uatr.workflow.run import Run
from uatr.workflow.run_files import KERAS, TFLITE
from uatr.workflow.verdict import ONE_SPLIT, cross_validated, has_few_vessels

log = logging.getLogger(__name__)
_TIMED_BATCH = 32
_EMBEDDED_WINDOWS = 800
_SLOW_RECORDER_WINDOWS = 1_000


def evaluate(run: Run) -> Report:
    """Write metrics.json and report.html."""
    trained, store, no_vessel = Trained.load(run.trained()), run.store, run.recipe.data.no_vessel
    if not (windows := store.windows(run.split.test)):
        raise UatrError(
            "Nothing was held out to test on.",
            'Give each class a second vessel or recording, or set by = "window" under [split], which leaks.',
        )
    log.info("Scoring %d test windows.", len(windows))
    outputs = trained.score.stored(store, progress_bar("scoring", len(windows), windows, unit=" windows"))
    found = from_outputs(store, windows, outputs, trained.record.decider)
    main = Result(ONE_SPLIT, run.protocol([run.split]), found, no_vessel)
    report = Report([main], list(run.split.notes))
    _add_model(report, run.store, run.split, trained, run.folder)
    if has_audio(store, run.split.test):
        _add_worse_audio(report, run, trained)
        _add_exported(report, run, trained, main)
    else:
        report.notes.append("The audio is no longer where it was, so the tests that need it are left out.")
    _add_folds(report, run)
    report.findings += in_plain_words(report.results[0].found, report.results[0].scores, no_vessel)
    if trained.record.against_start:
        report.findings.append(str(trained.record.against_start))
    report.write(run.folder, main)
    return report


def report_on_folds(name: str, protocol: EvaluationProtocol, folds: list[Fold], folder: Path) -> None:
    """The folds' pooled scores, with the first fold's model as the one that is described."""
    first = folds[0]
    report = Report([Result(name, protocol, pooled_predictions(folds), first.recipe.data.no_vessel)])
    _add_model(report, first.store, first.split, Trained.load(first.folder / KERAS), first.folder)
    report.write(folder, report.results[0])


def _add_model(report: Report, store: FeatureStore, split: Split, trained: Trained, folder: Path) -> None:
    settings = store.settings
    shown = evenly(store.windows(split.test), _EMBEDDED_WINDOWS)
    if len(shown) > 4:
        points = trained.score.stored(store, shown)[EMBEDDING]
        report.figures["embedding"] = figures.embedding(points, store.classes(shown), store.labels)
    pieces = {store.recordings[piece.recording].label: piece for piece in store.whole()}
    examples = {
        label: store.read(piece.recording, (piece.end - settings.window_frames) // 2)
        for label, piece in sorted(pieces.items())
    }
    images = {label: compress(window[ENVELOPE], 1_000) for label, window in examples.items()}
    report.figures["cochleagrams"] = figures.cochleagrams(images, centres_hz(settings), settings.window_s)
    report.figures["learning"] = figures.learning(trained.record)
    report.extras["model"] = {
        "weights": trained.record.weights,
        "parameters": trained.network.count_params(),
        "keras_bytes": (folder / KERAS).stat().st_size,
        "keras_ms": 1000 * median_s(lambda: trained.score([examples[store.labels[0]]] * _TIMED_BATCH)) / _TIMED_BATCH,
    }


def _add_worse_audio(report: Report, run: Run, trained: Trained) -> None:
    store, rate_hz = run.store, run.recipe.min_sample_rate_hz
    log.info("Scoring with noise added.")
    if noise := robustness.against_noise(trained, store, run.split.test):
        report.extras["noise"], report.figures["noise"] = noise, figures.noise(noise)
    if rate_hz < 2 * store.settings.top_hz:
        windows = evenly(store.windows(run.split.test), _SLOW_RECORDER_WINDOWS)
        found = robustness.at_rate(trained, store, windows, rate_hz)
        accuracy = balanced_accuracy(found.truth, found.predicted)
        report.extras["slow_recorder"] = {"sample_rate_hz": rate_hz, "balanced_accuracy": accuracy}


def _add_exported(report: Report, run: Run, trained: Trained, main: Result) -> None:
    path, store = run.folder / TFLITE, run.store
    if store.settings.kind != "gammatone":
        return
    classifier = Classifier(path) if path.exists() else None
    if not classifier or classifier.card.provenance.get("weights") != trained.record.weights:
        report.notes.append(
            f"This model is not exported yet. `{stages('export-tflite evaluate', run.folder)}` scores that file too."
        )
        return
    log.info("Scoring %s through the runner.", path)
    fast_enough = [
        piece
        for piece in run.split.test
        if store.stored[piece.recording].audio.rate_hz >= run.recipe.min_sample_rate_hz
    ]
    if not (windows := store.windows(fast_enough)):
        report.notes.append("The exported file refuses every test recording as sampled too slowly.")
        return
    found = through_runner(classifier, store, windows)
    name = f"Exported file ({classifier.card.precision}), one split"
    report.results.append(Result(name, main.protocol, found, run.recipe.data.no_vessel))
    report.extras["exported"] = {"precision": classifier.card.precision, **report.results[-1].as_json()}
    inputs = network_inputs(store.read(windows[0].recording, windows[0].start), store.settings)
    report.extras["model"] |= {
        "tflite_bytes": path.stat().st_size,
        "tflite_ms": 1000 * median_s(lambda: classifier.network(inputs)),
    }
    if run.recipe.split.by != "window":
        counts = PassageCounts()
        count_passages(classifier, store, run.split.test, counts)
        if counts.passages:
            report.extras["events"] = counts.figures()


def _add_folds(report: Report, run: Run) -> None:
    few = has_few_vessels(run)
    if folds := finished_folds(run):
        result = cross_validated(run, folds)
        report.results.insert(0 if few else len(report.results), result)
        report.extras["cross_validation"] = {"folds": len(folds), **result.as_json()}
    elif few and run.recipe.split.by != "given":
        report.notes.append(
            f"A class has under {ENOUGH_VESSELS} vessels or groups, so one split is mostly luck. "
            f"`{stages('crossval', run.folder)}` tests every one of them."
        )

"""How a newly trained model does on audio that it did not learn from."""

import numpy as np

from uatr.datasets.catalogue import Piece
from uatr.datasets.checks import ENOUGH_VESSELS, summarise
from uatr.datasets.protocol import fingerprints
from uatr.evaluation.plain_words import in_plain_words
from uatr.evaluation.predictions import Predictions, from_outputs
from uatr.evaluation.report import Result
from uatr.training.calibrate import balanced_accuracy
from uatr.training.record import AgainstStart
from uatr.training.trained import Trained
from uatr.workflow.folds import Fold, pooled_predictions
from uatr.workflow.run import Run

ONE_SPLIT = "Trained model, one split"


def has_few_vessels(run: Run) -> bool:
    """Then one split is mostly luck."""
    return min(one.groups for one in summarise(run.store.scanned()).values()) < ENOUGH_VESSELS


def cross_validated(run: Run, folds: list[Fold]) -> Result:
    protocol = run.protocol([fold.split for fold in folds])
    name = f"Cross-validation, {len(folds)} folds pooled"
    return Result(name, protocol, pooled_predictions(folds), run.recipe.data.no_vessel)


def held_out(run: Run, trained: Trained, folds: list[Fold]) -> tuple[Result, list[Piece]] | None:
    """By cross-validation if there was one, or else on the test side. With the windows that were scored."""
    if folds:
        return cross_validated(run, folds), [window for fold in folds for window in run.store.windows(fold.split.test)]
    if not (windows := run.store.windows(run.split.test)):
        return None
    found = from_outputs(run.store, windows, trained.score.stored(run.store, windows), trained.record.decider)
    return Result(ONE_SPLIT, run.protocol([run.split]), found, run.recipe.data.no_vessel), windows


def sentences(run: Run, result: Result) -> list[str]:
    return [f"{result}.", *in_plain_words(result.found, result.scores, run.recipe.data.no_vessel)]


def against_start(run: Run, start: Trained, found: Predictions, windows: list[Piece]) -> AgainstStart | None:
    """None if the starting model learnt from all that was held out, so that there is no fair test."""
    heard = set(start.record.heard)
    is_new = np.array([heard.isdisjoint(fingerprints(*one)) for one in run.store.scanned()])[found.recording]
    if not is_new.any():
        return None
    new_windows = [window for window, kept in zip(windows, is_new, strict=True) if kept]
    decide, labels, no_vessel = start.record.decider, run.store.labels, run.recipe.data.no_vessel

    def kind(label: str) -> str:
        """Either model may have its own name for the empty sea."""
        return "" if label in no_vessel or label in start.record.recipe.data.no_vessel else label

    truth = found.truth[is_new]
    right_answers = np.array([kind(label) for label in labels])[truth]

    def score(names: list[str], places: np.ndarray) -> float:
        is_right = np.array([kind(name) for name in names])[places] == right_answers
        return balanced_accuracy(truth, np.where(is_right, truth, -1))

    before = score(decide.names, decide(start.score.stored(run.store, new_windows)).label)
    return AgainstStart(before, score([*labels, "no class"], found.predicted[is_new]), len(new_windows))

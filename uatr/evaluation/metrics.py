"""Scores of predictions, with intervals from resampling vessels: one vessel's windows are not independent."""

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from uatr.evaluation.predictions import Predictions
from uatr.runtime.passage_track import TYPED_ABOVE, tempered
from uatr.training.calibrate import balanced_accuracy, mean_recall

_RESAMPLES = 1_000
_CONFIDENCE_BINS = 10


def scores(found: Predictions, no_vessel: Collection[str]) -> dict[str, Any]:
    """Fractions. A class with no test window is left out of every mean."""
    truth, predicted = found.truth, found.predicted
    tested = np.unique(truth)
    precision, recall, f1, counts = metrics.precision_recall_fscore_support(
        truth, predicted, labels=tested, average=None, zero_division=0
    )
    is_vessel = ~np.isin(found.labels, list(no_vessel))
    with warnings.catch_warnings(action="ignore"):  # about classes that are predicted but not tested
        kappa = metrics.cohen_kappa_score(truth, predicted)
    units = found.units
    shares, confidences, accuracies = reliability(found)
    return {
        "count": len(truth),
        "accuracy": float(metrics.accuracy_score(truth, predicted)),
        "balanced_accuracy": balanced_accuracy(truth, predicted),
        "vessel_recall": float(recall[is_vessel[tested]].mean()) if is_vessel[tested].any() else None,
        "kappa": float(np.nan_to_num(kappa)),
        "macro_precision": float(precision.mean()),
        "macro_f1": float(f1.mean()),
        "mean_confidence": float(found.confidence.mean()),
        "calibration_error": float(shares @ np.abs(confidences - accuracies)),
        "unknown_share": float(found.unknown[is_vessel[truth]].mean()) if is_vessel[truth].any() else None,
        "intervals": _intervals(found),
        "per_class": {
            found.labels[number]: {
                "precision": float(precision[place]),
                "recall": float(recall[place]),
                "f1": float(f1[place]),
                "auc": float(metrics.roc_auc_score(truth == number, found.probabilities[:, number]))
                if len(tested) > 1
                else None,
                "count": int(counts[place]),
                "groups": len(set(units[truth == number])),
            }
            for place, number in enumerate(tested)
        },
    }


def scores_at_both_levels(found: Predictions, no_vessel: Collection[str]) -> dict[str, Any]:
    return {
        **scores(found, no_vessel),
        "per_recording": scores(found.per_recording(), no_vessel),
        "passage_labels": passage_labels(found, no_vessel),
    }


def passage_labels(found: Predictions, no_vessel: Collection[str]) -> dict[str, Any] | None:
    """The types that passages get, with each recording of a vessel as one passage. None with under two types."""
    types = np.flatnonzero(~np.isin(found.labels, list(no_vessel)))
    passages = found.only(np.isin(found.truth, types))
    if len(types) < 2 or not len(passages.recording):
        return None
    passages = passages.per_recording()
    temperature = 1.0 if passages.passage_temperature is None else passages.passage_temperature[:, None]
    pooled = tempered(tempered(passages.probabilities[:, types], 1.0), temperature)
    is_right, is_typed = types[pooled.argmax(axis=1)] == passages.truth, pooled.max(axis=1) > TYPED_ABOVE
    return {
        "count": len(pooled),
        "right": int(np.sum(is_typed & is_right)),
        "wrong": int(np.sum(is_typed & ~is_right)),
        "untyped": int(np.sum(~is_typed)),
        "likeliest_accuracy": float(is_right.mean()),
        "mean_confidence": float(pooled.max(axis=1).mean()),
    }


def reliability(found: Predictions) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """For each bin of confidence that is used: its share of the windows, its mean confidence and its accuracy."""
    confidence = found.confidence
    bins = np.minimum((confidence * _CONFIDENCE_BINS).astype(int), _CONFIDENCE_BINS - 1)
    _, members, counts = np.unique(bins, return_inverse=True, return_counts=True)
    right = found.predicted == found.truth
    return counts / len(bins), np.bincount(members, confidence) / counts, np.bincount(members, right) / counts


def _intervals(found: Predictions) -> dict[str, list[float]] | None:
    """95% percentile intervals. All four scores follow from three counts per class, which makes a resample cheap."""
    units, truth, predicted = found.units, found.truth, found.predicted
    count = int(units.max()) + 1
    if count < 2:
        return None
    tallies = np.zeros((3, count, len(found.labels) + 1))
    np.add.at(tallies[0], (units, truth), 1)
    np.add.at(tallies[1], (units, predicted), 1)
    np.add.at(tallies[2], (units, truth), truth == predicted)
    random = np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
    real, said, right = np.stack([draw @ tallies for draw in draws], axis=1)
    total, present = real.sum(axis=1), np.where(real > 0, real, np.nan)
    accuracy, chance = right.sum(axis=1) / total, (real * said).sum(axis=1) / total**2
    resampled = {
        "accuracy": accuracy,
        "balanced_accuracy": mean_recall(right, real),
        "kappa": (accuracy - chance) / np.maximum(1 - chance, 1e-9),
        "macro_f1": np.nanmean(2 * right / (present + said), axis=1),
    }
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in resampled.items()}

"""Calibrating confidence, on logits of windows that were not trained on."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from uatr.base.arrays import Floats
from uatr.runtime.decision import Calibration

# A few held-out vessels that happen to be easy, or hard, must not drive the temperature to an extreme.
_PRIOR = 0.1


def balanced_weights(classes: NDArray[np.intp]) -> NDArray[np.float64]:
    """Weights that sum to 1 and count every class the same."""
    weights = 1 / np.bincount(classes)[classes]
    return weights / weights.sum()


def balanced_accuracy(truth: NDArray[np.intp], predicted: NDArray[np.intp]) -> float:
    """The mean recall of the classes in `truth`. Both hold one class number for each window."""
    return float(mean_recall(np.bincount(truth, weights=truth == predicted), np.bincount(truth)))


def mean_recall(right: np.ndarray, tested: np.ndarray) -> np.ndarray:
    """Balanced accuracy from counts of windows, [..., class]. A class with none tested is left out."""
    return np.asarray(np.nanmean(right / np.where(tested > 0, tested, np.nan), axis=-1))


def balanced_loss(logits: Floats, classes: NDArray[np.intp], temperature: float = 1.0) -> float:
    """Cross-entropy, with every class counting the same."""
    chosen = log_softmax(logits / temperature, axis=1)[np.arange(len(classes)), classes]
    return float(-chosen @ balanced_weights(classes))


def calibrate(logits: Floats, classes: NDArray[np.intp]) -> Calibration:
    """Temperature scaling (Guo et al., 2017)."""
    best = minimize_scalar(lambda x: balanced_loss(logits, classes, np.exp(x)) + _PRIOR * x**2, bounds=(-3, 3))
    return Calibration(float(np.exp(best.x)))


def calibrate_types(logits: Floats, classes: NDArray[np.intp], recordings: NDArray[np.intp]) -> Calibration:
    """For windows, and then for passages, of which each recording is one. All three have a row for each window."""
    _, firsts, owners = np.unique(recordings, return_index=True, return_inverse=True)
    temperature = _matching_temperature(logits, classes, trials=len(firsts))
    sums = np.zeros((len(firsts), logits.shape[1]), np.float32)
    np.add.at(sums, owners, softmax(logits / temperature, axis=1))
    pooled_logits = np.log(np.maximum(sums, 1e-30))
    return Calibration(
        temperature, passage_temperature=_matching_temperature(pooled_logits, classes[firsts], trials=len(firsts))
    )


def _matching_temperature(logits: Floats, classes: NDArray[np.intp], trials: int) -> float:
    """The one at which mean confidence equals accuracy, of which there were `trials` independent tests.

    The least cross-entropy is ruled by the odd vessel that is wholly mistaken, and leaves the rest underconfident.
    """
    weights = balanced_weights(classes)
    right = trials * float(weights @ (logits.argmax(axis=1) == classes))
    accuracy = (right + 1) / (trials + 2)  # Laplace's rule, so that a few lucky trials promise no certainty

    def mismatch(log_temperature: float) -> float:
        return float(weights @ softmax(logits / np.exp(log_temperature), axis=1).max(axis=1) - accuracy) ** 2

    return float(np.exp(minimize_scalar(mismatch, bounds=(-1.5, 3)).x))

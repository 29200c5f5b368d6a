"""Confidence and the `unknown` threshold, from logits of windows that were not trained on."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from uatr.base.arrays import Floats
from uatr.runtime.decision import Calibration, strangeness
from uatr.training.settings import Recipe

# A few held-out vessels that happen to be easy, or hard, must not drive the temperature to an extreme.
_PRIOR = 0.1
# However well the held-out windows are recognised, doubt this slight (odds of 1 to 6) is not `unknown`.
_FLOOR_FOR_VESSELS = -1.8
# Any empty sea resembles the simulated weather, and sustained `unknown` is an alarm, so here it takes even odds.
_FLOOR_FOR_BACKGROUND = 0.0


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


def calibrate(logits: Floats, classes: NDArray[np.intp], labels: list[str], recipe: Recipe) -> Calibration:
    """Temperature scaling (Guo et al., 2017), and thresholds that spare most held-out windows."""
    own = logits[:, : len(labels)]
    best = minimize_scalar(lambda x: balanced_loss(own, classes, np.exp(x)) + _PRIOR * x**2, bounds=(-3, 3))
    thresholds = _thresholds(logits, classes, labels, recipe) if recipe.training.unknown else ()
    return Calibration(float(np.exp(best.x)), thresholds)


def _thresholds(logits: Floats, classes: NDArray[np.intp], labels: list[str], recipe: Recipe) -> tuple[float, ...]:
    """One for the vessel classes and one for the rest, each from its own held-out windows."""
    doubt, is_quiet = strangeness(logits), np.isin(labels, recipe.data.no_vessel)

    def threshold(quiet: bool) -> float:
        own = doubt[is_quiet[classes] == quiet]
        floor = _FLOOR_FOR_BACKGROUND if quiet else _FLOOR_FOR_VESSELS
        return max(floor, float(np.quantile(own, 1 - recipe.training.unknown_share))) if len(own) else floor

    return tuple(map(threshold, is_quiet))

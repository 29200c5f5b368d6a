"""Confidence and the `unknown` threshold, from logits of windows that were not trained on."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from uatr.arrays import Floats
from uatr.recipe import Recipe
from uatr.runtime.decision import Calibration, strangeness

# A few held-out vessels that happen to be easy, or hard, must not drive the temperature to an extreme.
_PRIOR = 0.1


def balanced_weights(classes: NDArray[np.intp]) -> NDArray[np.float64]:
    """Weights that sum to 1 and count every class the same."""
    weights = 1 / np.bincount(classes)[classes]
    return weights / weights.sum()


def balanced_loss(logits: Floats, classes: NDArray[np.intp], temperature: float = 1.0) -> float:
    """Cross-entropy, with every class counting the same."""
    chosen = log_softmax(logits / temperature, axis=1)[np.arange(len(classes)), classes]
    return float(-chosen @ balanced_weights(classes))


def calibrate(logits: Floats, classes: NDArray[np.intp], labels: list[str], recipe: Recipe) -> Calibration:
    """Temperature scaling (Guo et al., 2017), and a threshold that spares most held-out vessels."""
    own = logits[:, : len(labels)]
    best = minimize_scalar(lambda x: balanced_loss(own, classes, np.exp(x)) + _PRIOR * x**2, bounds=(-3, 3))
    threshold = None
    if recipe.training.unknown:
        is_vessel = ~np.isin(labels, recipe.data.no_vessel)[classes]
        doubt = strangeness(logits[is_vessel] if is_vessel.any() else logits)
        threshold = float(np.quantile(doubt, 1 - recipe.training.unknown_share))
    return Calibration(float(np.exp(best.x)), threshold)

"""The control that a network must beat: extra trees on each band's mean and deviation over time."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from uatr.base.arrays import Floats
from uatr.datasets.catalogue import Piece
from uatr.datasets.splits import Split
from uatr.features.store import FeatureStore
from uatr.frontend.filterbank import ENVELOPE


def tree_logits(store: FeatureStore, split: Split, seed: int) -> Floats:
    """Log probabilities of the test windows. Trees have no epochs, so they also learn from the validation ones."""
    known = store.windows(split.train + split.validation)
    trees = ExtraTreesClassifier(200, class_weight="balanced", min_samples_leaf=3, random_state=seed)
    trees.fit(_statistics(store, known), store.classes(known))
    tested = _statistics(store, store.windows(split.test))
    probabilities = np.zeros((len(tested), len(store.labels)), np.float32)
    probabilities[:, trees.classes_] = trees.predict_proba(tested)
    return np.log(probabilities + 1e-6)


def _statistics(store: FeatureStore, windows: list[Piece]) -> Floats:
    levels = (np.log10(store.read(window.recording, window.start)[ENVELOPE] + 1e-9) for window in windows)
    return np.array([np.concatenate([level.mean(axis=0) - level.mean(), level.std(axis=0)]) for level in levels])

"""Teaching presence to ignore a site's own background, or a vehicle's own noise.

The presence network stays frozen. A small head on its joined branches learns to tell the site's background from
vessels, and the lower of the two answers counts. So teaching can take detections away, but can never add one.
"""

import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np

from uatr.base.arrays import Floats, evenly
from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.filterbank import Streams
from uatr.frontend.settings import FrontEnd
from uatr.frontend.whole import first_window
from uatr.runtime.network import EMBEDDING, PRESENCE
from uatr.simulation.scenes import soundscape, vessel
from uatr.simulation.signals import RATE_HZ, sample_count
from uatr.training.augment import Augmenter, Random, add_background
from uatr.training.backend import keras
from uatr.training.blocks import Tensor, layers
from uatr.training.settings import Recipe
from uatr.training.trained import Scorer

MOST_MISTAKEN = 0.05
"""The share of a no-vessel class's windows that may be taken for a vessel before it is taught."""
_CHECKED_WINDOWS = 200
_EXAMPLES = 600
_SIMULATED_VESSELS = 200
_SOUNDSCAPES = 100
_VESSEL_OVER_SITE_DB = (3, 20)
_UNITS = 32
_PENALTY = 0.3
_EPOCHS = 40


def taught(presence: keras.Model, store: FeatureStore, pieces: list[Piece], recipe: Recipe) -> keras.Model:
    """`presence` itself if it already ignores the background in `pieces`, or else one that has learnt to."""
    by_class: dict[str, list[Piece]] = {}
    for window in store.windows(pieces, hop_s=store.settings.window_s / 2):
        by_class.setdefault(store.recordings[window.recording].label, []).append(window)
    quiet = [by_class.pop(label) for label in recipe.data.no_vessel if label in by_class]
    if not quiet:
        return presence
    joined = next(layer for layer in presence.layers if isinstance(layer, layers.Concatenate)).output
    score = Scorer(keras.Model(presence.input, {**presence.output, EMBEDDING: joined}), recipe.front_end)
    mistaken = [np.mean(score.stored(store, evenly(one, _CHECKED_WINDOWS))[PRESENCE] >= 0) for one in quiet]
    if max(mistaken) <= MOST_MISTAKEN:
        return presence

    examples = _Examples(store, quiet, list(by_class.values()), recipe)
    site, vessels = score(examples.of_site())[EMBEDDING], score(examples.of_vessels())[EMBEDDING]
    name = f"taught_{len(presence.layers)}"  # a network may be taught again, and its layers' names must differ
    site_logit = _head(joined, site, vessels, recipe.training.seed, name)
    # min(a, -b) is a - relu(a + b), which needs no operation that our other layers do not.
    logit = presence.output[PRESENCE]
    excess = layers.ReLU(name=f"{name}_excess")(layers.Add(name=f"{name}_sum")([logit, site_logit]))
    lowered = layers.Add(name=f"{name}_presence")([logit, layers.Rescaling(-1, name=f"{name}_less")(excess)])
    return keras.Model(presence.input, {PRESENCE: lowered}, name=presence.name)


def _head(joined: Tensor, site: Floats, vessels: Floats, seed: int, name: str) -> Tensor:
    """The log odds that a window is the site's background alone."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    features = np.concatenate([site, vessels])
    is_site = np.arange(len(features)) < len(site)
    # One scale for all the features, because int8 gives them one too.
    centre, scale = features.mean(axis=0), features.std()
    head = MLPClassifier((_UNITS,), alpha=_PENALTY, learning_rate_init=0.003, max_iter=_EPOCHS, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        head.fit((features - centre) / scale, is_site)

    hidden, last = layers.Dense(_UNITS, activation="relu", name=f"{name}_hidden"), layers.Dense(1, name=f"{name}_site")
    logit = last(hidden(joined))
    kernel = head.coefs_[0] / scale
    hidden.set_weights([kernel, head.intercepts_[0] - centre @ kernel])
    last.set_weights([head.coefs_[1], head.intercepts_[1]])
    return logit


class _Examples:
    """Both kinds are augmented alike, so that only a vessel tells them apart."""

    def __init__(self, store: FeatureStore, quiet: list[list[Piece]], own: list[list[Piece]], recipe: Recipe) -> None:
        self._store, self._quiet, self._own = store, quiet, own
        self._settings, self._augment = recipe.front_end, Augmenter(recipe)
        self._random = np.random.default_rng(recipe.training.seed)

    def of_site(self) -> Iterator[Streams]:
        for _ in range(_EXAMPLES):
            yield self._varied(self._drawn(self._quiet))

    def of_vessels(self) -> Iterator[Streams]:
        for number in range(_EXAMPLES):
            alone = simulated_vessel(number % _SIMULATED_VESSELS, self._settings)
            yield self._varied(self._over_site(alone))
        for number in range(2 * _SOUNDSCAPES):
            yield self._varied(_vessel_elsewhere(number % _SOUNDSCAPES, self._settings))
        for number in range(_EXAMPLES // 2 if self._own else 0):
            window = self._drawn(self._own)
            yield self._varied(self._over_site(window) if number % 2 else window)

    def _drawn(self, classes: list[list[Piece]]) -> Streams:
        windows = classes[self._random.integers(len(classes))]
        window = windows[self._random.integers(len(windows))]
        return self._store.read(window.recording, window.start)

    def _over_site(self, window: Streams) -> Streams:
        return mixed(window, self._drawn(self._quiet), self._random.uniform(*_VESSEL_OVER_SITE_DB))

    def _varied(self, window: Streams) -> Streams:
        if self._random.random() < 0.25:
            return window
        return {name: rows[0] for name, rows in self._augment([window], [None], self._random).items()}


def mixed(window: Streams, background: Streams, ratio_db: float) -> Streams:
    """A copy of `window`, with `background` at `ratio_db` below it."""
    copy = {name: rows.copy() for name, rows in window.items()}
    add_background(copy, background, ratio_db)
    return copy


@cache
def simulated_vessel(number: int, settings: FrontEnd) -> Streams:
    """With no sea. Do not change it in place."""
    return first_window(vessel(_generator(2, number), sample_count(settings.window_s)), RATE_HZ, settings)


@cache
def _vessel_elsewhere(number: int, settings: FrontEnd) -> Streams:
    samples = soundscape(_generator(3, number), sample_count(settings.window_s), with_vessel=True)
    return first_window(samples, RATE_HZ, settings)


def _generator(kind: int, number: int) -> Random:
    return np.random.default_rng([kind, number])

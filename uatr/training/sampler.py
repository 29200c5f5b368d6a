"""Drawing training windows: every class equally often, and within it every vessel."""

from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import tensorflow as tf

from uatr.arrays import Floats
from uatr.data.other_sounds import other_sound
from uatr.data.simulator import RATE_HZ
from uatr.data.store import FeatureStore, Piece
from uatr.evaluation.front_ends import bank_for
from uatr.frontend.filterbank import Streams
from uatr.frontend.inputs import network_inputs
from uatr.frontend.settings import FrontEnd
from uatr.frontend.whole import first_window
from uatr.recipe import Recipe
from uatr.training.augment import Augmenter, Random

Inputs = dict[str, Floats]
_OTHER_SOUNDS = 600
_OTHER_SHARE = 1 / 6


class _Pool:
    """The windows of one class."""

    def __init__(self, store: FeatureStore, pieces: list[Piece]) -> None:
        self._store, self._pieces = store, pieces
        lengths = np.array([piece.end - piece.start for piece in pieces], float)
        _, units = np.unique([store.recordings[piece.recording].unit for piece in pieces], return_inverse=True)
        self._ends = np.cumsum(lengths / np.bincount(units, lengths)[units])

    def draw(self, random: Random) -> Streams:
        piece = self._pieces[self._ends.searchsorted(random.random() * self._ends[-1])]
        start = random.integers(piece.start, piece.end - self._store.settings.window_frames + 1)
        return self._store.read(piece.recording, int(start))


class Sampler:
    """A batch depends only on the recipe's seed and its own number, so a resumed run sees the same ones."""

    def __init__(self, store: FeatureStore, pieces: list[Piece], recipe: Recipe) -> None:
        self._recipe, self._augment = recipe, Augmenter(recipe)
        by_class = defaultdict(list)
        for piece, number in zip(pieces, store.classes(pieces).tolist(), strict=True):
            by_class[number].append(piece)
        self._pools = {number: _Pool(store, members) for number, members in sorted(by_class.items())}
        self._classes = list(self._pools)
        self._quiet = [pool for number, pool in self._pools.items() if store.labels[number] in recipe.data.no_vessel]
        self.outputs = len(store.labels) + recipe.training.unknown

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of one window's inputs."""
        return {name: values.shape[1:] for name, values in self.batch(0)[0].items()}

    def batch(self, number: int) -> tuple[Inputs, Floats]:
        """The network's inputs, and [window, output] of targets."""
        settings = self._recipe.training
        random = np.random.default_rng([settings.seed, number])
        windows, targets = zip(*(self._example(random) for _ in range(settings.batch_size)), strict=True)
        one_hot = np.eye(self.outputs, dtype=np.float32)[list(targets)]
        smoothed = one_hot * (1 - settings.label_smoothing) + settings.label_smoothing / self.outputs
        return stacked([network_inputs(window, self._recipe.front_end) for window in windows]), smoothed

    def _example(self, random: Random) -> tuple[Streams, int]:
        if self._recipe.training.unknown and random.random() < _OTHER_SHARE:
            window, target = (
                _other_window(self._recipe.front_end, int(random.integers(_OTHER_SOUNDS))),
                self.outputs - 1,
            )
        else:
            target = self._classes[random.integers(len(self._classes))]
            window = self._pools[target].draw(random)
        background = None
        if self._quiet and random.random() < self._recipe.augment.background:
            background = self._quiet[random.integers(len(self._quiet))].draw(random)
        return self._augment(window, background, random), target


def batches(samplers: list[Sampler], first: int, switch: int) -> Any:
    """An endless `tf.data` pipeline from batch number `first`. The second sampler takes over at `switch`."""

    def arrays(number: int) -> list[Floats]:
        inputs, targets = samplers[int(number >= switch)].batch(int(number))
        return [*inputs.values(), targets]

    shapes = [array.shape for array in arrays(0)]

    def load(number: Any) -> Any:
        loaded = tf.numpy_function(arrays, [number], [tf.float32] * len(shapes))
        *inputs, targets = map(tf.ensure_shape, loaded, shapes)
        return dict(zip(samplers[0].shapes, inputs, strict=True)), targets

    return tf.data.Dataset.counter(first).map(tf.autograph.experimental.do_not_convert(load)).prefetch(4)


@lru_cache(maxsize=_OTHER_SOUNDS)
def _other_window(settings: FrontEnd, number: int) -> Streams:
    samples = other_sound(np.random.default_rng([1, number]), settings.window_s + 0.5)
    return first_window(samples, RATE_HZ, settings, bank_for(settings))


def stacked(examples: list[Inputs]) -> Inputs:
    return {name: np.array([example[name] for example in examples]) for name in examples[0]}

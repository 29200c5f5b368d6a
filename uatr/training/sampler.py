"""Drawing training windows: every class equally often, and within it every vessel."""

import bisect
from collections import defaultdict
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from uatr.base.arrays import Floats, joined
from uatr.datasets.catalogue import Piece
from uatr.features.store import FeatureStore
from uatr.frontend.filterbank import Streams
from uatr.frontend.inputs import Tensors, network_inputs
from uatr.training.augment import Augmenter, Random
from uatr.training.backend import tf
from uatr.training.settings import Recipe

# Enough windows to share the cost of each call, and few enough to stay in the processor's cache.
_AT_ONCE = 8


class Batch(NamedTuple):
    inputs: Tensors
    targets: Floats
    """[window, output]"""


class _Pool:
    """The windows of one class."""

    def __init__(self, store: FeatureStore, pieces: list[Piece]) -> None:
        self._store, self._pieces = store, pieces
        lengths = np.array([piece.end - piece.start for piece in pieces], float)
        _, units = np.unique([store.recordings[piece.recording].unit for piece in pieces], return_inverse=True)
        self._ends = np.cumsum(lengths / np.bincount(units, lengths)[units]).tolist()

    def draw(self, random: Random) -> Streams:
        recording, start, end = self._pieces[bisect.bisect(self._ends, random.random() * self._ends[-1])]
        starts = end - start - self._store.settings.window_frames + 1
        return self._store.read(recording, start + int(random.random() * starts))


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
        self.outputs = len(store.labels)

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of one window's inputs."""
        return {name: values.shape[1:] for name, values in self.batch(0).inputs.items()}

    def batch(self, number: int) -> Batch:
        settings = self._recipe.training
        random = np.random.default_rng([settings.seed, number])
        size, front_end = settings.batch_size, self._recipe.front_end
        targets = random.choice(self._classes, size)
        parts = (
            self._augmented(targets[first : first + _AT_ONCE].tolist(), random) for first in range(0, size, _AT_ONCE)
        )
        one_hot = np.eye(self.outputs, dtype=np.float32)[targets]
        smoothed = one_hot * (1 - settings.label_smoothing) + settings.label_smoothing / self.outputs
        return Batch(joined([network_inputs(part, front_end) for part in parts]), smoothed)

    def _augmented(self, targets: list[int], random: Random) -> Streams:
        windows = [self._pools[target].draw(random) for target in targets]
        backgrounds = [
            self._quiet[int(which * len(self._quiet))].draw(random)
            if self._quiet and chance < self._recipe.augment.background
            else None
            for chance, which in random.random((len(targets), 2)).tolist()
        ]
        return self._augment(windows, backgrounds, random)


def batches(samplers: list[Sampler], first: int, switch: int) -> Any:
    """An endless `tf.data` pipeline from batch number `first`. The second sampler takes over at `switch`."""

    def arrays(number: int) -> list[Floats]:
        sampler = samplers[1] if number >= switch else samplers[0]
        batch = sampler.batch(int(number))
        return [*batch.inputs.values(), batch.targets]

    shapes = [array.shape for array in arrays(0)]

    def load(number: Any) -> Any:
        loaded = tf.numpy_function(arrays, [number], [tf.float32] * len(shapes))
        *inputs, targets = map(tf.ensure_shape, loaded, shapes)
        return dict(zip(samplers[0].shapes, inputs, strict=True)), targets

    # There is nothing to tune, and the end of training would wait up to a minute for the tuner's thread to wake.
    options = tf.data.Options()
    options.autotune.enabled = False
    numbers = tf.data.Dataset.counter(first).with_options(options)
    return numbers.map(tf.autograph.experimental.do_not_convert(load)).prefetch(4)

"""Training a network on one split.

It first trains on the training side, and keeps the epoch that does best on the validation side.
A recipe may then train on with both sides, since every further vessel helps. The test side is never read.
"""

import logging
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uatr.base.arrays import evenly
from uatr.base.errors import UatrError
from uatr.base.progress import progress_bar
from uatr.base.storage import fingerprint
from uatr.datasets.protocol import training_fingerprints
from uatr.datasets.splits import Split
from uatr.features.store import FeatureStore
from uatr.runtime.decision import Calibration
from uatr.runtime.network import TYPE
from uatr.training.backend import keras, tf
from uatr.training.calibrate import balanced_accuracy, balanced_loss, calibrate
from uatr.training.checkpoint import Progress
from uatr.training.networks import branch_by_branch
from uatr.training.normalisation import Statistics
from uatr.training.presence import presence_of, takes_built_in_presence, with_taught_presence
from uatr.training.record import Epoch, ModelRecord
from uatr.training.sampler import Sampler, batches
from uatr.training.settings import Recipe
from uatr.training.trained import Scorer, Trained, digest_of
from uatr.training.transfer import starting_network

log = logging.getLogger(__name__)
_VALIDATION_WINDOWS = 4_000
_STATISTICS_WINDOWS = 320


@dataclass(frozen=True)
class Job:
    store: FeatureStore
    split: Split
    recipe: Recipe
    stamp: str
    checkpoint: Path
    simulated: bool = False
    start: Trained | None = None
    """A model to train on from."""
    from_folds: tuple[int, Calibration] | None = None
    """The best epoch and the calibration, where they are known already and there is no validation side."""


def strategy() -> Any:
    """Every GPU there is, or else the processor."""
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy(devices) if len(devices) > 1 else tf.distribute.get_strategy()


def fit(job: Job, *, verbose: bool = False) -> Trained:
    """Train, or go on from the job's checkpoint. The caller deletes that once the result is safe."""
    store, split, recipe, settings = job.store, job.split, job.recipe, job.recipe.training
    samplers = [Sampler(store, pieces, recipe) for pieces in (split.train, split.train + split.validation)]
    steps = math.ceil(max(len(store.windows(split.train)), settings.min_epoch_windows) / settings.batch_size)
    keras.utils.set_random_seed(settings.seed)
    devices = strategy()
    if verbose and devices.num_replicas_in_sync > 1:
        log.info("Training on %d devices.", devices.num_replicas_in_sync)
    with devices.scope():
        network = starting_network(recipe, samplers[0].shapes, store.labels, job.start)
        trainer = compiled_trainer(network, recipe, steps)

    earlier = job.start.record if job.start else None
    progress = Progress.resumed(job.checkpoint, fingerprint(job.stamp, job.from_folds, earlier and earlier.weights))
    done, epochs = len(progress.history), settings.epochs + settings.refit_epochs
    if done and verbose:
        log.info("Resuming after epoch %d.", done)
    # In a log, the line for each epoch is progress enough.
    with progress_bar("training", epochs * steps, initial=done * steps, disable=None if verbose else True) as bar:
        variables = [*trainer.variables, *trainer.optimizer.variables]
        callback = _EpochCallback(job, network, samplers, variables, progress, bar, verbose)
        if done < epochs:
            data = batches(samplers, done * steps, settings.epochs * steps)
            trainer.fit(
                data,
                steps_per_epoch=steps,
                initial_epoch=done,
                epochs=epochs,
                callbacks=[callback],
                verbose=0,
                shuffle=False,
            )

    if takes_built_in_presence(recipe, store.labels):
        presence = presence_of(job.start.network if job.start else None)
        network = with_taught_presence(network, presence, store, split.train + split.validation, recipe)
    record = ModelRecord(
        job.stamp,
        digest_of(network),
        earlier.weights if earlier else "",
        tuple(store.labels),
        recipe,
        progress.calibration,
        tuple(progress.history),
        progress.best_epoch,
        job.simulated or bool(earlier and earlier.simulated),
        tuple(
            sorted(training_fingerprints(store, split.train + split.validation).union(earlier.heard if earlier else ()))
        ),
    )
    return Trained(network, record)


def compiled_trainer(network: keras.Model, recipe: Recipe, epoch_steps: int) -> keras.Model:
    trainer = branch_by_branch(network)
    optimiser = keras.optimizers.Adam(_Schedule(recipe, epoch_steps), weight_decay=recipe.training.weight_decay or None)
    trainer.compile(optimiser, _mean_branch_loss, jit_compile=False)
    optimiser.build(trainer.trainable_variables)
    return trainer


def _mean_branch_loss(targets: Any, logits: Any) -> Any:
    return -keras.ops.mean(keras.ops.sum(targets[:, None] * keras.ops.log_softmax(logits), axis=-1), axis=-1)


class _Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """Constant, or a short rise and half a cosine, once for the first part of training and once for the refit."""

    def __init__(self, recipe: Recipe, epoch_steps: int) -> None:
        self._settings = recipe.training
        self._first = recipe.training.epochs * epoch_steps
        self._second = max(1, recipe.training.refit_epochs * epoch_steps)

    def __call__(self, step: Any) -> Any:
        if self._settings.schedule == "constant":
            return self._settings.learning_rate
        at = tf.cast(step, tf.float32) + 0.5
        share = tf.where(at < self._first, at / self._first, (at - self._first) / self._second)
        return self._settings.learning_rate * tf.minimum(share / 0.05, 0.5 + 0.5 * tf.cos(math.pi * share))


class _EpochCallback(keras.callbacks.Callback):
    """After each epoch: measures the normalisation, validates, remembers the best, and writes the checkpoint."""

    def __init__(
        self,
        job: Job,
        network: Any,
        samplers: list[Sampler],
        variables: list[Any],
        progress: Progress,
        bar: Any,
        verbose: bool,
    ) -> None:
        super().__init__()
        self._job, self._network, self._variables = job, network, variables
        self._progress, self._bar, self._verbose = progress, bar, verbose
        self._windows = evenly(job.store.windows(job.split.validation), _VALIDATION_WINDOWS)
        self._score = Scorer(network, job.recipe.front_end)
        self._samplers, self._statistics = samplers, Statistics(network)
        for variable, value in zip(variables, progress.latest, strict=False):
            variable.assign(value)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        progress, settings = self._progress, self._job.recipe.training
        if not math.isfinite(logs["loss"]):
            raise UatrError("Training has diverged.", "Lower learning_rate in the recipe.")
        sampler = self._samplers[0] if epoch < settings.epochs else self._samplers[1]
        numbers = range(math.ceil(_STATISTICS_WINDOWS / settings.batch_size))
        self._statistics.measure(sampler.batch(number).inputs for number in numbers)
        result = Epoch(float(logs["loss"]))
        if self._job.from_folds:
            if epoch + 1 == self._job.from_folds[0]:
                progress.best_epoch, progress.calibration = self._job.from_folds
                progress.best = self._network.get_weights()
        elif epoch < settings.epochs:
            result = self._validated(epoch + 1, result.loss)
        progress.history.append(result)
        if epoch + 1 == settings.epochs:
            self._network.set_weights(progress.best)
        progress.latest = [variable.numpy() for variable in self._variables]
        progress.save(self._job.checkpoint)
        if self._verbose:
            self._bar.clear()
            accuracy = result.validation_balanced_accuracy
            detail = "refitting" if accuracy is None else f"validation balanced accuracy {accuracy:.1%}"
            total = settings.epochs + settings.refit_epochs
            log.info("Epoch %d of %d: loss %.3f, %s.", epoch + 1, total, result.loss, detail)

    def _validated(self, epoch: int, loss: float) -> Epoch:
        progress, store, recipe = self._progress, self._job.store, self._job.recipe
        logits, classes = self._score.stored(store, self._windows)[TYPE], store.classes(self._windows)
        calibration = calibrate(logits, classes)
        # Calibrated first, so that an epoch is not passed over for a confidence that will be corrected anyway.
        validation_loss = balanced_loss(logits, classes, calibration.temperature)
        best = progress.history[progress.best_epoch - 1].validation_loss if progress.best else None
        # A cosine schedule's early epochs are unfinished work, which a few validation vessels can flatter.
        is_early = recipe.training.schedule == "cosine" and progress.best_epoch <= recipe.training.epochs // 2
        if best is None or is_early or validation_loss < best:
            progress.best_epoch, progress.calibration, progress.best = (epoch, calibration, self._network.get_weights())
        return Epoch(loss, validation_loss, balanced_accuracy(classes, logits.argmax(axis=1)))

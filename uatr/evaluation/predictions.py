"""What a model said about labelled windows. Every score and figure is computed from this."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.base.labels import UNKNOWN
from uatr.datasets.catalogue import Piece
from uatr.datasets.recordings import Recording
from uatr.features.store import FeatureStore
from uatr.frontend.inputs import Tensors
from uatr.runtime.decision import Decider
from uatr.runtime.window_result import WindowResult


@dataclass(frozen=True)
class Predictions:
    """Each array has one row per window."""

    labels: list[str]
    recordings: list[Recording]
    recording: NDArray[np.intp]
    start_s: NDArray[np.float64]
    """Within the recording."""
    probabilities: Floats
    """[window, class]. All zero where the runner said `no_signal`."""
    unknown: NDArray[np.bool_]
    given: NDArray[np.intp] | None = None
    """The label that a user gets, as a place in `labels`. Any label that is not a class comes after the last."""
    passage_temperature: NDArray[np.float64] | None = None

    @property
    def truth(self) -> NDArray[np.intp]:
        places = {label: place for place, label in enumerate(self.labels)}
        return np.array([places.get(item.label, -1) for item in self.recordings])[self.recording]

    @property
    def predicted(self) -> NDArray[np.intp]:
        """The label given. For an old model's `unknown`, and for whole recordings, it is the most likely class."""
        likeliest = np.where(self.probabilities.any(axis=1), self.probabilities.argmax(axis=1), len(self.labels))
        return likeliest if self.given is None else np.where(self.unknown, likeliest, self.given)

    @property
    def confidence(self) -> Floats:
        """The probability of `predicted`."""
        return np.take_along_axis(np.pad(self.probabilities, ((0, 0), (0, 1))), self.predicted[:, None], axis=1)[:, 0]

    @property
    def units(self) -> NDArray[np.intp]:
        """Each window's vessel or group, numbered from 0."""
        numbers = np.unique([item.unit for item in self.recordings], return_inverse=True)[1]
        return np.unique(numbers[self.recording], return_inverse=True)[1]

    def only(self, rows: np.ndarray) -> "Predictions":
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return dataclasses.replace(self, **arrays)

    def per_recording(self) -> "Predictions":
        """One row for each recording, with the mean of its windows' probabilities."""
        _, first, owner, counts = np.unique(self.recording, return_index=True, return_inverse=True, return_counts=True)
        sums = np.zeros((len(first), len(self.labels)), np.float32)
        np.add.at(sums, owner, self.probabilities)
        unknown = np.bincount(owner, self.unknown) > counts / 2
        means = (sums / counts[:, None]).astype(np.float32)
        return dataclasses.replace(self.only(first), probabilities=means, unknown=unknown, given=None)


def from_outputs(store: FeatureStore, windows: list[Piece], outputs: Tensors, decide: Decider) -> Predictions:
    decided = decide(outputs)
    is_unknown = decided.label == decide.names.index(UNKNOWN)
    return Predictions(
        store.labels,
        store.recordings,
        *_places(store, windows),
        decided.scores,
        is_unknown,
        given=np.minimum(decided.label, len(store.labels)),
        passage_temperature=np.full(len(windows), decide.calibration.passage_temperature),
    )


def _places(store: FeatureStore, windows: list[Piece]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    table = np.array(windows)
    return table[:, 0], table[:, 1] / store.settings.frame_rate_hz


def from_results(
    labels: Sequence[str], recordings: list[Recording], results: list[tuple[int, WindowResult]]
) -> Predictions:
    """From the runner's results, each with the number of its recording."""
    places = {label: place for place, label in enumerate(labels)}
    return Predictions(
        list(labels),
        recordings,
        np.array([number for number, _ in results]),
        np.array([result.start_s for _, result in results]),
        np.array([[result.scores.get(label, 0) for label in labels] for _, result in results], np.float32),
        np.array([result.label == UNKNOWN for _, result in results]),
        given=np.array([places.get(result.label, len(labels)) for _, result in results]),
    )


def pooled(parts: list[Predictions]) -> Predictions:
    """The folds of one store as one."""
    names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return dataclasses.replace(parts[0], **arrays)  # type: ignore[arg-type]

"""From the network's outputs to presence, each class's probability, and a label."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from uatr.base.arrays import Floats
from uatr.base.labels import BACKGROUND, UNKNOWN, VESSEL
from uatr.runtime.network import PRESENCE, TYPE


@dataclass(frozen=True)
class Calibration:
    """Fitted on windows that the network was not trained on."""

    temperature: float = 1.0
    unknown_above: tuple[float, ...] = ()
    """Only in models of release 0.2.0 and before, which have one more logit, for sounds that are not vessels.
    For each class, the log odds of that logit above which a window that is most like the class is `unknown`."""
    passage_temperature: float = 1.0
    """For the types' mean probabilities over a passage."""


class Decisions(NamedTuple):
    """The first axis of each is the window."""

    presence: Floats
    scores: Floats
    """[window, class], summing to 1."""
    label: NDArray[np.intp]
    """A place in the decider's `names`."""
    confidence: Floats
    """The probability of that label."""


class Decider:
    """Presence says whether there is a vessel. The type logits only share out each of the two answers."""

    def __init__(self, labels: Sequence[str], no_vessel: Collection[str], calibration: Calibration) -> None:
        self.calibration, self._classes = calibration, len(labels)
        self._is_vessel = np.array([label not in no_vessel for label in labels])
        self._is_empty_sea = ~self._is_vessel
        self.names = [*labels, BACKGROUND, VESSEL, UNKNOWN]
        """Every label that it can give: the classes, and names for answers that no class stands for."""

    def __call__(self, outputs: Mapping[str, Floats]) -> Decisions:
        """`outputs` are the network's, with the window as their first axis."""
        if PRESENCE not in outputs:
            return self._from_types_alone(outputs[TYPE])
        presence: Floats = (1 + np.tanh(outputs[PRESENCE][:, 0] / 2)) / 2  # the logistic function
        logits = outputs[TYPE] if TYPE in outputs else np.zeros((len(presence), self._classes), np.float32)
        weights = self._weights(logits)
        vessel = self._answer(weights, self._is_vessel, presence, VESSEL)
        empty_sea = self._answer(weights, self._is_empty_sea, 1 - presence, BACKGROUND)
        is_present = presence >= 0.5
        return Decisions(
            presence,
            vessel.scores + empty_sea.scores,
            np.where(is_present, vessel.label, empty_sea.label),
            np.where(is_present, vessel.confidence, empty_sea.confidence),
        )

    def _weights(self, logits: Floats) -> Floats:
        """Each class's probability times a constant. None is quite zero, so any of them can be compared."""
        own = logits[:, : self._classes]
        return np.exp(
            np.maximum((own - own.max(axis=1, keepdims=True)) / np.float32(self.calibration.temperature), -80)
        )

    def _answer(self, weights: Floats, members: NDArray[np.bool_], probability: Floats, name: str) -> Decisions:
        """Share `probability` out among the classes that stand for one answer. If none does, it is called `name`."""
        shares = weights * members
        count = np.count_nonzero(members)
        if not count:
            place = self.names.index(name, self._classes)
            return Decisions(probability, shares, np.full(len(shares), place), probability)
        shares /= shares.sum(axis=1, keepdims=True)
        scores = shares if count == self._classes else shares * probability[:, None]
        return Decisions(probability, scores, shares.argmax(axis=1), shares.max(axis=1) * probability)

    def _from_types_alone(self, logits: Floats) -> Decisions:
        """For a network with no presence of its own, such as the paper's."""
        weights = self._weights(logits)
        scores = weights / weights.sum(axis=1, keepdims=True)
        label, presence = scores.argmax(axis=1), np.minimum(scores[:, self._is_vessel].sum(axis=1), 1)
        if thresholds := self.calibration.unknown_above:
            log_odds = logits[:, -1] - np.logaddexp.reduce(logits[:, :-1], axis=1)
            is_unknown = log_odds > np.take(thresholds, label)
            label[is_unknown], presence[is_unknown] = self.names.index(UNKNOWN), 0
        return Decisions(presence, scores, label, scores.max(axis=1))

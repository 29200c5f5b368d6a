"""From the network's logits to probabilities, and to the doubt that makes a window `unknown`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uatr.base.arrays import Floats


@dataclass(frozen=True)
class Calibration:
    """Fitted on windows that the network was not trained on."""

    temperature: float = 1.0
    unknown_above: tuple[float, ...] = ()
    """For each class, the `strangeness` past which a window that is most like it is unknown. May be empty."""

    @classmethod
    def from_json(cls, values: list[Any]) -> "Calibration":
        return cls(values[0], tuple(values[1]))

    def probabilities(self, logits: Floats, classes: int) -> Floats:
        """[..., output] → [..., class]."""
        own = logits[..., :classes]
        weights = np.exp((own - own.max(axis=-1, keepdims=True)) / np.float32(self.temperature))
        return weights / weights.sum(axis=-1, keepdims=True)

    def is_unknown(self, logits: Floats) -> np.ndarray:
        if not self.unknown_above:
            return np.zeros(logits.shape[:-1], bool)
        return strangeness(logits) > np.take(self.unknown_above, logits[..., :-1].argmax(axis=-1))


def strangeness(logits: Floats) -> Floats:
    """The log odds of the last output, which is trained on sounds that are not vessels, against all classes."""
    return logits[..., -1] - np.logaddexp.reduce(logits[..., :-1], axis=-1)

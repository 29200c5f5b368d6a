"""The whole state of training after an epoch, in one file that is whole or absent."""

import dataclasses
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from uatr.base.storage import replacing
from uatr.runtime.decision import Calibration
from uatr.training.record import Epoch

FORMAT = 1


@dataclass
class Progress:
    stamp: str
    history: list[Epoch] = field(default_factory=list)
    best_epoch: int = 0
    calibration: Calibration = field(default_factory=Calibration)
    best: list[np.ndarray] = field(default_factory=list)
    """The network's weights at `best_epoch`."""
    latest: list[np.ndarray] = field(default_factory=list)
    """Every variable now, the optimiser's and the random generators' included."""

    def save(self, path: Path) -> None:
        history = [dataclasses.astuple(epoch) for epoch in self.history]
        head = [
            FORMAT,
            self.stamp,
            history,
            self.best_epoch,
            dataclasses.astuple(self.calibration),
            len(self.best),
        ]
        with replacing(path) as scratch:
            np.savez(scratch, json.dumps(head), *self.best, *self.latest)

    @classmethod
    def resumed(cls, path: Path, stamp: str) -> "Progress":
        """Where training for `stamp` had got to. Any other checkpoint is of no use."""
        try:
            with np.load(path) as file:
                head, *arrays = (file[f"arr_{number}"] for number in range(len(file.files)))
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return cls(stamp)
        version, found, history, best_epoch, calibration, count = json.loads(head.item())
        if (version, found) != (FORMAT, stamp):
            return cls(stamp)
        epochs = [Epoch(*epoch) for epoch in history]
        return cls(stamp, epochs, best_epoch, Calibration.from_json(calibration), arrays[:count], arrays[count:])

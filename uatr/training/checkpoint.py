"""The whole state of training after an epoch, in one file that is whole or absent."""

import dataclasses
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from uatr.base.storage import replacing
from uatr.runtime.decision import Calibration
from uatr.training.record import Epoch, stored_calibration

FORMAT = 2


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
        header = {
            "format": FORMAT,
            "stamp": self.stamp,
            "history": [dataclasses.asdict(epoch) for epoch in self.history],
            "best_epoch": self.best_epoch,
            "calibration": dataclasses.asdict(self.calibration),
            "best_arrays": len(self.best),
        }
        with replacing(path) as scratch:
            np.savez(scratch, json.dumps(header), *self.best, *self.latest)

    @classmethod
    def resumed(cls, path: Path, stamp: str) -> "Progress":
        """Where training for `stamp` had got to. Any other checkpoint is of no use."""
        try:
            with np.load(path) as file:
                header = _header(file)
                arrays = [file[f"arr_{number}"] for number in range(1, len(file.files))]
        except (OSError, EOFError, ValueError, zipfile.BadZipFile):
            return cls(stamp)
        if header["format"] > FORMAT or header["stamp"] != stamp:
            return cls(stamp)
        return cls(
            stamp,
            history=[Epoch(**epoch) for epoch in header["history"]],
            best_epoch=header["best_epoch"],
            calibration=stored_calibration(header["calibration"]),
            best=arrays[: header["best_arrays"]],
            latest=arrays[header["best_arrays"] :],
        )


def is_checkpoint(path: Path) -> bool:
    try:
        with np.load(path) as file:
            header = _header(file)
        return bool(header["format"] <= FORMAT and len(header["stamp"]) >= 20 and "best_arrays" in header)
    except Exception:  # a damaged zip raises any of half a dozen unrelated types
        return False


def _header(file: np.lib.npyio.NpzFile) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(file["arr_0"].item())
    if isinstance(header, list):  # format 1, whose fields have no names
        names = ("format", "stamp", "history", "best_epoch", "calibration", "best_arrays")
        header = dict(zip(names, header, strict=True))
        header["history"] = [dataclasses.asdict(Epoch(*epoch)) for epoch in header["history"]]
    return header

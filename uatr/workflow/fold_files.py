"""What cross-validation stores: how many folds there are, and each fold's result."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uatr.base.errors import UatrError
from uatr.base.ownership import json_with
from uatr.base.storage import read_json, write_json
from uatr.frontend.inputs import Tensors
from uatr.runtime.decision import Calibration
from uatr.runtime.network import TYPE
from uatr.training.record import KERAS, read_recipe_table, stored_calibration
from uatr.training.settings import Recipe, RecipeTable, stored_recipe

PLAN_FORMAT = 1
RESULT_FORMAT = 2
"""Format 1 has its calibration as a list, only the type's logits, and no recipe."""
FOLDS = "folds"
FOLD_PLAN = f"{FOLDS}/folds.json"
RESULT = "result.json"

is_fold_plan = json_with("count", version=PLAN_FORMAT)


def remember_count(run_folder: Path, count: int) -> None:
    write_json(run_folder / FOLD_PLAN, {"count": count}, version=PLAN_FORMAT)


def remembered_count(run_folder: Path) -> int | None:
    path = run_folder / FOLD_PLAN
    return int(read_json(path, version=PLAN_FORMAT)["count"]) if is_fold_plan(path) else None


@dataclass(frozen=True)
class FoldResult:
    outputs: Tensors
    """The network's type and presence for the test partition's windows, in order."""
    calibration: Calibration
    best_epoch: int

    def write(self, folder: Path, recipe: Recipe) -> None:
        content = {
            "outputs": {name: values.astype(float).round(5).tolist() for name, values in self.outputs.items()},
            "calibration": dataclasses.asdict(self.calibration),
            "best_epoch": self.best_epoch,
            "recipe": dataclasses.asdict(recipe),
        }
        write_json(folder / RESULT, content, version=RESULT_FORMAT, indent=None)

    @classmethod
    def read(cls, folder: Path) -> "FoldResult":
        saved = read_json(folder / RESULT, version=RESULT_FORMAT)
        stored = saved.get("outputs") or {TYPE: saved["logits"]}
        outputs = {name: np.array(values, np.float32) for name, values in stored.items()}
        return cls(outputs, stored_calibration(saved["calibration"]), saved["best_epoch"])


class StoredFolds:
    """The finished folds in a folder. Each is named `<stamp>-<number>`, after all that decides its result."""

    def __init__(self, folder: Path) -> None:
        self._tables: dict[str, RecipeTable] = {}
        for result in sorted(folder.glob(f"*-*/{RESULT}")):
            stamp, _, _ = result.parent.name.partition("-")
            if stamp not in self._tables:
                with suppress(UatrError, OSError, KeyError):
                    self._tables[stamp] = _recipe_table(result.parent)

    def stamp_for(self, recipe: Recipe, stamp_of: Callable[[RecipeTable], str]) -> str:
        """The stamp of the folds for `recipe`. Stored ones keep theirs, though their recipe had other keys."""
        fresh = stamp_of(dataclasses.asdict(recipe))
        if fresh not in self._tables:
            for stamp, table in self._tables.items():
                with suppress(UatrError):
                    if stamp_of(table) == stamp and stored_recipe(table) == recipe:
                        return stamp
        return fresh


def _recipe_table(fold_folder: Path) -> RecipeTable:
    if (fold_folder / KERAS).exists():
        return read_recipe_table(fold_folder / KERAS)
    table: RecipeTable = read_json(fold_folder / RESULT, version=RESULT_FORMAT)["recipe"]
    return table

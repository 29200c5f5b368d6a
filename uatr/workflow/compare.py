"""A comparison: recipes × front ends × splits × subsets, every row on the same folds."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uatr.base.errors import UatrError
from uatr.base.labels import tidy
from uatr.base.settings import from_table, read_toml, require
from uatr.base.storage import fingerprint
from uatr.base.workers import Workers
from uatr.datasets.protocol import protocol_for
from uatr.datasets.splits import make_folds, make_split
from uatr.evaluation.metrics import scores
from uatr.evaluation.report_files import REPORT
from uatr.features.prepare import Listing, prepare, require_classes
from uatr.features.store import FeatureStore
from uatr.training.settings import Recipe, RecipeTable
from uatr.workflow.fold_files import FOLDS, StoredFolds
from uatr.workflow.folds import Fold, pooled_predictions, run_folds
from uatr.workflow.recipe import merged, recipe_from
from uatr.workflow.run import model_stamp

CONTROL = "tree control"
COMBINED = "combined"
MEASURES = (
    "accuracy",
    "balanced_accuracy",
    "vessel_recall",
    "kappa",
    "macro_precision",
    "macro_f1",
    "calibration_error",
)


@dataclass(frozen=True)
class Plan:
    recipes: dict[str, dict[str, Any]] = field(default_factory=lambda: {"edge": {}, "paper": {"base": "paper"}})
    """By row name, each as a recipe file would have it."""
    front_ends: tuple[str, ...] = ()
    """Each recipe that does not name its own kind of front end is run with each of these."""
    folds: dict[str, int] = field(default_factory=lambda: {"vessel": 5})
    """For each kind of split, how many folds. 1 is the recipe's single split."""
    subsets: tuple[str, ...] = (COMBINED,)
    seeds: tuple[int, ...] = (0,)
    """Of training. The folds stay the same."""
    control: bool = True
    reports: tuple[str, ...] = ()
    """The front ends whose rows also get a report with figures, from their first seed."""
    data: dict[str, Any] = field(default_factory=dict)
    split: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(all([self.recipes or self.control, self.folds, self.subsets, self.seeds]), "The plan has no rows")
        shared = any({"data", "split"} & changes.keys() for changes in self.recipes.values())
        require(not shared, "Every row has the same folds, so [data] and [split] belong at the top of the plan")

    @classmethod
    def read(cls, path: Path) -> "Plan":
        return from_table(cls, read_toml(path))

    def variants(self) -> list[tuple[str, Recipe]]:
        """Each row's name and recipe, for one subset."""
        named = [
            (name, merged(changes, {"front_end": {"kind": kind}} if kind else {}))
            for name, changes in self.recipes.items()
            for kind in ([""] if "kind" in changes.get("front_end", {}) else self.front_ends or [""])
        ]
        if self.control:
            named.append((CONTROL, {"base": "paper", "front_end": {"kind": "log-mel"}}))
        return [
            (name, recipe_from(merged(changes, {"data": self.data, "split": {**self.split, "by": by}}), f"Row {name}"))
            for by in self.folds
            for name, changes in named
        ]


@dataclass(frozen=True)
class Row:
    name: str
    front_end: str
    subset: str
    runs: list[list[Fold]]
    """The folds of each seed."""


def rows_of(
    plan: Plan, data: Path, channel: int, folder: Path, workers: Workers, more_data: Sequence[Path] = ()
) -> list[Row]:
    """Every row of the plan, with its features computed."""
    recipes = plan.variants()  # all checked before any work starts
    stores: dict[str, tuple[FeatureStore, str, bool]] = {}
    stored_folds = StoredFolds(folder / FOLDS)
    rows = []
    for subset, (name, recipe) in itertools.product(plan.subsets, recipes):
        # The data is read anew only for another front end, or where its own split keeps its clips apart.
        if (reading := fingerprint(recipe.front_end, recipe.split.by == "given")) not in stores:
            listing = Listing.of([data, *more_data], recipe, channel)
            require_classes(listing.data)
            prepared = prepare(listing, folder.resolve() / "features", recipe, workers, warn=not stores)
            stamp = fingerprint(listing.stamp(), recipe.front_end.window_s)
            stores[reading] = prepared.store, stamp, listing.data.simulated
        whole, stamp, simulated = stores[reading]
        store, count = _subset(whole, subset), plan.folds[recipe.split.by]
        splits = [make_split(store, recipe.split)] if count == 1 else make_folds(store, recipe.split, count)
        runs = []
        for seed in plan.seeds:
            seeded = _with_seed(recipe, seed)
            key = stored_folds.stamp_for(seeded, partial(_row_stamp, seeded, stamp, subset, count, name == CONTROL))
            runs.append(
                [
                    Fold(
                        folder.resolve() / FOLDS / f"{key}-{number}",
                        store,
                        split,
                        seeded,
                        simulated,
                        is_control=name == CONTROL,
                    )
                    for number, split in enumerate(splits)
                ]
            )
        rows.append(Row(name, recipe.front_end.kind, subset, runs))
    return rows


def _row_stamp(recipe: Recipe, data: str, subset: str, count: int, is_control: bool, table: RecipeTable) -> str:
    return model_stamp(recipe, data, subset, count, table, is_control)


def row_folder(place: int) -> str:
    return f"row-{place + 1:02}"


def _with_seed(recipe: Recipe, seed: int) -> Recipe:
    return dataclasses.replace(recipe, training=dataclasses.replace(recipe.training, seed=seed))


def _subset(store: FeatureStore, subset: str) -> FeatureStore:
    if subset == COMBINED:
        return store
    numbers = [number for number, item in enumerate(store.recordings) if tidy(item.subset) == tidy(subset)]
    if not numbers:
        raise UatrError(
            f"The data has no subset {subset}.", "Point DATA at the folder that holds them all, or change the plan."
        )
    return store.only(numbers)


def results_of(plan: Plan, rows: list[Row], output: Path, workers: Workers) -> list[dict[str, Any]]:
    """Train what is not yet trained. Each measure is of the pooled folds, and then a mean over the seeds."""
    run_folds([fold for row in rows for folds in row.runs for fold in folds], workers)
    results: list[dict[str, Any]] = []
    for row in rows:
        first = row.runs[0][0]
        protocol = protocol_for(
            first.store, [fold.split for fold in row.runs[0]], first.recipe, simulated=first.simulated
        )
        each = [scores(pooled_predictions(folds), first.recipe.data.no_vessel) for folds in row.runs]
        report = ""
        if row.front_end in plan.reports and row.name != CONTROL:
            from uatr.workflow.evaluate import report_on_folds

            report = f"{row_folder(len(results))}/{REPORT}"
            report_on_folds(
                f"{row.name}, {row.front_end}, subset {row.subset}", protocol, row.runs[0], (output / report).parent
            )
        intervals = [one["intervals"]["balanced_accuracy"] for one in each if one["intervals"]]
        results.append(
            {
                "recipe": row.name,
                "front_end": row.front_end,
                "subset": row.subset,
                "split": protocol.headline(),
                "kind": dataclasses.replace(protocol, indicative=False).headline(),
                "folds": len(row.runs[0]),
                "groups": sum(protocol.test_groups.values()),
                **{
                    name: None if each[0][name] is None else float(np.mean([one[name] for one in each]))
                    for name in MEASURES
                },
                "interval": np.mean(intervals, axis=0).tolist() if intervals else None,
                "report": report,
                "seeds": [one["balanced_accuracy"] for one in each],
            }
        )
    return results

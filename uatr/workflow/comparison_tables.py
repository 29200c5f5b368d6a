"""A comparison's results as text tables, CSV, JSON and a plot."""

from pathlib import Path
from typing import Any

from uatr.base.cells import csv_rows
from uatr.base.ownership import FOLDER, Output, json_with
from uatr.base.storage import write_json, write_text
from uatr.base.text import percent, table
from uatr.evaluation import figures
from uatr.evaluation.report_files import SCORES
from uatr.workflow.compare import MEASURES, Plan, row_folder
from uatr.workflow.fold_files import FOLDS
from uatr.workflow.run_files import SHARDS, within

FORMAT = 1
Result = dict[str, Any]


def comparison_outputs(plan: Plan, results: str) -> dict[str, Output]:
    """What a comparison writes in its folder, where `results` is the plan's own part of it."""
    is_results = json_with("rows", version=FORMAT)
    beside_results = Output(lambda path: is_results(path.with_name("results.json")))
    own = {f"results.{ending}": beside_results for ending in ("json", "csv", "svg", "txt")}
    for place in range(len(plan.subsets) * len(plan.variants()) if plan.reports else 0):
        own |= within(row_folder(place), SCORES)
    return {f"{SHARDS}/": FOLDER, f"{FOLDS}/": FOLDER, **within(results, own)}


def write_comparison(results: list[Result], folder: Path) -> str:
    """Returns the text tables."""
    write_json(folder / "results.json", {"rows": results}, version=FORMAT)
    columns = ["recipe", "front_end", "subset", "split", "folds", "groups", *MEASURES, "report"]
    with csv_rows(folder / "results.csv", columns) as write:
        for result in results:
            write(result[column] for column in columns)
    write_text(folder / "results.svg", figures.comparison(results))
    text = "\n\n".join(_tables(results))
    write_text(folder / "results.txt", text + "\n")
    return text


def _tables(results: list[Result]) -> list[str]:
    header = [
        "recipe",
        "front end",
        "accuracy",
        "kappa",
        "precision",
        "recall (balanced)",
        "F1",
        "vessel recall",
        "95% interval",
        "by seed",
    ]
    tables = []
    for split, subset in dict.fromkeys((one["split"], one["subset"]) for one in results):
        members = [one for one in results if (one["split"], one["subset"]) == (split, subset)]
        rows = [
            [
                one["recipe"],
                one["front_end"],
                percent(one["accuracy"]),
                f"{one['kappa']:.3f}",
                *(percent(one[name]) for name in ("macro_precision", "balanced_accuracy", "macro_f1", "vessel_recall")),
                " to ".join(map(percent, one["interval"] or [None])),
                " ".join(map(percent, one["seeds"])),
            ]
            for one in members
        ]
        folds = "one split" if members[0]["folds"] == 1 else f"{members[0]['folds']} folds"
        tables.append(
            f"{split}; subset {subset}; {folds}; {members[0]['groups']} vessels or groups\n{table(header, rows)}"
        )
    subsets = list(dict.fromkeys(one["subset"] for one in results))
    if len(subsets) > 1:
        accuracy: dict[tuple[str, str, str], dict[str, str]] = {}
        for one in results:
            key = one["kind"], one["recipe"], one["front_end"]
            accuracy.setdefault(key, {})[one["subset"]] = percent(one["accuracy"])
        rows = [[*key, *(cells.get(subset, "–") for subset in subsets)] for key, cells in accuracy.items()]
        tables.append(f"Accuracy by subset\n{table(['split', 'recipe', 'front end', *subsets], rows)}")
    return tables

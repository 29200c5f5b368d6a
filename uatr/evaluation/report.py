"""One self-contained page, and the same scores as JSON."""

import base64
import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from uatr.base.storage import write_json, write_text
from uatr.base.text import percent
from uatr.datasets.protocol import EvaluationProtocol
from uatr.evaluation import figures
from uatr.evaluation.metrics import scores_at_both_levels
from uatr.evaluation.plain_words import worst_class
from uatr.evaluation.predictions import Predictions
from uatr.evaluation.report_files import FORMAT, METRICS, REPORT

_MISTAKES = 12


class Result:
    """One model's predictions on one test, with what they may be said to show."""

    def __init__(self, name: str, protocol: EvaluationProtocol, found: Predictions, no_vessel: tuple[str, ...]) -> None:
        self.name, self.protocol, self.found = name, protocol, found
        self.scores = scores_at_both_levels(found, no_vessel)

    def as_json(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self.protocol), **self.scores}

    def __str__(self) -> str:
        interval = (self.scores["intervals"] or {}).get("balanced_accuracy")
        spread = f" ({percent(interval[0])} to {percent(interval[1])})" if interval else ""
        return (
            f"{self.name}, {self.protocol.headline()}: balanced accuracy {percent(self.scores['balanced_accuracy'])}"
            f"{spread}, accuracy {percent(self.scores['accuracy'])}, over {self.scores['count']} windows"
        )


@dataclass
class Report:
    results: list[Result]
    """The page leads with the first."""
    notes: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)
    """Further entries of metrics.json, which the page also shows."""
    figures: dict[str, str] = field(default_factory=dict)
    findings: list[str] = field(default_factory=list)
    """Sentences that follow the headline."""

    def summary(self, folder: Path) -> str:
        lead = self.results[0].protocol
        return "\n".join(
            [
                *map(str, self.results),
                *self.findings,
                lead.explanation,
                *self.notes,
                f"The report is {folder / REPORT}.",
            ]
        )

    def write(self, folder: Path, main: Result) -> None:
        """`main` is the result at the top level of metrics.json."""
        lead = self.results[0]
        drawn = {
            "confusion": figures.confusion(lead.found),
            "radar": figures.radar(lead.scores["per_class"]),
            "roc": figures.roc(lead.found) if len(lead.scores["per_class"]) > 1 else "",
            "calibration": figures.calibration(lead.found),
            **self.figures,
        }
        pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
        pages.filters["percent"] = percent
        page = pages.get_template("report.html").render(
            results=self.results,
            lead=lead,
            main=main,
            notes=self.notes,
            findings=self.findings,
            worst_class=worst_class(lead.found, lead.scores),
            mistakes=worst_mistakes(lead.found),
            figures={name: base64.b64encode(svg.encode()).decode() for name, svg in drawn.items() if svg},
            **self.extras,
        )
        write_text(folder / REPORT, page)
        write_json(folder / METRICS, {**main.as_json(), "notes": self.notes, **self.extras}, version=FORMAT)


def worst_mistakes(found: Predictions) -> list[dict[str, Any]]:
    """The most confident wrong window of each recording, worst first."""
    confidence, predicted = found.confidence, found.predicted
    wrong = np.flatnonzero((predicted != found.truth) & (confidence > 0))
    worst: dict[int, dict[str, Any]] = {}
    for row in wrong[np.argsort(-confidence[wrong], kind="stable")]:
        item = found.recordings[found.recording[row]]
        mistake = {
            "file": item.name,
            "start_s": item.spans[0].start_s + found.start_s[row],
            "label": item.label,
            "predicted": found.labels[predicted[row]],
            "confidence": confidence[row],
        }
        worst.setdefault(found.recording[row], mistake)
        if len(worst) == _MISTAKES:
            break
    return list(worst.values())
